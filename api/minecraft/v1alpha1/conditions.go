package v1alpha1

import skerrymeta "skerry.dev/skerry/api/meta"

// Condition types.
const (
	// ConditionReady is true while players can join.
	ConditionReady = skerrymeta.ConditionReady
	// ConditionDraining is true while a server gets no new players because it is about to stop.
	ConditionDraining = "Draining"
	// ConditionCordoned is true while a server is occupied on a cordoned node. It says whom a drain of that node waits for.
	ConditionCordoned = "Cordoned"
	// ConditionAccessApplied is true once a server's game has the whitelist and the ops of its spec.
	ConditionAccessApplied = "AccessApplied"
	// ConditionBackendsApplied is true once a running proxy has all the servers that its backends select.
	ConditionBackendsApplied = "BackendsApplied"
	// ConditionBedrockReady is true while a workload has an address for Bedrock players, and an open server behind it.
	ConditionBedrockReady = "BedrockReady"
)

// Reasons of a server's Ready condition.
const (
	// ReasonAnswering means that the server answers status pings.
	ReasonAnswering = "Answering"
	// ReasonPodReady means that the server's pod is ready.
	ReasonPodReady = "PodReady"
	// ReasonStarting means that the server is on its way up.
	ReasonStarting = "Starting"
	// ReasonAsleep means that the workload sleeps, and a player who joins wakes it.
	ReasonAsleep = "Asleep"
	// ReasonStopped means that spec.stopped is true.
	ReasonStopped = "Stopped"
	// ReasonMoving means that the server is down, as its world is on its way to or from another cluster.
	ReasonMoving = "Moving"
	// ReasonLeftBehind means that the server stays down, as its world goes on in another cluster.
	ReasonLeftBehind = "LeftBehind"
	// ReasonHeld means that a MinecraftCommand keeps the server down, to replace its world.
	ReasonHeld = "Held"
	// ReasonNotAnswering means that the server has stopped answering status pings. Its players are taken to be still there.
	ReasonNotAnswering = "NotAnswering"
	// ReasonPodStopping means that the server's pod is stopping.
	ReasonPodStopping = "PodStopping"
	// ReasonPodEnded means that the server's pod has ended, and is replaced after a pause.
	ReasonPodEnded = "PodEnded"
	// ReasonPodLost means that the pod does not answer, and its node has not confirmed its end.
	ReasonPodLost = "PodLost"
	// ReasonPodNameTaken means that a pod of the name that the server needs belongs to something else.
	ReasonPodNameTaken = "PodNameTaken"
	// ReasonHostnameTaken means that a host name that is asked for belongs to another.
	ReasonHostnameTaken = "HostnameTaken"
	// ReasonDeleted means that a group has just been deleted, and so adopts nothing.
	ReasonDeleted = "Deleted"
)

// Reasons of a server's Draining and Cordoned conditions.
const (
	// ReasonRetiring means that the server takes no new players, and goes once it is empty.
	ReasonRetiring = "Retiring"
	// ReasonStopping means that the server takes no new players, and stops once it is empty.
	ReasonStopping = "Stopping"
	// ReasonRestarting means that the spec has changed: the server takes no new players, and restarts once it is empty.
	ReasonRestarting = "Restarting"
	// ReasonRestartWhenEmpty means that the spec has changed: the server still takes players, and restarts once it is empty.
	ReasonRestartWhenEmpty = "RestartWhenEmpty"
	// ReasonWaitingForPlayers means that a drain of the server's node waits for its players.
	ReasonWaitingForPlayers = "WaitingForPlayers"
	// ReasonInGame means that a drain of the server's node waits for its claim to be deleted.
	ReasonInGame = "InGame"
	// ReasonStopNow means that a drain of the server's node evicts it, as it is annotated with skerry.dev/stop-now.
	ReasonStopNow = "StopNow"
	// ReasonDrainTimeout means that a drain of the server's node evicts it, as its drainTimeout has passed.
	ReasonDrainTimeout = "DrainTimeout"
)

// Reasons of a server's AccessApplied condition.
const (
	// ReasonAccessApplied means that the game has the whitelist and the ops of the spec.
	ReasonAccessApplied = "AccessApplied"
	// ReasonAccessPending means that the game is yet to be given the whitelist and the ops, or that none runs.
	ReasonAccessPending = "AccessPending"
	// ReasonNamesRefused means that the game has not taken some names, which are tried again. The others are applied.
	ReasonNamesRefused = "NamesRefused"
	// ReasonRCONFailed means that the lists cannot be applied. A new game with a whitelist is not Ready until that is on.
	ReasonRCONFailed = "RCONFailed"
)

// Reasons of a workload's BedrockReady condition.
const (
	// ReasonPublished means that the workload's address leads Bedrock players to its open servers.
	ReasonPublished = "Published"
	// ReasonNoAddress means that the workload's Service for Bedrock players has no address that carries traffic.
	ReasonNoAddress = "NoAddress"
	// ReasonNoOpenServer means that the workload has an address for Bedrock players, and no server with Geyser that takes new players.
	ReasonNoOpenServer = "NoOpenServer"
)

// Reasons of a proxy's BackendsApplied condition.
const (
	// ReasonBackendsApplied means that the proxy has reloaded its file with all that is selected.
	ReasonBackendsApplied = "BackendsApplied"
	// ReasonBackendsPending means that the proxy is yet to be given its list, or that none runs. A new proxy is not Ready until then.
	ReasonBackendsPending = "BackendsPending"
	// ReasonBackendsPassedOver means that something is selected and cannot be listed. The others are applied.
	ReasonBackendsPassedOver = "BackendsPassedOver"
	// ReasonNoBackends means that the selectors match no workload.
	ReasonNoBackends = "NoBackends"
	// ReasonReloadFailed means that the proxy has not taken its list, which is tried again. It keeps the one that it had.
	ReasonReloadFailed = "ReloadFailed"
)

// Reasons of sets, deployments, autoscalers, claims and reservations.
const (
	// ReasonServersReady means that the group has the ready servers that it wants.
	ReasonServersReady = "ServersReady"
	// ReasonRollingOut means that a deployment is replacing its servers with those of a new template.
	ReasonRollingOut = "RollingOut"
	// ReasonPaused means that spec.paused holds any rollout of the deployment.
	ReasonPaused = "Paused"
	// ReasonUpdating means that a stateful set is updating its members.
	ReasonUpdating = "Updating"
	// ReasonScaled means that the autoscaler's target has the replicas that are needed. Each change is an event too.
	ReasonScaled = "Scaled"
	// ReasonWaiting means that an autoscaler holds a change back, or that a backup waits for its server or its turn.
	ReasonWaiting = "Waiting"
	// ReasonInvalidSchedule means that an autoscaler's schedule cannot be read.
	ReasonInvalidSchedule = "InvalidSchedule"
	// ReasonTargetMissing means that the workload which an autoscaler, a claim or a backup names does not exist.
	ReasonTargetMissing = "TargetMissing"
	// ReasonTargetTaken means that another autoscaler scales the target already.
	ReasonTargetTaken = "TargetTaken"
	// ReasonBound means that a server is in game for the claim.
	ReasonBound = "Bound"
	// ReasonNoSpare means that no matching server is ready and empty. The claim gets the next one that is.
	ReasonNoSpare = "NoSpare"
	// ReasonServerNotReady means that the claim's server is not ready.
	ReasonServerNotReady = "ServerNotReady"
	// ReasonServerGone means that the claim's server was deleted, and its match with it.
	ReasonServerGone = "ServerGone"
	// ReasonReserved means that only workloads of the reservation's namespace get its host names.
	ReasonReserved = "Reserved"
	// ReasonNotProtected means, in an event, that the namespace's NetworkPolicies could not be kept, so RCON and backends may be open.
	ReasonNotProtected = "NotProtected"
)

// Reasons of backups and restores.
const (
	// ReasonScheduled means that no run of the backup has been due yet.
	ReasonScheduled = "Scheduled"
	// ReasonRunning means that the backup's first run has begun.
	ReasonRunning = "Running"
	// ReasonBackedUp means that the backup's last run stored an archive.
	ReasonBackedUp = "BackedUp"
	// ReasonBackupFailed means that the backup's last run failed.
	ReasonBackupFailed = "BackupFailed"
	// ReasonCheckFailed means that the backup's newest archive could not be read back.
	ReasonCheckFailed = "CheckFailed"
	// ReasonAborting means that a run is being given up, and its pod has to go.
	ReasonAborting = "Aborting"
	// ReasonResumingSaves means that a run waits for the server to take "save-on" by RCON.
	ReasonResumingSaves = "ResumingSaves"
	// ReasonRestoring means that the server's world is being restored.
	ReasonRestoring = "Restoring"
	// ReasonRestored means, in an event, that the world is now that of the archive.
	ReasonRestored = "Restored"
	// ReasonRestoreFailed means that the server's restore has failed, and needs the user.
	ReasonRestoreFailed = "RestoreFailed"
	// ReasonNoBackup means that spec.restoreFrom waits for a MinecraftBackup, or for its first archive.
	ReasonNoBackup = "NoBackup"
	// ReasonNewerArchive means that an archive is not restored, as the world has a newer one.
	ReasonNewerArchive = "NewerArchive"
)

// Reasons of shared backends.
const (
	// ReasonReachable means that every proxy which selects the backend has a way to it.
	ReasonReachable = "Reachable"
	// ReasonBackendUnreachable means that a proxy has no way to a backend on another cluster. The federated proxy has this reason too.
	ReasonBackendUnreachable = "BackendUnreachable"
)

// Reasons of commands.
const (
	// ReasonCommand means, in an event, that the user whom it names has run a command.
	ReasonCommand = "Command"
)

package v1alpha1

import skerrymeta "skerry.dev/skerry/api/meta"

// Condition types.
const (
	// ConditionReady is true while the thing that the object describes works.
	ConditionReady = skerrymeta.ConditionReady
	// ConditionInvited is true while an edge's invitation can be used.
	ConditionInvited = "Invited"
	// ConditionTunnelConnected is true while probes pass between the hub and an edge.
	ConditionTunnelConnected = "TunnelConnected"
	// ConditionDNSForwarded is true on a SubmarinerOperator while the cluster's CoreDNS asks the gateways for clusterset.local.
	ConditionDNSForwarded = "DNSForwarded"
	// ConditionAPIExposed is there for an edge that has opted in, and true while its connectionURL works.
	ConditionAPIExposed = "APIExposed"
	// ConditionUpToDate is false while an edge does not run the image that its hub does.
	ConditionUpToDate = "UpToDate"
	// ConditionClockSynced is false while an edge's clock is far from the hub's.
	ConditionClockSynced = "ClockSynced"
	// ConditionCredentialUnique is false on a PhysicalInstance while two clusters use the edge's credential.
	ConditionCredentialUnique = "CredentialUnique"
	// ConditionPropagation is true on a federated object when every chosen cluster has the current copy.
	ConditionPropagation = "Propagation"
	// ConditionRolledOut is there on a federated object whose changes are staged, and true once the last one has passed.
	ConditionRolledOut = "RolledOut"
	// ConditionSettingsUsed is false on a federated object that has an annotation, a label or an override with no effect.
	ConditionSettingsUsed = "SettingsUsed"
	// ConditionStatusFeedbackSynced is true on a work's manifest while the values that it reports back are current.
	ConditionStatusFeedbackSynced = "StatusFeedbackSynced"
	// ConditionIdentifiersMatched is there, and false, on a work with a manifestConfigs entry or an orphaning rule that matches no manifest.
	ConditionIdentifiersMatched = "IdentifiersMatched"
)

// Reasons of members, and of their links to the hub.
const (
	// ReasonConnected means that the hub and a member reach each other, by heartbeats or through the tunnel.
	ReasonConnected = "Connected"
	// ReasonConnecting means that the hub waits for the first answer of a member without an agent.
	ReasonConnecting = "Connecting"
	// ReasonPreparing means that the hub waits for a CRD on a member without an agent.
	ReasonPreparing = "Preparing"
	// ReasonUnreachable means that a member's heartbeats have stopped, or that its API server does not answer.
	ReasonUnreachable = "Unreachable"
	// ReasonWaitingForAgent means that a member's agent has not connected yet.
	ReasonWaitingForAgent = "WaitingForAgent"
	// ReasonNotRegistered means that no cluster has joined under a FederationMember's name.
	ReasonNotRegistered = "NotRegistered"
	// ReasonNotAccepted means that the member's ManagedCluster has hubAcceptsClient set to false.
	ReasonNotAccepted = "NotAccepted"
	// ReasonNamespaceTerminating means that an old namespace of the same name has to go first.
	ReasonNamespaceTerminating = "NamespaceTerminating"
	// ReasonInvalidName means that a member's name is no DNS label.
	ReasonInvalidName = "InvalidName"
	// ReasonSameCluster means that the cluster is already a member under another name.
	ReasonSameCluster = "SameCluster"
	// ReasonCredentialsMissing means that the Secret for a member without an agent does not exist.
	ReasonCredentialsMissing = "CredentialsMissing"
	// ReasonCredentialsInvalid means that the hub refuses the Secret for a member without an agent.
	ReasonCredentialsInvalid = "CredentialsInvalid"
	// ReasonCredentialsRefused means that a member without an agent does not take the credentials for an administrator's.
	ReasonCredentialsRefused = "CredentialsRefused"
	// ReasonUntrustedServer means that the certificate of a member without an agent cannot be verified.
	ReasonUntrustedServer = "UntrustedServer"
	// ReasonInvited means that an edge's invitation can be used.
	ReasonInvited = "Invited"
	// ReasonNotInvited means that no token has been made for an edge.
	ReasonNotInvited = "NotInvited"
	// ReasonInvitationUsed means that the edge has joined, so its token is void.
	ReasonInvitationUsed = "InvitationUsed"
	// ReasonInvitationExpired means that an edge's token expired unused.
	ReasonInvitationExpired = "InvitationExpired"
	// ReasonLeft means that the edge has left the fleet.
	ReasonLeft = "Left"
	// ReasonCredentialUnique means that no other cluster is known to use an edge's credential.
	ReasonCredentialUnique = "CredentialUnique"
	// ReasonCredentialShared means that two clusters use one edge's credential. Their CloudInstances have it too.
	ReasonCredentialShared = "CredentialShared"
	// ReasonCredentialMissing means that an edge has no usable credential for its hub.
	ReasonCredentialMissing = "CredentialMissing"
	// ReasonSecondHub means that the edge has another CloudInstance already.
	ReasonSecondHub = "SecondHub"
	// ReasonWrongHub means that the server is not the hub that issued the invitation.
	ReasonWrongHub = "WrongHub"
	// ReasonHeartbeatRefused means that the hub's policy rules this cluster out, so waiting will not help.
	ReasonHeartbeatRefused = "HeartbeatRefused"
	// ReasonAccessRevoked means that the hub does not accept this cluster's credential.
	ReasonAccessRevoked = "AccessRevoked"
	// ReasonCurrent means that an edge runs the hub's image.
	ReasonCurrent = "Current"
	// ReasonUpgrading means that a Job on the edge is installing the hub's image.
	ReasonUpgrading = "Upgrading"
	// ReasonUpgradeFailed means that the Job which upgrades an edge has failed.
	ReasonUpgradeFailed = "UpgradeFailed"
	// ReasonImageKept means that an edge stays on another image than the hub's.
	ReasonImageKept = "ImageKept"
	// ReasonExposed means that an edge's API can be reached through the hub.
	ReasonExposed = "Exposed"
	// ReasonDenied means that an edge offers its API, but its PhysicalInstance has spec.denyAPIRelay.
	ReasonDenied = "Denied"
	// ReasonNoRouter means that an edge offers its API, but reports no ready router.
	ReasonNoRouter = "NoRouter"
)

// Reasons on a ManagedCluster, which are OCM's.
const (
	// ReasonHubClusterAdminAccepted means that the hub accepts the cluster.
	ReasonHubClusterAdminAccepted = "HubClusterAdminAccepted"
	// ReasonManagedClusterJoined means that the cluster's agent has connected at least once.
	ReasonManagedClusterJoined = "ManagedClusterJoined"
	// ReasonManagedClusterAvailable means that the cluster's agent sends heartbeats.
	ReasonManagedClusterAvailable = "ManagedClusterAvailable"
	// ReasonManagedClusterLeaseUpdateStopped means that the cluster's heartbeats have stopped.
	ReasonManagedClusterLeaseUpdateStopped = "ManagedClusterLeaseUpdateStopped"
	// ReasonManagedClusterClockSynced means that the cluster's clock agrees with the hub's.
	ReasonManagedClusterClockSynced = "ManagedClusterClockSynced"
	// ReasonManagedClusterClockOutOfSync means that the cluster's clock is far from the hub's.
	ReasonManagedClusterClockOutOfSync = "ManagedClusterClockOutOfSync"
)

// Reasons on a ManifestWork and its manifests.
const (
	// ReasonAppliedManifestWorkComplete means that every manifest of a work is applied.
	ReasonAppliedManifestWorkComplete = "AppliedManifestWorkComplete"
	// ReasonAppliedManifestWorkFailed means that a work could not be applied in full.
	ReasonAppliedManifestWorkFailed = "AppliedManifestWorkFailed"
	// ReasonApplyConflict means that the object, or one of its fields, belongs to another owner.
	ReasonApplyConflict = "ApplyConflict"
	// ReasonUnmatchedIdentifier means that a setting of a work applies to none of its manifests. The message names it.
	ReasonUnmatchedIdentifier = "UnmatchedIdentifier"
	// ReasonAlreadyExists means that the member has an object in the copy's place, and adoption is off.
	ReasonAlreadyExists = "AlreadyExists"
	// ReasonManagedLabelFalse means that the object in the copy's place is labelled kubefed.io/managed=false.
	ReasonManagedLabelFalse = "ManagedLabelFalse"
	// ReasonResourcesAvailable means that every object of a work exists.
	ReasonResourcesAvailable = "ResourcesAvailable"
	// ReasonResourceAvailable means that a manifest's object exists.
	ReasonResourceAvailable = "ResourceAvailable"
	// ReasonResourceNotAvailable means that a manifest's object does not exist.
	ReasonResourceNotAvailable = "ResourceNotAvailable"
	// ReasonNoFailure means that a work is not degraded.
	ReasonNoFailure = "NoFailure"
	// ReasonStatusFeedbackSynced means that the values which a manifest reports back are current.
	ReasonStatusFeedbackSynced = "StatusFeedbackSynced"
	// ReasonStatusFeedbackSyncFailed means that a manifest's feedback rule could not be evaluated.
	ReasonStatusFeedbackSyncFailed = "StatusFeedbackSyncFailed"
	// ReasonJobNotFinished means that a delivered Job has not finished.
	ReasonJobNotFinished = "JobNotFinished"
	// ReasonJobSucceeded means that a delivered Job has finished well.
	ReasonJobSucceeded = "JobSucceeded"
	// ReasonJobFailed means that a delivered Job has finished, and failed.
	ReasonJobFailed = "JobFailed"
	// ReasonOutcomeUnknown means that a delivered Job went unseen, and left no event.
	ReasonOutcomeUnknown = "OutcomeUnknown"
	// ReasonWaitingForObjects means that a deleted work waits for its objects to go.
	ReasonWaitingForObjects = "WaitingForObjects"
	// ReasonDeleteFailed means that the member refuses to delete a work's objects.
	ReasonDeleteFailed = "DeleteFailed"
)

// Reasons of federated objects, their types and their ReplicaSchedulingPreferences.
const (
	// ReasonTypesEnabled means that every listed type can be federated.
	ReasonTypesEnabled = "TypesEnabled"
	// ReasonTypeUnavailable means that a listed type cannot be federated.
	ReasonTypeUnavailable = "TypeUnavailable"
	// ReasonTypeDisabled means that the object's type is not federated at present.
	ReasonTypeDisabled = "TypeDisabled"
	// ReasonPropagated means that every chosen cluster has the current copy.
	ReasonPropagated = "Propagated"
	// ReasonNothingIgnored means that Skerry has found no setting without effect in a federated object.
	ReasonNothingIgnored = "NothingIgnored"
	// ReasonSettingsIgnored means that the settings which the message names have no effect. The object is delivered all the same.
	ReasonSettingsIgnored = "SettingsIgnored"
	// ReasonCheckClusters means that the causes are in the status of each cluster.
	ReasonCheckClusters = "CheckClusters"
	// ReasonNotPlaced means that the placement chooses no cluster.
	ReasonNotPlaced = "NotPlaced"
	// ReasonNamespaceNotFederated means that the object's namespace has no FederatedNamespace.
	ReasonNamespaceNotFederated = "NamespaceNotFederated"
	// ReasonComputePlacementFailed means that the placement cannot be worked out.
	ReasonComputePlacementFailed = "ComputePlacementFailed"
	// ReasonNameMismatch means that a FederatedNamespace is not named after the namespace that it is in.
	ReasonNameMismatch = "NameMismatch"
	// ReasonMemberNamespace means that the object is in the namespace that holds a member's works.
	ReasonMemberNamespace = "MemberNamespace"
	// ReasonInvalidRollout means that an annotation which stages the rollout cannot be read.
	ReasonInvalidRollout = "InvalidRollout"
	// ReasonRollingOut means that a staged change has yet to reach every cluster.
	ReasonRollingOut = "RollingOut"
	// ReasonRolloutHalted means that a staged change has failed on a cluster, and goes no further.
	ReasonRolloutHalted = "RolloutHalted"
	// ReasonApproved means that the current revision has passed on every cluster that could be reached.
	ReasonApproved = "Approved"
	// ReasonInvalidPreference means that the object's ReplicaSchedulingPreference cannot be used.
	ReasonInvalidPreference = "InvalidPreference"
	// ReasonPreferenceGone means that the ReplicaSchedulingPreference has gone, and the copies stay as they were split.
	ReasonPreferenceGone = "PreferenceGone"
	// ReasonNoTarget means that a ReplicaSchedulingPreference has no federated object of its name and kind.
	ReasonNoTarget = "NoTarget"
	// ReasonNotScalable means that the target of a ReplicaSchedulingPreference has no scale subresource.
	ReasonNotScalable = "NotScalable"
	// ReasonUnplaced means that some replicas of a ReplicaSchedulingPreference have no cluster.
	ReasonUnplaced = "Unplaced"
)

// The status of one cluster in a federated object. KubeFed's values are used where it has one.
const (
	// ReasonClusterNotFound means that the placement names a cluster that is no member.
	ReasonClusterNotFound = "ClusterNotFound"
	// ReasonClusterNotReady means that the chosen member is not ready.
	ReasonClusterNotReady = "ClusterNotReady"
	// ReasonInvalidTemplate means that no valid copy can be made from spec.template.
	ReasonInvalidTemplate = "InvalidTemplate"
	// ReasonApplyOverridesFailed means that the cluster's overrides cannot be applied to the template.
	ReasonApplyOverridesFailed = "ApplyOverridesFailed"
	// ReasonTooLarge means that the copy is too large for a work.
	ReasonTooLarge = "TooLarge"
	// ReasonCreationFailed means that the member could not create its copy.
	ReasonCreationFailed = "CreationFailed"
	// ReasonUpdateFailed means that the member could not update its copy.
	ReasonUpdateFailed = "UpdateFailed"
	// ReasonDeletionFailed means that the member could not delete its copy.
	ReasonDeletionFailed = "DeletionFailed"
	// ReasonWaitingForRemoval means that the cluster's copy is to go, and has not yet.
	ReasonWaitingForRemoval = "WaitingForRemoval"
	// ReasonWaitingForMove means that the cluster keeps its copy until there is a working one elsewhere.
	ReasonWaitingForMove = "WaitingForMove"
	// ReasonWaitingForRollout means that a staged change has not reached the cluster yet.
	ReasonWaitingForRollout = "WaitingForRollout"
	// ReasonWaitingForNamespace means that the cluster's namespace is not confined as the hub's is yet.
	ReasonWaitingForNamespace = "WaitingForNamespace"
	// ReasonWorldElsewhere means that the copy is held back, as it would empty or fork a world.
	ReasonWorldElsewhere = "WorldElsewhere"
	// ReasonWorldMoving means that a world is on its way to or from the cluster.
	ReasonWorldMoving = "WorldMoving"
	// ReasonInvalidAnnotation means that an annotation about the object's worlds cannot be read. The copies stay as they are.
	ReasonInvalidAnnotation = "InvalidAnnotation"
)

// Reasons of the tunnel.
const (
	// ReasonNotConnected means that probes do not pass through the tunnel.
	ReasonNotConnected = "NotConnected"
	// ReasonDeclined means that the edge wants no tunnel.
	ReasonDeclined = "Declined"
	// ReasonForeignSubmariner means that the tunnel stays off, as the cluster has a Submariner or a broker that Skerry did not make.
	ReasonForeignSubmariner = "ForeignSubmariner"
	// ReasonClusterSetMissing means that a broker's ManagedClusterSet does not exist.
	ReasonClusterSetMissing = "ClusterSetMissing"
	// ReasonInvalidCIDR means that a member's ranges for pods and Services cannot be used.
	ReasonInvalidCIDR = "InvalidCIDR"
	// ReasonInvalidGlobalCIDR means that a global range cannot be read, or cannot be given as it was asked for.
	ReasonInvalidGlobalCIDR = "InvalidGlobalCIDR"
	// ReasonCIDROverlap means that a member's ranges overlap others, and Globalnet is off.
	ReasonCIDROverlap = "CIDROverlap"
	// ReasonGlobalRangeFull means that the global range has no free block for a member.
	ReasonGlobalRangeFull = "GlobalRangeFull"
	// ReasonGlobalnetInfoDamaged means that the broker's table of global ranges cannot be read.
	ReasonGlobalnetInfoDamaged = "GlobalnetInfoDamaged"
	// ReasonNoResource means that the hub has not delivered the cluster's Submariner resource yet.
	ReasonNoResource = "NoResource"
	// ReasonChartUnavailable means that upstream's chart cannot be fetched.
	ReasonChartUnavailable = "ChartUnavailable"
	// ReasonChartInvalid means that upstream's chart cannot be rendered, or has hooks.
	ReasonChartInvalid = "ChartInvalid"
	// ReasonEngineNotReady means that an object of the tunnel's engine does not work.
	ReasonEngineNotReady = "EngineNotReady"
	// ReasonNoActiveGateway means that no gateway of the cluster is active.
	ReasonNoActiveGateway = "NoActiveGateway"
	// ReasonGatewayFailed means that a gateway names its own fault.
	ReasonGatewayFailed = "GatewayFailed"
	// ReasonRunning means that a gateway of the cluster is active.
	ReasonRunning = "Running"
	// ReasonUninstalling means that the tunnel's engine is being removed from the cluster.
	ReasonUninstalling = "Uninstalling"
	// ReasonForwarded means that CoreDNS forwards clusterset.local to the gateways.
	ReasonForwarded = "Forwarded"
	// ReasonNoResolver means that the Service which answers for clusterset.local is not there yet.
	ReasonNoResolver = "NoResolver"
	// ReasonNoCoreDNS means that kube-system has no ConfigMap coredns, so the zone has to be forwarded by hand.
	ReasonNoCoreDNS = "NoCoreDNS"
	// ReasonUnreadableImport means that CoreDNS is left alone, as Skerry cannot tell whether it serves the zone already.
	ReasonUnreadableImport = "UnreadableImport"
	// ReasonZoneTaken means that CoreDNS is left alone, as it serves the zone already.
	ReasonZoneTaken = "ZoneTaken"
)

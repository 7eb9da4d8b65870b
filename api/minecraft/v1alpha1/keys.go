package v1alpha1

// Labels that tie pods, servers and sets to their owners.
const (
	// ServerLabel names the MinecraftServer that an object was made for.
	// On: a server's Pod, PersistentVolumeClaims and other children. Set by: the Minecraft controllers.
	ServerLabel = "minecraft.skerry.dev/server"
	// ServerSetLabel names the MinecraftServerSet that a server belongs to.
	// On: MinecraftServer, Pod. Set by: the Minecraft controllers.
	ServerSetLabel = "minecraft.skerry.dev/server-set"
	// DeploymentLabel names the MinecraftDeployment that a set or a server belongs to.
	// On: MinecraftServerSet, MinecraftServer, Pod. Set by: the Minecraft controllers.
	DeploymentLabel = "minecraft.skerry.dev/deployment"
	// StatefulSetLabel names the MinecraftStatefulSet that a server or a world belongs to.
	// On: MinecraftServer, Pod, PersistentVolumeClaim. Set by: the Minecraft controllers.
	StatefulSetLabel = "minecraft.skerry.dev/stateful-set"
	// TemplateHashLabel tells the revisions of a deployment apart, by a hash of the template.
	// On: MinecraftServerSet, MinecraftServer, Pod. Set by: the Minecraft controllers.
	TemplateHashLabel = "minecraft.skerry.dev/template-hash"
	// RoleLabel says what an object is for.
	// On: every object that Skerry makes for a server. Set by: the Minecraft controllers.
	RoleLabel = "minecraft.skerry.dev/role"
)

// Who reaches a server.
const (
	// OpenLabel is "false" while a game's server is draining, in game or yet to get its whitelist, and else "true". Services select by it.
	// On: Pod. Set by: the Minecraft controllers.
	OpenLabel = "minecraft.skerry.dev/open"
	// ProxyLabel set to "true" lets a pod that is no MinecraftServer's reach the backends of its namespace, as Skerry's proxies do.
	// On: Pod. Set by: users.
	ProxyLabel = "minecraft.skerry.dev/proxy"
	// LocalOnlyAnnotation set to "true" on an edge keeps a workload's host names from the hub's router.
	// On: a Minecraft workload. Set by: users.
	LocalOnlyAnnotation = "skerry.dev/local-only"
)

// Servers and their groups.
const (
	// RetireAnnotation with any value takes a server out of service: it gets no new players, and is deleted once it is empty.
	// On: MinecraftServer. Set by: users, the Minecraft controllers.
	RetireAnnotation = "minecraft.skerry.dev/retire"
	// ClaimAnnotation is the earlier form of status.claim, as NAME/UID. It is there only until an update of Skerry is over.
	// On: MinecraftServer. Set by: the Minecraft controllers.
	ClaimAnnotation = "minecraft.skerry.dev/claim"
	// ReleaseAnnotation is the earlier form of status.claim.releasePolicy. It is there only until an update of Skerry is over.
	// On: MinecraftServer. Set by: the Minecraft controllers.
	ReleaseAnnotation = "minecraft.skerry.dev/release"
	// TemplateHashAnnotation is a hash of the template that a server was last given.
	// On: MinecraftServer. Set by: the Minecraft controllers.
	TemplateHashAnnotation = "minecraft.skerry.dev/stamp"
	// RevisionAnnotation numbers the sets of a deployment in the order in which they were last current.
	// On: MinecraftServerSet. Set by: the Minecraft controllers.
	RevisionAnnotation = "minecraft.skerry.dev/revision"
	// DrainFinalizer keeps a deleted workload until its players have left.
	// On: MinecraftServer, MinecraftServerSet, MinecraftDeployment, MinecraftStatefulSet. Set by: the Minecraft controllers.
	DrainFinalizer = "minecraft.skerry.dev/drain"
)

// What a game's pod was made from.
const (
	// SpecHashAnnotation is a hash of the spec that a pod was made from, by which an outdated pod is known.
	// On: Pod. Set by: the Minecraft controllers.
	SpecHashAnnotation = "minecraft.skerry.dev/spec-hash"
	// ContainerAnnotation names the container that runs the game.
	// On: Pod. Set by: the Minecraft controllers.
	ContainerAnnotation = "minecraft.skerry.dev/container"
	// DirAnnotation holds the folder that has the game's files.
	// On: Pod. Set by: the Minecraft controllers.
	DirAnnotation = "minecraft.skerry.dev/dir"
	// ProxyProtocolAnnotation is "true" if the game in a pod expects the PROXY protocol.
	// On: Pod. Set by: the Minecraft controllers.
	ProxyProtocolAnnotation = "minecraft.skerry.dev/proxy-protocol"
	// ForwardingIDAnnotation identifies the forwarding secret that a pod was started with, by which one with an earlier secret is known.
	// On: Pod. Set by: the Minecraft controllers.
	ForwardingIDAnnotation = "minecraft.skerry.dev/forwarding-id"
)

// Worlds and their backups.
const (
	// ServedNamesAnnotation lists the host names that a world was last served under, with commas. It outlasts the server.
	// On: PersistentVolumeClaim. Set by: the Minecraft controllers.
	ServedNamesAnnotation = "minecraft.skerry.dev/hostnames"
	// EpochAnnotation is the epoch of the world on a volume that has taken part in a move.
	// On: PersistentVolumeClaim. Set by: the Minecraft controllers.
	EpochAnnotation = "minecraft.skerry.dev/epoch"
	// LeftBehindLabel names the server whose world goes on elsewhere. No game starts on the volume unless the hub gives it a later epoch.
	// On: PersistentVolumeClaim. Set by: the Minecraft controllers.
	LeftBehindLabel = "minecraft.skerry.dev/left-behind"
	// MoveAnnotation is the ID of the move that a pod was made for.
	// On: Pod. Set by: the Minecraft controllers.
	MoveAnnotation = "minecraft.skerry.dev/move"
	// RunAnnotation starts a run whenever its value changes.
	// On: MinecraftBackup. Set by: users, `skerry mc backup`.
	RunAnnotation = "minecraft.skerry.dev/run"
	// BackupFinalizer keeps a running backup until its server saves again.
	// On: MinecraftBackup. Set by: the Minecraft controllers.
	BackupFinalizer = "minecraft.skerry.dev/saving"
	// ArchiveAnnotation names the archive that a backup's pod writes, or that a restore's pod reads.
	// On: Pod. Set by: the Minecraft controllers.
	ArchiveAnnotation = "minecraft.skerry.dev/archive"
	// ServerRunAnnotation identifies the game's process at the time that a backup's pod was made.
	// On: Pod. Set by: the Minecraft controllers.
	ServerRunAnnotation = "minecraft.skerry.dev/server-run"
	// ExportAnnotation names the command whose export may have turned a game's saving off. It goes once the game saves again.
	// On: Pod. Set by: the Minecraft controllers.
	ExportAnnotation = "minecraft.skerry.dev/export"
	// RestoreAnnotation is a hash of the spec.restoreFrom that a restore's pod was made for.
	// On: Pod. Set by: the Minecraft controllers.
	RestoreAnnotation = "minecraft.skerry.dev/restore"
)

// Networks that span clusters.
const (
	// NetworkLabel names the namespace whose proxies and backends an object was made for.
	// On: ManifestWork, SharedBackend. Set by: the hub's network controller.
	NetworkLabel = "minecraft.skerry.dev/network"
)

// Commands that the hub delivers.
const (
	// CommandLabel is the UID of the command on the hub that an object was made for.
	// On: ManifestWork, MinecraftCommand. Set by: the hub's command controller.
	CommandLabel = "minecraft.skerry.dev/command"
	// CommandAnnotation names the command that a work delivers, as NAMESPACE/NAME.
	// On: ManifestWork. Set by: the hub's command controller.
	CommandAnnotation = "minecraft.skerry.dev/command-name"
	// ConfirmedAnnotation is the UID of the one copy that may be carried out. So none runs twice, or after its user has given up.
	// On: MinecraftCommand, ManifestWork. Set by: the hub's command controller.
	ConfirmedAnnotation = "minecraft.skerry.dev/confirmed"
)

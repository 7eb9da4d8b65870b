package v1alpha1

// Members.
const (
	// ClusterLabel holds the name of the member that an object stands for or belongs to. Placements can select by it.
	// On: ManagedCluster, FederationMember, and a member's Namespace, Lease, rights and ManagedClusterAddOn. Set by: the hub.
	ClusterLabel = "fleet.skerry.dev/cluster"
	// RoleLabel is "hub", "edge" or "agentless". Placements can select by it.
	// On: ManagedCluster, FederationMember. Set by: the hub.
	RoleLabel = "fleet.skerry.dev/role"
	// RemovalFinalizer keeps a member until its workloads are gone, if its whenDeleted is Remove.
	// On: FederationMember. Set by: the hub.
	RemovalFinalizer = "fleet.skerry.dev/remove-workloads"
	// AccessFinalizer keeps an edge until its access has ended and its namespace is gone.
	// On: PhysicalInstance. Set by: the hub.
	AccessFinalizer = "fleet.skerry.dev/access"
	// ClusterFinalizer keeps a cluster until its namespace on the hub is gone.
	// On: ManagedCluster. Set by: the hub.
	ClusterFinalizer = "fleet.skerry.dev/namespace"
	// RestoredAnnotation is the earlier form of spec.restoredFrom.hubIDs, with commas. The hub moves it there.
	// On: ConnectionHub. Set by: `skerry hub-restore`.
	RestoredAnnotation = "fleet.skerry.dev/restored-from"
	// RestoredAsOfAnnotation is the earlier form of spec.restoredFrom.backupTime. The hub moves it there.
	// On: ConnectionHub. Set by: the first release.
	RestoredAsOfAnnotation = "fleet.skerry.dev/restored-as-of"
	// UpgradeJobAnnotation names the Job in the work that upgrades an edge.
	// On: ManifestWork. Set by: the hub.
	UpgradeJobAnnotation = "fleet.skerry.dev/job"
	// RouterAddressesAnnotation lists, with commas, addresses of the router that its cluster cannot know of. Commands try them first.
	// On: Service. Set by: users.
	RouterAddressesAnnotation = "skerry.dev/router-addresses"
)

// What a member and the hub tell each other on the member's lease.
const (
	// ClusterIDAnnotation holds the UID of the member's kube-system namespace.
	// On: Lease. Set by: the agent.
	ClusterIDAnnotation = "fleet.skerry.dev/cluster-id"
	// KubernetesVersionAnnotation holds the version of the member's API server.
	// On: Lease. Set by: the agent.
	KubernetesVersionAnnotation = "fleet.skerry.dev/kubernetes-version"
	// AgentVersionAnnotation holds the version of Skerry that the member's agent runs.
	// On: Lease. Set by: the agent.
	AgentVersionAnnotation = "fleet.skerry.dev/agent-version"
	// AgentImageAnnotation holds the agent's image, by which the hub tells whether an edge needs an upgrade.
	// On: Lease. Set by: the agent.
	AgentImageAnnotation = "fleet.skerry.dev/agent-image"
	// TunnelDeclinedAnnotation is "true" while the edge wants no tunnel.
	// On: Lease. Set by: the agent.
	TunnelDeclinedAnnotation = "fleet.skerry.dev/tunnel-declined"
	// LeftAnnotation names the account that an edge has given up.
	// On: Lease. Set by: `skerry leave`, the agent.
	LeftAnnotation = "fleet.skerry.dev/left"
	// NextAccountAnnotation names a connected edge's next credential.
	// On: Lease. Set by: the hub.
	NextAccountAnnotation = "fleet.skerry.dev/next-account"
	// SharedAccountAnnotation names the account of an agent that has found another's heartbeats between its own.
	// On: Lease. Set by: the agent.
	SharedAccountAnnotation = "fleet.skerry.dev/shared-account"
	// RefusedHeartbeatAnnotation is changed by an agent that has the credential, and whose heartbeats are refused as another cluster's.
	// On: Lease. Set by: the agent.
	RefusedHeartbeatAnnotation = "fleet.skerry.dev/refused-heartbeat"
	// EdgeReportAnnotation holds what an edge reports for the hub's router, as JSON.
	// On: Lease. Set by: the agent, `skerry leave`, `skerry uninstall`.
	EdgeReportAnnotation = "fleet.skerry.dev/offer"
	// APICAAnnotation holds the CA of the edge's API server, in PEM, while the edge exposes that.
	// On: Lease. Set by: the agent.
	APICAAnnotation = "fleet.skerry.dev/api-ca"
	// ForgottenReportAnnotation reports the deliveries that the member has and the hub has no work for, as JSON.
	// On: Lease. Set by: the agent.
	ForgottenReportAnnotation = "fleet.skerry.dev/forgotten"
)

// Federated objects.
const (
	// RolloutBatchAnnotation stages an object's changes. It holds the clusters in a batch, as in "2" or "25%".
	// On: a federated object. Set by: users.
	RolloutBatchAnnotation = "skerry.dev/rollout-batch"
	// RolloutTimeoutAnnotation is how long a cluster has to become healthy in a staged rollout. Unset, it is 10m.
	// On: a federated object. Set by: users.
	RolloutTimeoutAnnotation = "skerry.dev/rollout-timeout"
	// RolloutPauseAnnotation is the least time from one batch of a staged rollout to the next.
	// On: a federated object. Set by: users.
	RolloutPauseAnnotation = "skerry.dev/rollout-pause"
	// FailoverAnnotation is how long a cluster is unreachable before others take over its replicas.
	// On: ReplicaSchedulingPreference. Set by: users.
	FailoverAnnotation = "skerry.dev/failover-after"
	// ForceDeleteAnnotation set to "true" lets an object go before its copies. Members still remove them, even ones in use.
	// On: a federated object. Set by: users.
	ForceDeleteAnnotation = "skerry.dev/force-delete"
	// StopNowAnnotation set to "true" ends a removal's wait for players, who are disconnected. Skerry passes it on.
	// On: a Minecraft workload; the federated object, ManifestWork or pack's instance that made it; Namespace. Set by: users, Skerry.
	StopNowAnnotation = "skerry.dev/stop-now"
	// NewWorldAnnotation lets a workload leave its world behind, once: it holds the new home's epoch, or if not federated the old volume claim.
	// On: a federated object, a Minecraft workload. Set by: users.
	NewWorldAnnotation = "skerry.dev/new-world"
	// SeveralWorldsAnnotation set to "true" lets each cluster have a world of its own under the same host names.
	// On: a federated object. Set by: users.
	SeveralWorldsAnnotation = "skerry.dev/several-worlds"
	// MembersAnnotation spreads a stateful set's members over its clusters. It holds "spread", or pins some, as in "1=shop,3=home".
	// On: a federated object. Set by: users, `skerry mc move`.
	MembersAnnotation = "skerry.dev/members"
	// MoveRateAnnotation limits each move of a world to this many bytes a second, as in "5M".
	// On: a federated object. Set by: users, `skerry mc move`.
	MoveRateAnnotation = "skerry.dev/move-rate"
	// RecoverAnnotation lets worlds go to their new cluster from a backup, once. It holds a list of server, epoch and restoreFrom, in JSON.
	// On: a federated object. Set by: `skerry mc recover`.
	RecoverAnnotation = "skerry.dev/recover"
	// WorkloadNamespaceLabel holds the namespace of the workload that a world belongs to.
	// On: WorldHome. Set by: federation.
	WorkloadNamespaceLabel = "fleet.skerry.dev/workload-namespace"
	// DroppedNullsAnnotation is the hash of a template that the first release delivered without its nulls. It stays so until it is edited.
	// On: a federated object. Set by: federation.
	DroppedNullsAnnotation = "fleet.skerry.dev/dropped-nulls"
	// DefaultTypesAnnotation numbers the default types that a hub has been given, so that an update adds none twice.
	// On: ConnectionHub. Set by: `skerry install`.
	DefaultTypesAnnotation = "fleet.skerry.dev/default-types"
	// TargetAnnotation keeps a federated kind's target known after the type is disabled or its own CRD is gone.
	// On: CustomResourceDefinition. Set by: federation.
	TargetAnnotation = "fleet.skerry.dev/target"
)

// KubeFed's keys, which mean what they do there.
const (
	// KubeFedFinalizer keeps a federated object until its copies are gone.
	// On: a federated object. Set by: federation.
	KubeFedFinalizer = "kubefed.io/sync-controller"
	// KubeFedOrphanAnnotation set to "true" leaves the copies when the object is deleted.
	// On: a federated object. Set by: users.
	KubeFedOrphanAnnotation = "kubefed.io/orphan"
	// KubeFedManagedLabel is "true" on a copy. Set to "false", it has Skerry leave the object alone.
	// On: a federated object's copy. Set by: federation, users.
	KubeFedManagedLabel = "kubefed.io/managed"
)

// Works.
const (
	// SourceLabel marks a work that was compiled from a federated object. It is a hash of that object's key, to list by.
	// On: ManifestWork. Set by: federation.
	SourceLabel = "fleet.skerry.dev/source"
	// SourceAnnotation holds the key of the federated object that a work, or an approved revision, is from.
	// On: ManifestWork, Secret. Set by: federation.
	SourceAnnotation = "fleet.skerry.dev/source"
	// HostnamesAnnotation holds the PlacedHostnames of a federated work's workload, as JSON.
	// On: ManifestWork. Set by: federation.
	HostnamesAnnotation = "fleet.skerry.dev/hostnames"
	// RevisionAnnotation is a hash of the copy, apart from replicas that were scheduled.
	// On: ManifestWork. Set by: federation.
	RevisionAnnotation = "fleet.skerry.dev/revision"
	// StagedAnnotation is when a staged rollout sent the work's revision.
	// On: ManifestWork. Set by: federation.
	StagedAnnotation = "fleet.skerry.dev/staged"
	// StagedOverAnnotation is the work's generation before a staged rollout sent its revision.
	// On: ManifestWork. Set by: federation.
	StagedOverAnnotation = "fleet.skerry.dev/staged-over"
	// LimitAnnotation holds the limit on replicas that the cluster's lack of capacity has set.
	// On: ManifestWork. Set by: federation.
	LimitAnnotation = "fleet.skerry.dev/limit"
	// ConfinementAnnotation is the revision of the confinement that a FederatedNamespace's work carries.
	// On: ManifestWork. Set by: federation.
	ConfinementAnnotation = "fleet.skerry.dev/confinement"
	// SuccessorsAnnotation lists the clusters that a copy is moving to. Nothing else tells a move from a placement that has shrunk.
	// On: ManifestWork. Set by: federation.
	SuccessorsAnnotation = "fleet.skerry.dev/successors"
	// FormerNeedsAnnotation lists what only earlier revisions refer to. It is written with a revision, and counts until they are replaced.
	// On: ManifestWork. Set by: federation.
	FormerNeedsAnnotation = "fleet.skerry.dev/former-needs"
	// ExactAnnotation set to "true" removes the fields that others add to the work's objects.
	// On: ManifestWork. Set by: federation.
	ExactAnnotation = "fleet.skerry.dev/exact"
	// SkipAdoptionAnnotation set to "true" leaves an object that is no copy yet alone.
	// On: ManifestWork. Set by: federation.
	SkipAdoptionAnnotation = "fleet.skerry.dev/skip-adoption"
	// ReportCapacityAnnotation set to "true" asks how many of a workload's pods have a node, while another finds none.
	// On: ManifestWork. Set by: federation.
	ReportCapacityAnnotation = "fleet.skerry.dev/count-room"
	// AbandonedAnnotation set to "true" marks a work that goes with its member's place on the hub. Its deletion is no request.
	// On: ManifestWork. Set by: the hub.
	AbandonedAnnotation = "fleet.skerry.dev/abandoned"
	// LetGoAnnotation set to "true" marks an empty work that stands in for one that the hub has forgotten. Its deletion is the request.
	// On: ManifestWork. Set by: `skerry let-go`.
	LetGoAnnotation = "fleet.skerry.dev/let-go"
)

// A member's inventories of what its works have delivered.
const (
	// ForgottenAnnotation set to "true" marks an inventory whose work is not on the hub.
	// On: AppliedManifestWork. Set by: the agent.
	ForgottenAnnotation = "fleet.skerry.dev/forgotten"
	// RemovalTermsAnnotation keeps a work's delete option and executor, for when the work itself is gone.
	// On: AppliedManifestWork. Set by: the agent.
	RemovalTermsAnnotation = "fleet.skerry.dev/removal-terms"
	// JobsAnnotation records the runs of a work's Jobs, as JSON.
	// On: AppliedManifestWork. Set by: the agent.
	JobsAnnotation = "fleet.skerry.dev/jobs"
	// WorkVersionAnnotation holds the version of the work that last changed the inventory's list of objects.
	// On: AppliedManifestWork. Set by: the agent.
	WorkVersionAnnotation = "fleet.skerry.dev/work-version"
)

// Settings on the add-on "submariner". The hub's Submariner sets them for its members, and users do on a plain OCM hub.
const (
	// EngineAnnotation chooses the member's engine: BuiltIn, Helm or OLM. Without it, that is OLM.
	// On: ManagedClusterAddOn. Set by: the hub, users.
	EngineAnnotation = "submariner.skerry.dev/engine"
	// ChartAnnotation holds SubmarinerOperatorSpec.HelmChart, as JSON.
	// On: ManagedClusterAddOn. Set by: the hub, users.
	ChartAnnotation = "submariner.skerry.dev/chart"
	// ClusterCIDRAnnotation holds the member's ranges for pods.
	// On: ManagedClusterAddOn. Set by: the hub, users.
	ClusterCIDRAnnotation = "submariner.skerry.dev/cluster-cidr"
	// ServiceCIDRAnnotation holds the member's ranges for Services.
	// On: ManagedClusterAddOn. Set by: the hub, users.
	ServiceCIDRAnnotation = "submariner.skerry.dev/service-cidr"
	// HubAnnotation names the member that relays for the others.
	// On: ManagedClusterAddOn, and from there upstream's Submariner. Set by: the hub, users.
	HubAnnotation = "submariner.skerry.dev/hub"
	// HubOnlyAnnotation is "true" if the others may reach only the member that relays.
	// On: ManagedClusterAddOn, and from there upstream's Submariner. Set by: the hub, users.
	HubOnlyAnnotation = "submariner.skerry.dev/hub-only"
	// ReservedAnnotation holds SubmarinerSpec.ReservedCIDR.
	// On: ManagedClusterAddOn, and from there upstream's Submariner. Set by: the hub, users.
	ReservedAnnotation = "submariner.skerry.dev/reserved-cidr"
	// EnrolmentAnnotation may hold any text. When it changes, the member's tokens for the broker are revoked.
	// On: ManagedClusterAddOn, and from there the member's ServiceAccount. Set by: the hub, users.
	EnrolmentAnnotation = "submariner.skerry.dev/enrolment"
)

// The tunnel.
const (
	// OpenPodsLabel set to "true" lets the other clusters reach a namespace's pods through the tunnel, at every port.
	// On: Namespace. Set by: users.
	OpenPodsLabel = "skerry.dev/open-pods"
	// TunnelFinalizer keeps an object until its part of the tunnel is taken down.
	// On: Submariner, SubmarinerBroker, SubmarinerOperator. Set by: the hub, the agent.
	TunnelFinalizer = "fleet.skerry.dev/tunnel"
	// BrokerLabel marks a broker's namespace, where the admission policies hold.
	// On: Namespace. Set by: the hub, the add-on controller.
	BrokerLabel = "submariner.skerry.dev/broker"
	// SubnetsAnnotationPrefix and a cluster's name make the key for what it may announce. An admission policy can read it there.
	// On: a broker's Namespace. Set by: the add-on controller.
	SubnetsAnnotationPrefix = "subnets.submariner.skerry.dev/"
	// AddOnServedAnnotation keeps an add-on Skerry's until it is gone, which is after its works.
	// On: ManagedClusterAddOn. Set by: the add-on controller.
	AddOnServedAnnotation = "submariner.skerry.dev/served"
	// InstallationAnnotation changes with whatever a member has to uninstall its engine for.
	// On: ManifestWork. Set by: the add-on controller.
	InstallationAnnotation = "submariner.skerry.dev/installation"
	// TokenRenewalAnnotation is when the broker's token in a work is due for renewal.
	// On: ManifestWork. Set by: the add-on controller.
	TokenRenewalAnnotation = "submariner.skerry.dev/token-renewal"
	// TokenIssuerAnnotation identifies the account, server and CA that a work's token is for. When they change, the token is replaced.
	// On: ManifestWork. Set by: the add-on controller.
	TokenIssuerAnnotation = "submariner.skerry.dev/token-issuer"
	// OperatorAdoptedAnnotation says when the operator's work was changed to adopt the operator that OLM installed.
	// On: ManifestWork. Set by: the add-on controller.
	OperatorAdoptedAnnotation = "submariner.skerry.dev/adopted"
	// NodeNetworksAnnotation lists the networks of a cluster's nodes.
	// On: upstream's Cluster. Set by: the gateway.
	NodeNetworksAnnotation = "submariner.skerry.dev/networks"
	// RoutedAnnotation lists the ranges that may hold fixed backends. They count among the cluster's ranges.
	// On: upstream's Cluster. Set by: the gateway.
	RoutedAnnotation = "submariner.skerry.dev/routed"
	// GuessedAnnotation is "true" if the cluster's pod range is a guess.
	// On: upstream's Cluster. Set by: the gateway.
	GuessedAnnotation = "submariner.skerry.dev/guessed"
	// InUseAnnotation lists the addresses and ports that the hub's node uses itself, as JSON.
	// On: upstream's Gateway, on the hub. Set by: the gateway.
	InUseAnnotation = "submariner.skerry.dev/in-use"
	// ObstaclesAnnotation lists what on the node is in the tunnel's way, as JSON, for `skerry check`.
	// On: upstream's Gateway. Set by: the gateway.
	ObstaclesAnnotation = "submariner.skerry.dev/obstacles"
	// ExportedLabel has an export's creation, in seconds. The oldest export settles a conflict.
	// On: EndpointSlice. Set by: the gateway.
	ExportedLabel = "submariner.skerry.dev/exported"
	// CoreDNSMadeAnnotation marks a ConfigMap for CoreDNS that was not there before, and so is deleted once it is empty.
	// On: ConfigMap. Set by: the agent.
	CoreDNSMadeAnnotation = "submariner.skerry.dev/made"
	// CoreDNSReloadAnnotation is changed on CoreDNS's pods, so that the kubelet gives them the new configuration at once.
	// On: Pod. Set by: the agent.
	CoreDNSReloadAnnotation = "submariner.skerry.dev/corefile"
)

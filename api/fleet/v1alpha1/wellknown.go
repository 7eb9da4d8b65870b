package v1alpha1

// Names of the objects that exist once in a cluster.
const (
	// SystemNamespace holds Skerry's own pods and credentials.
	SystemNamespace = "skerry-system"
	// ConnectionHubName is the name of a cluster's ConnectionHub.
	ConnectionHubName = "connection-hub"
	// FederationOperatorName is the name of the hub's FederationOperator.
	FederationOperatorName = "federation"
	// ClusterSetName is the ManagedClusterSet that the hub and its edges belong to.
	ClusterSetName = "skerry"
)

// Labels that Skerry puts on every member, for use in placement selectors.
const (
	// ClusterLabel holds the name of the member that an object stands for or belongs to.
	ClusterLabel = "fleet.skerry.dev/cluster"
	// RoleLabel is RoleHub or RoleEdge.
	RoleLabel = "fleet.skerry.dev/role"

	RoleHub  = "hub"
	RoleEdge = "edge"
)

// SourceLabel marks a ManifestWork that was compiled from a federated object.
const SourceLabel = "fleet.skerry.dev/source"

// Condition types.
const (
	// ConditionReady is true while the thing that the object describes works.
	ConditionReady = "Ready"
	// ConditionInvited is true while an edge's invitation can be used.
	ConditionInvited = "Invited"
	// ConditionClockSynced is false while an edge's clock is far from the hub's.
	ConditionClockSynced = "ClockSynced"
)

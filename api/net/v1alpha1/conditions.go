package v1alpha1

// Condition types.
const (
	// ServiceCondition says on a Service whether its public address works.
	ServiceCondition = "net.skerry.dev/Ready"
)

// Reasons. An object also takes on those of its hub objects, in apinet.skerry.dev.
const (
	// ReasonAvailable means that a NetworkInterface has its addresses, fixed or from its pod.
	ReasonAvailable = "Available"
	// ReasonPodMissing means that a NetworkInterface's pod does not exist.
	ReasonPodMissing = "PodMissing"
	// ReasonPodPending means that a NetworkInterface's pod has no address.
	ReasonPodPending = "PodPending"
	// ReasonHostNetwork means that a NetworkInterface's pod has its node's address, which is never published.
	ReasonHostNetwork = "HostNetwork"
	// ReasonNotAllowed means that the namespace's allowed ranges do not hold a fixed address, or cannot be read.
	ReasonNotAllowed = "NotAllowed"
	// ReasonNetworkMissing means that the namespace has no Network of the name that is given.
	ReasonNetworkMissing = "NetworkMissing"
	// ReasonNetworkPending means that the Network has no VNI yet.
	ReasonNetworkPending = "NetworkPending"
	// ReasonUnbound means that a VirtualIP leads to no NetworkInterface.
	ReasonUnbound = "Unbound"
	// ReasonTargetPending means that a VirtualIP's NetworkInterface has no address of its family.
	ReasonTargetPending = "TargetPending"
	// ReasonNoPorts means that a LoadBalancer forwards nothing, as it has no ports.
	ReasonNoPorts = "NoPorts"
	// ReasonNoBackends means that no ready NetworkInterface or endpoint is behind the address.
	ReasonNoBackends = "NoBackends"
	// ReasonInternal means that a Service carries an Internal LoadBalancer's traffic.
	ReasonInternal = "Internal"
	// ReasonReplacing means that an Internal LoadBalancer's Service is made anew.
	ReasonReplacing = "Replacing"
	// ReasonTooManyPorts means that an Internal LoadBalancer has more ports than it may.
	ReasonTooManyPorts = "TooManyPorts"
	// ReasonPortsExhausted means that a NATGateway has no block of ports left for some NetworkInterfaces.
	ReasonPortsExhausted = "PortsExhausted"
	// ReasonSourceRanges means that nothing is forwarded, as the hub is too old to apply source ranges or a limit on new connections.
	ReasonSourceRanges = "SourceRanges"
)

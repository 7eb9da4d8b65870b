package v1alpha1

// Condition types.
const (
	// ConditionAllocated is true while a PublicIP has its address, or a Network its VNI.
	ConditionAllocated = "Allocated"
)

// Reasons of claims to addresses and VNIs.
const (
	// ReasonAllocated means that the claim holds its value.
	ReasonAllocated = "Allocated"
	// ReasonOutsidePool means that the claim keeps an address that is in no pool any more.
	ReasonOutsidePool = "OutsidePool"
	// ReasonReleased means that the claim is being deleted, and holds nothing.
	ReasonReleased = "Released"
	// ReasonLost means that the claim's Allocation was deleted, and another claim has the value now.
	ReasonLost = "Lost"
	// ReasonInvalidIP means that what is asked for is no IP address, or not the one address of an allowed family.
	ReasonInvalidIP = "InvalidIP"
	// ReasonWrongFamily means that the address that is asked for is of another family.
	ReasonWrongFamily = "WrongFamily"
	// ReasonOutOfRange means that the VNI that is asked for is not among those that are given out.
	ReasonOutOfRange = "OutOfRange"
	// ReasonNoPool means that the hub has no fitting AddressPool with addresses of the family.
	ReasonNoPool = "NoPool"
	// ReasonNotInPool means that the address is in no pool that was asked for.
	ReasonNotInPool = "NotInPool"
	// ReasonPoolFull means that every address is taken. Claims wait in order for one to be freed or added.
	ReasonPoolFull = "PoolFull"
	// ReasonQuotaReached means that the pool lends the cluster no more addresses.
	ReasonQuotaReached = "QuotaReached"
	// ReasonTaken means that the value that is asked for is not free.
	ReasonTaken = "Taken"
	// ReasonSharedOnly means that the address is lent by port only.
	ReasonSharedOnly = "SharedOnly"
	// ReasonPortReserved means that a port is in use on the hub's node, or reserved by the pool.
	ReasonPortReserved = "PortReserved"
	// ReasonPortsOverlap means that a port overlaps an earlier one of the same object.
	ReasonPortsOverlap = "PortsOverlap"
)

// Reasons of pools and forwardings.
const (
	// ReasonInvalid means that an AddressPool cannot be read or used.
	ReasonInvalid = "Invalid"
	// ReasonOverlap means that an AddressPool overlaps an older one.
	ReasonOverlap = "Overlap"
	// ReasonForwarding means that the hub's gateway carries the traffic.
	ReasonForwarding = "Forwarding"
	// ReasonRestricted means that the hub's gateway carries the traffic, and applies the source ranges and the limit.
	ReasonRestricted = "Restricted"
	// ReasonInvalidSources means that nothing is forwarded, as the source ranges or the limit on new connections cannot be used.
	ReasonInvalidSources = "InvalidSources"
	// ReasonNotHeld means that the cluster does not hold the address, or the ports, that it forwards.
	ReasonNotHeld = "NotHeld"
	// ReasonForeignBackend means that a backend is not among the cluster's own subnets in the tunnel.
	ReasonForeignBackend = "ForeignBackend"
	// ReasonTooLarge means that a Forwarding has too many ranges of ports for so many backends and source ranges.
	ReasonTooLarge = "TooLarge"
)

package v1alpha1

// For a Service of the type LoadBalancer.
const (
	// IPsAnnotation asks for addresses, one for each family, with a comma. For one, spec.loadBalancerIP does too.
	// On: Service. Set by: users.
	IPsAnnotation = "net.skerry.dev/ips"
	// PoolAnnotation limits the choice of addresses to one pool.
	// On: Service. Set by: users.
	PoolAnnotation = "net.skerry.dev/pool"
	// NewConnectionsAnnotation limits the connections that one source may open in a minute, from 1 to 10000.
	// On: Service. Set by: users.
	NewConnectionsAnnotation = "net.skerry.dev/new-connections-per-minute"
)

// For the kinds of this group.
const (
	// AllowedCIDRsAnnotation lists, with commas, where a namespace's NetworkInterfaces may have fixed addresses.
	// On: Namespace. Set by: users.
	AllowedCIDRsAnnotation = "net.skerry.dev/allowed-cidrs"
	// WatchFilterLabel says which reconcilers an object is for, if they have a WatchFilterValue.
	// On: this group's kinds, Service. Set by: users, the network controllers.
	WatchFilterLabel = "net.skerry.dev/watch-filter"
	// ManagedByAnnotation has every reconciler leave an object alone, whatever its value.
	// On: this group's kinds, Service. Set by: users.
	ManagedByAnnotation = "net.skerry.dev/managed-by"
	// FinalizerPrefix and a kind's name in lower case make the finalizer that keeps an object until the hub has taken back what it lent.
	// On: Network, VirtualIP, LoadBalancer, NATGateway. Set by: the network controllers.
	FinalizerPrefix = "apinet.skerry.dev/"
	// KeeperAnnotation says which reconciler has to finalize an object, even if it has lost its filter label.
	// On: Network, VirtualIP, LoadBalancer, NATGateway. Set by: the network controllers.
	KeeperAnnotation = "apinetlet.skerry.dev/keeper"
)

// onmetal's label and annotation count too, so that its manifests need only a new apiVersion.
const (
	// OnmetalWatchFilterLabel says which reconcilers an object is for, if Skerry's own label does not.
	// On: this group's kinds, Service. Set by: users.
	OnmetalWatchFilterLabel = "common.api.onmetal.de/watch-filter"
	// OnmetalManagedByAnnotation has every reconciler leave an object alone, as Skerry's own annotation does.
	// On: this group's kinds, Service. Set by: users.
	OnmetalManagedByAnnotation = "common.api.onmetal.de/managed-by"
)

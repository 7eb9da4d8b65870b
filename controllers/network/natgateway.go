package network

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/addresses/ipam"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
)

// NATGatewayReconciler gets a NATGateway its addresses, and gives each of its NetworkInterfaces a block of ports.
type NATGatewayReconciler struct {
	client.Client
	// APINetClient reaches the hub. Unset, it comes from SetupWithManager.
	APINetClient client.Client
	// APINetNamespace is this cluster's namespace there.
	APINetNamespace string
	// WatchFilterValue, if set, limits the reconciler to objects that have it as the label net.skerry.dev/watch-filter.
	WatchFilterValue string
	Recorder         events.EventRecorder

	watch *hubWatch
}

func (r *NATGatewayReconciler) syncer() *syncer {
	return &syncer{
		localClient:  r.Client,
		hubClient:    r.APINetClient,
		hubNamespace: r.APINetNamespace,
		filter:       r.WatchFilterValue,
		kind:         "natgateway",
		recorder:     r.Recorder,
		watch:        r.watch,
	}
}

// SetupWithManager registers the reconciler. The caller starts apiNetCluster, which need not be reachable.
func (r *NATGatewayReconciler) SetupWithManager(mgr ctrl.Manager, apiNetCluster cluster.Cluster) error {
	if err := setDefaults(mgr, apiNetCluster, &r.Client, &r.APINetClient, &r.Recorder); err != nil {
		return err
	}
	enqueueInNetwork := enqueueInNamespace(r, &netv1.NATGatewayList{}, sameNetwork)
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	b := setup.Controller(mgr).
		For(&netv1.NATGateway{}).
		Watches(&netv1.NetworkInterface{}, enqueueInNetwork).
		Watches(&netv1.Network{}, enqueueInNetwork).
		Watches(&netv1.NATGateway{}, enqueueInNetwork, specChanged).
		Watches(&netv1.VirtualIP{}, enqueueInNamespace(r, &netv1.NATGatewayList{}, affectsAll), specChanged)
	watch, err := r.syncer().watchHub(mgr, apiNetCluster, b)
	if err != nil {
		return err
	}
	r.watch = watch
	return b.Complete(setup.OnlyReadable[netv1.NATGateway](mgr, r))
}

// Reconcile brings one NATGateway up to date.
func (r *NATGatewayReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	gateway := &netv1.NATGateway{}
	return r.syncer().reconcile(ctx, req, gateway, steps{
		sync: func(ctx context.Context, s *scope) (status.Condition, error) {
			return r.sync(ctx, s, gateway)
		},
		clearStatus: func(context.Context) (status.Condition, error) {
			gateway.Status.IPs = nil
			gateway.Status.Blocks = nil
			gateway.Status.PortsUsed = 0
			return conditionOK, nil
		},
	})
}

func (r *NATGatewayReconciler) sync(ctx context.Context, s *scope, gateway *netv1.NATGateway) (status.Condition, error) {
	gateway.Status.ObservedGeneration = gateway.Generation
	allocated, err := syncGatewayIPs(ctx, s, gateway)
	if err != nil {
		return status.Condition{}, err
	}
	usable, err := checkMembers(ctx, r, gateway.Namespace, gateway.Spec.Members)
	if err != nil {
		return status.Condition{}, err
	}
	topology, err := readTopology(ctx, r, gateway.Namespace)
	if err != nil {
		return status.Condition{}, err
	}
	enoughPorts := assignBlocks(gateway, topology)
	forwarded, err := s.syncForwardings(ctx, gatewayForwardings(s, gateway, topology), apinetv1.Sources{})
	return firstFalse(allocated, usable, enoughPorts, forwarded), err
}

// syncGatewayIPs claims an address for each name and family, and puts those that it has in the status.
func syncGatewayIPs(ctx context.Context, s *scope, gateway *netv1.NATGateway) (status.Condition, error) {
	var claims []claim
	var ips []netv1.NATGatewayIPStatus
	for _, named := range gateway.Spec.IPs {
		for _, family := range families(gateway.Spec.IPFamilies) {
			spec := apinetv1.PublicIPSpec{IPFamily: family, Pool: gateway.Spec.Pool}
			for _, shown := range gateway.Status.IPs {
				if shown.Name == named.Name && shown.IP.Family() == family {
					spec.PreferredIP = shown.IP
				}
			}
			claims = append(claims, claim{name: s.hubName(named.Name, string(family)), spec: spec})
			ips = append(ips, netv1.NATGatewayIPStatus{Name: named.Name})
		}
	}
	addresses, allocated, err := s.syncPublicIPs(ctx, claims)
	if err != nil {
		return allocated, err
	}
	for i := range ips {
		ips[i].IP = addresses[i]
	}
	gateway.Status.IPs = slices.DeleteFunc(ips, func(held netv1.NATGatewayIPStatus) bool { return held.IP == "" })
	return allocated, nil
}

const defaultBlockSize = 2048

// assignBlocks puts the blocks in the status, and is false if there are too few.
func assignBlocks(gateway *netv1.NATGateway, t *topology) status.Condition {
	size := cmp.Or(gateway.Spec.PortsPerNetworkInterface, defaultBlockSize)
	previous := gateway.Status.Blocks
	gateway.Status.Blocks = nil
	gateway.Status.PortsUsed = 0

	enoughPorts := conditionOK
	for _, family := range families(gateway.Spec.IPFamilies) {
		var members []netv1.Reference
		for _, nic := range t.servedBy(gateway, family) {
			members = append(members, netv1.Reference{Name: nic.Name, UID: nic.UID})
		}
		var addresses []apinetv1.IP
		for _, held := range gateway.Status.IPs {
			if held.IP.Family() == family {
				addresses = append(addresses, held.IP)
			}
		}

		blocks := ipam.Blocks(members, addresses, size, previous)
		gateway.Status.Blocks = append(gateway.Status.Blocks, blocks...)
		unserved := len(members) - len(blocks)
		for _, block := range blocks {
			ports := block.EndPort - block.Port + 1
			gateway.Status.PortsUsed += ports
			if ports != size {
				unserved++
			}
		}
		if unserved > 0 {
			enoughPorts = status.False(netv1.ReasonPortsExhausted,
				"%d NetworkInterfaces have no %s block of %d ports: add to ips, or lower portsPerNetworkInterface", unserved, family, size)
		}
	}
	return enoughPorts
}

// gatewayForwardings returns a spec for each address that has blocks in the status.
func gatewayForwardings(s *scope, gateway *netv1.NATGateway, t *topology) forwardingSpecs {
	interfaces := map[types.UID]*netv1.NetworkInterface{}
	for i, nic := range t.interfaces {
		interfaces[nic.UID] = &t.interfaces[i]
	}
	specs := forwardingSpecs{}
	for _, held := range gateway.Status.IPs {
		family := held.IP.Family()
		spec := apinetv1.ForwardingSpec{IP: held.IP}
		for _, block := range gateway.Status.Blocks {
			if block.IP != held.IP {
				continue
			}
			spec.Blocks = append(spec.Blocks, apinetv1.Block{
				Source:  interfaces[block.UID].Address(family),
				Port:    block.Port,
				EndPort: block.EndPort,
			})
		}
		if len(spec.Blocks) > 0 {
			specs[s.hubName(held.Name, string(family))] = spec
		}
	}
	return specs
}

package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	operatorv1 "skerry.dev/skerry/api/submariner/v1alpha1"
	"skerry.dev/skerry/internal/fleet/tunnelnames"
	"skerry.dev/skerry/internal/tunnel/clusterset"
	"skerry.dev/skerry/internal/tunnel/contract"
	"skerry.dev/skerry/internal/tunnel/hostnet"
	"skerry.dev/skerry/internal/tunnel/wire"
)

// Gateway is the process on one node.
type Gateway struct {
	client.Client
	mgr       ctrl.Manager
	namespace string
	node      string
	started   time.Time
	// nodeLoop runs reconcile.
	nodeLoop *loop

	host hostnet.Host
	// tunnel is open while this node is the active one.
	tunnel   *wire.Tunnel
	resolver clusterset.Resolver
	// exposure is the publisher's last word. It outlasts that job, as the tunnel outlasts its cluster's API server.
	exposure atomic.Pointer[exposure]
	// firewallUp is set once the firewall is loaded.
	firewallUp bool
	// tornDown is set once the node is as it was found.
	tornDown bool
	ready    atomic.Bool

	electionJob job
	// terms is positive while the lease is being renewed.
	terms         atomic.Int32
	publisherJob  job
	brokerSyncJob job

	dataPlane    DataPlane
	dataPlaneJob job
	// dataPlaneRemoved is set while the node is known to answer for no public address.
	dataPlaneRemoved bool
	inUse            contract.InUse

	// obstacles are what the node had when it was last inspected.
	obstacles []contract.Obstacle
	inspected time.Time

	// statusJob runs statusLoop, which writes latestStatus.
	statusJob    job
	statusLoop   *loop
	latestStatus atomic.Pointer[nodeStatus]
	// latencyWritten is when the round-trip times were last written.
	latencyWritten time.Time
}

// Setup has mgr run the gateway of a node. mgr's cache has to be narrowed by Watched.
func Setup(mgr ctrl.Manager, namespace, node string, dataPlane DataPlane) error {
	g := &Gateway{
		Client:        mgr.GetClient(),
		mgr:           mgr,
		namespace:     namespace,
		node:          node,
		started:       time.Now(),
		nodeLoop:      newLoop(),
		electionJob:   job{name: "election"},
		publisherJob:  job{name: "publisher"},
		brokerSyncJob: job{name: "broker-syncer"},
		dataPlane:     dataPlane,
		dataPlaneJob:  job{name: "public-addresses"},
		statusJob:     job{name: "status"},
		statusLoop:    newLoop(),
	}
	if err := mgr.Add(manager.RunnableFunc(g.run)); err != nil {
		return fmt.Errorf("adding the gateway: %w", err)
	}
	if err := mgr.AddReadyzCheck("node", g.checkReady); err != nil {
		return fmt.Errorf("adding the gateway's readiness check: %w", err)
	}
	return nil
}

// checkReady fails after a teardown too, which the operator takes for the sign that an uninstall is done.
func (g *Gateway) checkReady(*http.Request) error {
	if !g.ready.Load() {
		return errors.New("the node is not set up for the tunnel")
	}
	return nil
}

func (g *Gateway) run(ctx context.Context) error {
	kinds := append(viewKinds(), &subv1.Gateway{})
	if err := g.nodeLoop.watch(ctx, g.mgr.GetCache(), kinds...); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, network := range []string{"udp", "tcp"} {
		group.Go(func() error { return g.serveDNS(ctx, network) })
	}
	g.nodeLoop.run(ctx, g.reconcile)

	// The jobs have to end even if a DNS server has failed.
	dnsErr := group.Wait()
	shutdownErr := g.shutDown(context.WithoutCancel(ctx))
	return errors.Join(dnsErr, shutdownErr)
}

func (g *Gateway) serveDNS(ctx context.Context, network string) error {
	server := &dns.Server{
		Addr:    net.JoinHostPort("", strconv.Itoa(contract.DNSPort)),
		Net:     network,
		Handler: &g.resolver,
	}
	server.NotifyStartedFunc = func() {
		context.AfterFunc(ctx, func() {
			_ = server.Shutdown() // It fails only if the server has ended.
		})
	}
	return server.ListenAndServe()
}

// shutDown leaves routes and rules for the next process, unless the tunnel is going too.
func (g *Gateway) shutDown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	resource := &operatorv1.Submariner{}
	err := g.mgr.GetAPIReader().Get(ctx, g.key(tunnelnames.Resource), resource)
	if apierrors.IsNotFound(err) || resource.DeletionTimestamp != nil {
		return g.tearDown(ctx)
	}
	g.stopTunnelAndJobs(ctx)
	return nil
}

// reconcile must not wait on the API server: it is what makes a node that has lost its lease step back.
func (g *Gateway) reconcile(ctx context.Context) error {
	v, err := g.readView(ctx)
	if err != nil {
		return err
	}
	if v == nil {
		return g.tearDown(ctx)
	}
	g.tornDown = false
	g.reconcileJobs(ctx, v)
	peers, err := g.reconcileNetwork(ctx, v)
	g.ready.Store(g.firewallUp)
	g.inspectNode(v)
	g.queueStatus(ctx, v, peers, err)
	return err
}

// reconcileJobs starts and stops the jobs that only some nodes have.
func (g *Gateway) reconcileJobs(ctx context.Context, v *view) {
	leading := g.isLeading()
	eligible := v.eligible()
	log.FromContext(ctx).V(1).Info("Choosing the node's jobs", "eligible", eligible, "leading", leading, "activeNode", v.activeNode)
	if eligible {
		g.electionJob.ensure(ctx, nil, g.runElection)
	} else {
		g.electionJob.stop()
	}

	if !leading {
		g.publisherJob.stop()
		if v.activeNode != g.node {
			g.exposure.Store(nil)
		}
		g.brokerSyncJob.stop()
		return
	}
	g.publisherJob.ensure(ctx, nil, g.runPublisher)
	target := v.brokerTarget(g.mgr.GetConfig())
	g.brokerSyncJob.ensure(ctx, target, func(ctx context.Context, setFault func(error)) {
		g.runBrokerSyncer(ctx, target, setFault)
	})
}

// reconcileNetwork brings the node's routes, rules, device and DNS answers up to date.
// It returns the peers beside an error too, for the status.
func (g *Gateway) reconcileNetwork(ctx context.Context, v *view) ([]peer, error) {
	if !v.hasRanges() {
		log.FromContext(ctx).V(1).Info("Waiting for the cluster's ranges")
		return nil, nil
	}
	mapping, err := v.mapping()
	if err != nil {
		return nil, err
	}
	networks, mtu, err := hostnet.Surroundings(describeNode(v.self))
	if err != nil {
		return nil, err
	}
	peers := v.peers()
	catalog := v.catalog(peers, mapping)
	g.resolver.Serve(catalog)

	// The node needs its firewall and routes even if the device cannot be opened.
	tunnelErr := g.reconcileTunnel(ctx, v, mapping, mtu)

	var interfaces netv1.NetworkInterfaceList
	if err := g.List(ctx, &interfaces, client.UnsafeDisableDeepCopy); err != nil {
		return peers, fmt.Errorf("listing the NetworkInterfaces: %w", err)
	}
	exported := catalog.Exported()
	plan := v.plan(peers, networks, exported, mtu)
	v.addInterfaces(plan, interfaces.Items)
	v.addExposure(plan, g.exposure.Load())
	applyErr := g.host.Apply(plan)
	if applyErr == nil && !g.firewallUp {
		g.firewallUp = true
		log.FromContext(ctx).Info("Set the node up for the tunnel")
	}

	// Nothing is let in before the firewall is up. After that, an earlier plan still guards the node.
	var dataPlaneErr error
	if g.firewallUp {
		if g.tunnel != nil {
			g.tunnel.SetPeers(usablePeers(peers))
		}
		dataPlaneErr = g.reconcileDataPlane(ctx, v, peers, plan)
	}

	var ipvsErr error
	if g.tunnel != nil && len(exported) > 0 && hostnet.UsesIPVS() {
		ipvsErr = hostnet.ErrIPVS
	}
	return peers, errors.Join(tunnelErr, dataPlaneErr, ipvsErr, applyErr)
}

func (g *Gateway) stopTunnelAndJobs(ctx context.Context) {
	g.closeTunnel(ctx)
	g.dataPlaneJob.stop()
	g.brokerSyncJob.stop()
	g.publisherJob.stop()
	g.electionJob.stop()
	g.statusJob.stop()
}

// tearDown removes all that the gateway has set up on its node.
func (g *Gateway) tearDown(ctx context.Context) error {
	if g.tornDown {
		return nil
	}
	g.stopTunnelAndJobs(ctx)
	g.resolver.Serve(nil)
	g.exposure.Store(nil)
	g.firewallUp = false

	// As much as possible is removed, whatever fails.
	dataPlaneErr := g.removeDataPlane()
	hostErr := g.host.Remove()
	if err := errors.Join(dataPlaneErr, hostErr); err != nil {
		return err
	}
	g.tornDown = true
	g.ready.Store(false)
	log.FromContext(ctx).Info("Cleared the node of the tunnel's routes and rules")
	return nil
}

func (g *Gateway) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: g.namespace, Name: name}
}

package router

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/netutil/relay"
)

// +kubebuilder:rbac:roleName=skerry-router,namespace=skerry-system,groups="",resources=pods,verbs=list;watch

const (
	// PeerPort is where the replicas of one cluster's router share their seats.
	PeerPort = 9588
	// redialPause is short, as a new router takes players a few seconds after it has started.
	redialPause = 250 * time.Millisecond
)

// peerLinks keeps one connection to each other replica. Of two, the one with the lower address dials.
// A peer is known by its pod's address, so only whoever may run a router's pod can be one.
type peerLinks struct {
	router *Router
	own    netip.AddrPort

	mu sync.Mutex
	// known has the peers, each with what stops the dialling.
	known map[netip.Addr]context.CancelFunc
}

// FollowPeers shares seats with the cluster's other routers, for as long as mgr runs. own is the address of this router's pod.
// The manager's cache needs edgereport.OnlyRouterPods.
func (r *Router) FollowPeers(ctx context.Context, mgr ctrl.Manager, own netip.AddrPort) error {
	listener, err := relay.Listen(ctx, own.String())
	if err != nil {
		return fmt.Errorf("listening for the other routers: %w", err)
	}
	links := &peerLinks{router: r, own: own}
	// A link outlasts the reconcile that starts it, and is not about that one's pod.
	logger := mgr.GetLogger()
	serve := func(ctx context.Context) error {
		links.serve(log.IntoContext(ctx, logger), listener)
		return nil
	}
	if err := mgr.Add(manager.RunnableFunc(serve)); err != nil {
		return err
	}
	setPeers := func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
		addresses, err := edgereport.RunningRouters(ctx, mgr.GetClient())
		if err != nil {
			return ctrl.Result{}, err
		}
		links.set(log.IntoContext(ctx, logger), addresses)
		return ctrl.Result{}, nil
	}
	return setup.Controller(mgr).
		Named("peers").
		For(&corev1.Pod{}).
		Complete(reconcile.Func(setPeers))
}

// set says which routers there are. The links outlast ctx, and end with serve.
func (l *peerLinks) set(ctx context.Context, addresses []netip.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := map[netip.Addr]context.CancelFunc{}
	for address, stop := range l.known {
		if slices.Contains(addresses, address) {
			known[address] = stop
			continue
		}
		stop()
		l.router.seats.detachAddress(address)
	}
	for _, address := range addresses {
		if known[address] == nil && address != l.own.Addr() {
			known[address] = l.keepDialling(context.WithoutCancel(ctx), address)
		}
	}
	l.known = known
}

func (l *peerLinks) keepDialling(ctx context.Context, address netip.Addr) (stop context.CancelFunc) {
	if address.Less(l.own.Addr()) {
		return func() {}
	}
	ctx, stop = context.WithCancel(ctx)
	// The peer knows this router by the address that it dials from.
	dialer := net.Dialer{Timeout: dialTimeout, LocalAddr: net.TCPAddrFromAddrPort(netip.AddrPortFrom(l.own.Addr(), 0))}
	dial := func(ctx context.Context) {
		conn, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(address, l.own.Port()).String())
		if err != nil {
			return // It is starting, or is of a release that does not share.
		}
		defer conn.Close()
		l.share(ctx, conn)
	}
	go wait.UntilWithContext(ctx, dial, redialPause)
	return stop
}

// serve takes the peers' connections until ctx ends.
func (l *peerLinks) serve(ctx context.Context, listener net.Listener) {
	defer l.set(ctx, nil)
	relay.Serve(ctx, listener, 0, l.share)
}

// share runs one link until it breaks. It reads nothing from a stranger, and tells them nothing.
func (l *peerLinks) share(ctx context.Context, conn net.Conn) {
	p := l.attach(conn)
	if p == nil {
		return
	}
	defer l.router.seats.detach(p)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go writeToPeer(ctx, conn, p.unsent)

	decoder := json.NewDecoder(conn)
	for {
		var message peerMessage
		if err := decoder.Decode(&message); err != nil {
			log.FromContext(ctx).V(1).Info("Lost the link to another router", "peer", p.address.String(), "cause", err.Error())
			return
		}
		l.router.seats.receive(p, message, l.router.now())
		if message.Opening != nil {
			log.FromContext(ctx).Info("Sharing seats with another router", "peer", p.address.String())
			peerRouters.Inc()
			context.AfterFunc(ctx, peerRouters.Dec)
		}
	}
}

// attach returns nil for a stranger.
func (l *peerLinks) attach(conn net.Conn) *peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	address := addressOf(conn.RemoteAddr())
	if l.known[address] == nil {
		return nil
	}
	// This ends the reading and the writing and, unlike closing, waits for neither.
	hangUp := func() { _ = conn.SetDeadline(time.Unix(0, 1)) }
	return l.router.seats.attach(address, address.Less(l.own.Addr()), hangUp)
}

// writeToPeer sends all that waits in one write. After a failure, the reading fails too.
func writeToPeer(ctx context.Context, conn net.Conn, unsent <-chan peerMessage) {
	out := bufio.NewWriter(conn)
	encoder := json.NewEncoder(out)
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-unsent:
			err := encoder.Encode(message)
			if err == nil && len(unsent) == 0 {
				err = out.Flush()
			}
			if err != nil {
				conn.Close()
				return
			}
		}
	}
}

package router_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/minecraft/router"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/netutil/relay"
	. "skerry.dev/skerry/test/labtest"
)

func TestMain(m *testing.M) { Main(m) }

// listenAsEnd takes any stream at a port of a loopback address of its own, which it returns.
func listenAsEnd(t *testing.T, key stream.Key, port int) (ip string) {
	ip = fmt.Sprintf("127.255.%d.%d", rand.IntN(256), 1+rand.IntN(254))
	listener, err := relay.Listen(t.Context(), net.JoinHostPort(ip, strconv.Itoa(port)))
	Must(t, err)
	go relay.Serve(t.Context(), listener, 0, func(ctx context.Context, conn net.Conn) {
		_, _, _, _ = stream.Accept(ctx, conn, func(stream.Hello) (stream.Key, []string, bool) { return key, []string{key.Public()}, true })
	})
	return ip
}

// runHubRouter returns the address of its players' port, and that of its port in the tunnel.
func runHubRouter(t *testing.T, c *Cluster) (public, tunnel string) {
	r := &router.Router{}
	leases := cache.ByObject{Field: fields.OneTermEqualSelector(metav1.ObjectNameField, registration.LeaseName)}
	options := ctrl.Options{Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{&coordinationv1.Lease{}: leases}}}
	c.RunWith("skerry-system/skerry-router", options, func(mgr ctrl.Manager) error { return r.Follow(mgr, true, func() {}) })
	serve := func(on func(context.Context, net.Listener)) string {
		listener, err := relay.Listen(t.Context(), "127.0.0.1:0")
		Must(t, err)
		go on(t.Context(), listener)
		return listener.Addr().String()
	}
	return serve(r.Serve), serve(r.ServeTunnel)
}

func TestWhereTheHubsRouterLeadsAHello(t *testing.T) {
	t.Setenv("POD_IP", "127.0.0.1")
	c := OneCluster(t)
	ns := c.TestNamespace()
	key := stream.NewKey()
	pod := net.JoinHostPort(listenAsEnd(t, key, stream.PodPort), strconv.Itoa(stream.PodPort))
	edgeRouter := listenAsEnd(t, key, edgereport.PlayerPort)
	setStatus := func(obj client.Object, format string, args ...any) {
		Must(t, c.Status().Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": `+format+`}`, args...))))
	}
	putMove := func(name, role, address string) {
		c.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftServer, metadata: {namespace: %s, name: %s},
  spec: {home: {role: %s, epoch: 1}, template: {spec: {containers: [{name: game, image: absent}]}}}}`, ns, name, role)
		setStatus(Named[minecraftv1.MinecraftServer](ns+"/"+name), `{"move": {"id": %q, "phase": "Copying", "address": %q}}`, name, address)
	}
	self := &authenticationv1.SelfSubjectReview{}
	Must(t, c.Create(t.Context(), self))
	putCommand := func(name, format string, args ...any) {
		c.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftCommand, metadata: {namespace: %s, name: %s},
  spec: {user: %q, action: Wake, server: any}}`, ns, name, self.Status.UserInfo.Username)
		setStatus(Named[minecraftv1.MinecraftCommand](ns+"/"+name), format, args...)
	}
	putMove("target", "Target", pod)
	putMove("source", "Source", pod)
	putMove("astray", "Target", net.JoinHostPort(edgeRouter, strconv.Itoa(edgereport.PlayerPort)))
	putCommand("local", `{"address": %q}`, pod)
	putCommand("remote", `{"cluster": %q, "copy": "copy"}`, ns)
	c.ApplyYAML(`{apiVersion: fleet.skerry.dev/v1alpha1, kind: PhysicalInstance, metadata: {name: %s}}`, ns)
	c.ApplyYAML(`{apiVersion: coordination.k8s.io/v1, kind: Lease,
  metadata: {namespace: %s, name: %s, annotations: {%s: '{"routers": [%q]}'}}}`,
		ns, registration.LeaseName, fleetv1.EdgeReportAnnotation, edgeRouter)
	public, tunnel := runHubRouter(t, c)

	const unknown = "knows no command or move"
	cases := map[string]struct{ address, cluster, namespace, id, refusal string }{
		"a move's target":                 {tunnel, "hub", ns, "target", ""},
		"a command":                       {public, "", ns, "local", ""},
		"a command on an edge":            {public, ns, ns, "copy", ""},
		"a move to an edge":               {tunnel, ns, ns, "move", ""},
		"a move to an edge, from outside": {public, ns, ns, "move", unknown},
		"a command on another edge":       {public, "other", ns, "copy", unknown},
		"an edge that is out of reach":    {tunnel, "other", ns, "move", `no router of "other"`},
		"a move's source":                 {tunnel, "", ns, "source", unknown},
		"an address with another port":    {tunnel, "", ns, "astray", unknown},
		"a command with no address":       {public, "", ns, "remote", unknown},
		"another namespace":               {public, "", "default", "local", unknown},
		"no namespace":                    {public, "", "", "local", unknown},
	}
	// Each refusal takes seconds, so they are waited for together.
	outcomes := make(chan error, len(cases))
	for name, test := range cases {
		go func() {
			hello := stream.Hello{Cluster: test.cluster, Namespace: test.namespace, ID: test.id}
			conn, err := stream.Dial(t.Context(), []string{test.address}, hello, key, key.Public())
			if err == nil {
				_ = conn.Close()
			}
			if test.refusal != "" {
				err = Contains(fmt.Sprint(err), test.refusal)
			}
			if err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
			outcomes <- err
		}()
	}
	for range cases {
		if err := <-outcomes; err != nil {
			t.Error(err)
		}
	}
}

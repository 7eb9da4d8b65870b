package minecraft_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/controllers/minecraft"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/backends"
	. "skerry.dev/skerry/test/labtest"
)

const selectsMain = `backends: [{selector: {matchLabels: {network: main}}}]`

// setForwardingSecret returns the secret's ID.
func (f *fixture) setForwardingSecret(value string) string {
	f.t.Helper()
	f.ApplyYAML(`{apiVersion: v1, kind: Secret,
  metadata: {name: minecraft-forwarding, namespace: %s}, stringData: {secret: %s}}`, f.ns, value)
	token, err := backends.NewToken([]byte(value), f.ns)
	Must(f.t, err)
	return token.ID()
}

func TestBackendsBelongOnAProxy(t *testing.T) {
	f := start(t)
	for _, spec := range []string{paperBackendSpec, lobbyPod, "serverType: PROXY, " + lobbyPod} {
		err := f.TryApplyYAML(minecraftObject, "Server", "refused", f.ns, "{"+selectsMain+", "+spec+"}")
		Must(t, Contains(fmt.Sprint(err), "backends belongs on a proxy"))
	}
}

func TestANewForwardingSecretRestartsOnlyTheServersThatHaveReadTheOld(t *testing.T) {
	f := start(t)
	first := f.setForwardingSecret("first")
	reads := f.putServer("reads", `{version: "1.21.4", type: PAPER, eula: true, configurationMode: PAPER_VELOCITY}`)
	follows := f.putServer("follows", "{"+paperBackendSpec+"}")
	for _, server := range []*minecraftv1.MinecraftServer{reads, follows} {
		f.Await(server, func() error { return Equal(server.Status.ForwardingID, first) })
	}

	t.Log("a pod of an earlier release has no ID, and gets it as it runs")
	pod := f.pod("reads")
	kept := f.Pin(pod)
	f.Merge(pod, `{"metadata": {"annotations": {%q: null}}}`, minecraftv1.ForwardingIDAnnotation)
	f.Await(pod, func() error { return Equal(pod.Annotations[minecraftv1.ForwardingIDAnnotation], first) })
	kept()

	earlier := pod.UID
	kept = f.Pin(f.pod("follows"))
	second := f.setForwardingSecret("second")
	for _, server := range []*minecraftv1.MinecraftServer{reads, follows} {
		f.Await(server, func() error { return Equal(server.Status.ForwardingID, second) })
	}
	f.Await(pod, func() error { return Equal(pod.UID == earlier, false) })
	kept()
}

func TestASelectedBackendAdmitsOnlyItsOwnProxiesAndAnEditRestartsNone(t *testing.T) {
	f := start(t)
	f.putServer("other", "{"+bungeeProxySpec+"}")
	backend := f.putServer("backend", "{"+paperBackendSpec+"}")
	fleet := f.putFleet("{template: {spec: {" + bungeeProxySpec + ", " + selectsMain + "}}}")
	Eventually(t, func() error { return Equal(len(f.Pods(f.ns, nil)), 3) })
	own := &f.Pods(f.ns, client.MatchingLabels{minecraftv1.DeploymentLabel: "lobby"})[0]
	other := f.pod("other")
	target := f.pod("backend")
	kept := f.Pin(own, other, target)
	awaitAdmitted := func(ownProxy, otherProxy, router bool) {
		t.Helper()
		Eventually(t, func() error {
			var policies networkingv1.NetworkPolicyList
			Must(t, f.List(t.Context(), &policies, client.InNamespace(f.ns)))
			admits := func(from *corev1.Pod) bool {
				return policiesAdmit(t, policies.Items, from, target, corev1.ProtocolTCP, 25565)
			}
			got := []bool{admits(own), admits(other), admits(f.SkerryPod("router")), admits(f.SkerryPod("agent"))}
			return Equal(got, []bool{ownProxy, otherProxy, router, true})
		})
	}
	awaitAdmitted(true, true, false)
	f.Merge(backend, `{"metadata": {"labels": {"network": "main"}}}`)
	awaitAdmitted(true, false, true)

	f.Merge(fleet, `{"spec": {"template": {"spec": {"backends": [{"selector": {"matchLabels": {"network": "new"}}}]}}}}`)
	proxy := f.server(own.Name)
	f.Await(proxy, func() error {
		return errors.Join(
			Equal(proxy.Spec.Backends[0].Selector.MatchLabels["network"], "new"),
			Equal(proxy.Status.ObservedGeneration, proxy.Generation),
			Equal(proxy.Status.ForwardingID != "", true),
		)
	})
	awaitAdmitted(true, true, false)

	t.Log("a proxy on another cluster comes through the router")
	f.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: SharedBackend,
  metadata: {name: backend, namespace: %s}, spec: {configurationMode: SPIGOT_BUNGEECORD, proxyClusters: [far]}}`, f.ns)
	awaitAdmitted(false, false, true)
	kept()
	Must(t, f.Read(fleet))
	Must(t, Equal(fleet.Status.Revision, 1))
}

// Process nodes cannot attach. The test on real nodes shows a proxy that takes its list.
func TestAProxyThatCannotBeGivenItsListIsNotReady(t *testing.T) {
	t.Parallel()
	c := OneCluster(t)
	f := &fixture{Cluster: c, t: t, ns: c.TestNamespace()}
	// This image is one that the nodes run, as the pod needs its helpers.
	f.runAgent((&minecraft.MinecraftServerReconciler{}).SetupWithManager)
	proxy := f.putServer("proxy", "{configurationMode: VELOCITY, "+selectsMain+", "+lobbyPod+"}")
	f.AwaitReady(proxy, false, "ReloadFailed", "handing the list to the sidecar", "tried again")
	Must(t, Condition(proxy.Status.Conditions, minecraftv1.ConditionBackendsApplied, false, "ReloadFailed"))
	Must(t, Equal(strings.Contains(status.ReadyOf(proxy).Message, "forbidden"), false))

	f.Merge(proxy, `{"spec": {"backends": null}}`)
	f.AwaitReady(proxy, true)
	Must(t, Equal(meta.FindStatusCondition(proxy.Status.Conditions, minecraftv1.ConditionBackendsApplied), nil))
}

func TestAFleetReplacesAnOccupiedServerThatHasAnEarlierSecret(t *testing.T) {
	t.Parallel()
	c := OneCluster(t)
	f := &fixture{Cluster: c, t: t, ns: c.TestNamespace()}
	f.runAgent(func(mgr ctrl.Manager) error {
		return errors.Join(
			(&minecraft.MinecraftServerReconciler{}).SetupWithManager(mgr),
			(&minecraft.MinecraftServerSetReconciler{}).SetupWithManager(mgr),
		)
	})
	f.setForwardingSecret("first")
	set := put[minecraftv1.MinecraftServerSet](f, "lobby", "{template: {spec: {configurationMode: PAPER_VELOCITY, %s}}}", lobbyPod)
	f.AwaitReady(set, true)
	old := &f.Servers(f.ns)[0]
	player := f.join(old)

	second := f.setForwardingSecret("second")
	f.Await(old, func() error { return Equal(old.Retiring(), true) })
	isReplacement := func(server minecraftv1.MinecraftServer) bool {
		return server.Open() && server.Status.ForwardingID == second
	}
	Eventually(t, func() error { return Equal(slices.ContainsFunc(f.Servers(f.ns), isReplacement), true) })
	Must(t, player.Connected())
	player.Leave()
	f.AwaitGone(old)
}

package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	. "skerry.dev/skerry/test/labtest"
)

// Process nodes make the pods of this spec, and never run them.
const paperBackendSpec = `version: "1.21.4", type: PAPER, eula: true, configurationMode: SPIGOT_BUNGEECORD`

func TestNoHostNameLeadsToABackend(t *testing.T) {
	f := shared(t)
	c := f.edge2
	template := "template: {spec: {" + paperBackendSpec + "}}"
	awaitRefused := func(obj status.Object) {
		t.Helper()
		c.AwaitReady(obj, false, "InvalidSpec", "give the host names to the proxy")
	}
	makeNamespace(c, f.ns)
	// Admission refuses a user's object with such a spec, and leaves a copy to the controller.
	putCopy := func(kind, name, spec string, args ...any) string {
		c.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: Minecraft%s,
  metadata: {name: %s, namespace: %s, labels: {%s: "true"}}, spec: %s}`,
			kind, name, f.ns, skerrymeta.ManagedLabel, fmt.Sprintf(spec, args...))
		return f.ns + "/" + name
	}
	awaitRefused(Named[minecraftv1.MinecraftServer](putCopy("Server", "a", "{hostnames: [a.%s], %s}", f.ns, paperBackendSpec)))
	awaitRefused(Named[minecraftv1.MinecraftDeployment](putCopy("Deployment", "b", "{hostnames: [b.%s], %s}", f.ns, template)))
	awaitRefused(Named[minecraftv1.MinecraftStatefulSet](putCopy("StatefulSet", "c", "{hostnames: [c.%s], %s}", f.ns, template)))
	awaitRefused(Named[minecraftv1.MinecraftStatefulSet](putCopy("StatefulSet", "d", "{domain: %s, %s}", f.ns, template)))
	Must(t, Equal(len(c.Pods(f.ns, nil)), 0))

	putFleet(c, f.ns, "{"+template+"}")
	awaitRefused(put[minecraftv1.MinecraftServerClaim](c, f.ns, "e", "{hostnames: [e.%s], deployment: lobby}", f.ns))
	awaitRefused(put[minecraftv1.MinecraftServerClaim](c, f.ns, "f",
		"{hostnames: [f.%s], selector: {matchLabels: {%s: lobby}}}", f.ns, minecraftv1.DeploymentLabel))
}

func TestARunningServerWhoseSpecIsRefusedKeepsItsPlayers(t *testing.T) {
	f := shared(t)
	c := f.edge2
	server := put[minecraftv1.MinecraftServer](c, f.ns, "a", "{hostnames: [%s], %s}", f.ns, lobbyPod)
	c.AwaitReady(server, true)
	player := Join(t, c.Router, f.ns, "alex")
	stillThere := c.Pin(Named[corev1.Pod](f.ns + "/a"))
	c.Merge(server, `{"metadata": {"labels": {%q: "true"}}, "spec": {"configurationMode": "SPIGOT_BUNGEECORD", "drainTimeout": "0s"}}`,
		skerrymeta.ManagedLabel)
	c.AwaitReady(server, false, "InvalidSpec", "offline mode")
	stillThere()
	Must(t, player.Connected())
}

func TestNetworkPoliciesGoWithADeletedFleet(t *testing.T) {
	f := shared(t)
	c := f.edge2
	awaitPolicies := func(wantAny bool) {
		t.Helper()
		Eventually(t, func() error {
			var policies networkingv1.NetworkPolicyList
			Must(t, c.List(t.Context(), &policies, client.InNamespace(f.ns)))
			return Equal(len(policies.Items) > 0, wantAny)
		})
	}
	fleet := putFleet(c, f.ns, "{template: {spec: {"+paperBackendSpec+"}}}")
	awaitPolicies(true)
	c.Remove(fleet)
	awaitPolicies(false)
}

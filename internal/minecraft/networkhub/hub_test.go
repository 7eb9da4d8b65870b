package networkhub_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"skerry.dev/skerry/internal/minecraft/backends"
	. "skerry.dev/skerry/test/labtest"
)

func (f *fixture) awaitSecret(name, value string, clusters ...string) {
	f.t.Helper()
	token, err := backends.NewToken([]byte(value), f.ns)
	Must(f.t, err)
	backend := f.backend(name)
	f.Await(backend, func() error { return Equal(backend.Spec.ForwardingID, token.ID()) })
	for _, cluster := range clusters {
		work := f.secretWork(cluster)
		f.Await(work, func() error {
			return Contains(string(work.Spec.Workload.Manifests[0].Raw), base64.StdEncoding.EncodeToString([]byte(value)))
		})
	}
}

func TestTheUsersSecretWinsAndStaysInTheNetwork(t *testing.T) {
	f := newFixture(t)
	secret := Named[corev1.Secret](f.ns + "/minecraft-forwarding")
	outside := f.addEdge("outside", true)
	f.place(f.north, "MinecraftServer", "lobby", "spec: "+backendSpec)
	f.place(outside, "MinecraftServer", "bungee", "spec: {configurationMode: SPIGOT_BUNGEECORD}")
	f.awaitRest(f.place(outside, "MinecraftServer", "private",
		`metadata: {name: private, labels: {network: main}, annotations: {skerry.dev/local-only: "true"}}, spec: `+backendSpec))
	Must(t, Equal(f.hub.Account.Writes(), []string(nil)))

	t.Log("a proxy has the secret before it needs it, and the hub makes a deleted one again with the same value")
	f.place(f.north, "MinecraftServer", "proxy", "spec: "+proxySpec)
	f.Await(f.secretWork(f.north))
	Must(t, f.Gone(f.backend("lobby")))
	arena := f.place(f.south, "MinecraftServer", "arena", "spec: "+backendSpec)
	f.Await(secret)
	generated := string(secret.Data["secret"])
	f.awaitSecret("arena", generated, f.north, f.south)
	f.awaitRest(f.secretWork(f.south))
	Must(t, f.Delete(t.Context(), secret))
	f.Await(secret, func() error { return Equal(string(secret.Data["secret"]), generated) })

	t.Log("an edit on the hub reaches the edges, unless it leaves no secret")
	f.Merge(secret, `{"stringData": {"secret": "chosen on the hub"}}`)
	f.awaitSecret("arena", "chosen on the hub", f.north, f.south)
	f.Merge(secret, `{"data": {"secret": null}}`)
	f.awaitRest(arena)
	f.awaitSecret("arena", "chosen on the hub", f.north, f.south)

	t.Log("a FederatedSecret takes the place of the hub's deliveries, which leave their Secrets")
	for _, cluster := range []string{f.north, f.south} {
		f.place(cluster, "Secret", "minecraft-forwarding", "stringData: {secret: federated by the user}")
		delivered := f.secretWork(cluster)
		f.awaitDeleted(delivered)
		Must(t, Equal(delivered.Spec.DeleteOption.PropagationPolicy, workv1.DeletePropagationPolicyTypeOrphan))
	}
	f.awaitSecret("arena", "federated by the user")
	Must(t, f.Read(secret))
	Must(t, Equal(len(secret.Data), 0))
	Must(t, f.Gone(f.secretWork(outside)))
	Must(t, f.Gone(f.backendsWork(outside)))
	for _, value := range []string{generated, "chosen on the hub", "federated by the user"} {
		Must(t, Equal(strings.Contains(f.hub.Log(), value), false))
	}
}

func TestAnEdgeOfTheFirstReleaseIsSentNothingAndNamed(t *testing.T) {
	f := newFixture(t)
	old := f.addEdge("old", false)
	f.place(f.north, "MinecraftServer", "proxy", "spec: "+proxySpec)
	f.place(f.south, "MinecraftDeployment", "arena", "spec: {template: {spec: "+backendSpec+"}}")
	f.place(f.south, "MinecraftServerClaim", "match", "spec: {deployment: arena}")
	legacy := f.place(old, "MinecraftServer", "legacy", "spec: "+backendSpec)
	f.AwaitReady(f.backend("legacy"), false, "BackendUnreachable", "cannot reach legacy on "+old, "too old", "let the hub update it")
	f.awaitClusters("match", f.south)
	f.awaitRest(legacy)
	f.Pin(f.secretWork(f.south), f.backendsWork(f.south))
	Must(t, f.Gone(f.secretWork(old)))
	Must(t, f.Gone(f.backendsWork(old)))
}

func TestARouteStaysUntilItsServersAreGone(t *testing.T) {
	f := newFixture(t)
	isles := func(cluster, more string) *workv1.ManifestWork {
		return f.place(cluster, "MinecraftStatefulSet", "isles", fmt.Sprintf("spec: {%s, template: {spec: %s}}", more, backendSpec))
	}
	proxy := f.place(f.north, "MinecraftServer", "proxy", "spec: "+proxySpec)
	f.report(proxy, true, "playerCount", 1)
	set := isles(f.south, "replicas: 2")
	f.awaitClusters("isles-2", f.south)

	t.Log("an edit that no cluster takes, and a member that is scaled away and drains")
	f.awaitRest(isles(f.south, "replicas: many"))
	f.report(isles(f.south, "replicas: 1"), true, "replicas", 2)
	f.awaitRest(set)
	f.Pin(f.backend("isles-2"))
	f.report(set, true, "replicas", 1)
	f.AwaitGone(f.backend("isles-2"))

	t.Log("a world that moves")
	east := f.addEdge("east", true)
	const role = "share: {members: [{ordinal: 1, home: {role: %s, epoch: 1}}]}"
	isles(f.south, fmt.Sprintf(role, "Source"))
	target := isles(east, fmt.Sprintf(role, "Target"))
	f.awaitClusters("isles-1", east, f.south)
	f.Await(f.backendsWork(east))
	isles(f.south, fmt.Sprintf(role, "LeftBehind"))
	f.awaitClusters("isles-1", east)
	f.awaitDeleted(f.secretWork(f.south), f.backendsWork(f.south))

	t.Log("a backend that is being deleted, and a proxy whose earlier pods drain")
	f.Merge(target, `{"metadata": {"finalizers": [%q]}}`, workv1.ManifestWorkFinalizer)
	Must(t, f.Delete(t.Context(), target))
	f.awaitRest(target)
	f.report(f.place(f.north, "MinecraftServer", "proxy", "spec: {type: VELOCITY}"), false, "playerCount", 1)
	f.awaitRest(proxy)
	f.Pin(f.backend("isles-1"))
	f.report(proxy, true, "playerCount", 1)
	f.AwaitGone(f.backend("isles-1"))
	f.awaitDeleted(f.secretWork(f.north), f.backendsWork(f.north), f.secretWork(east), f.backendsWork(east))
}

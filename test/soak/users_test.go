//go:build e2e

package soak

import (
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	packsv1 "skerry.dev/skerry/api/packs/v1alpha1"
	. "skerry.dev/skerry/test/internal/labtest"
)

const (
	onEdges  = `{clusterSelector: {matchLabels: {fleet.skerry.dev/role: edge}}}`
	poolSize = 4
	// Each kind of object has so many names, so that they are made, edited and deleted again and again.
	nameCount = 4
)

// servePack federates a pack, whose instances have a ConfigMap for each entry of spec.maps.
func servePack(t *testing.T, lab *Lab) Pack {
	hub := lab.Cluster(t, "hub")
	dir := Chart(Files{"templates/maps.yaml": `{{ range $name, $value := .Values.maps }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $.Release.Name }}-{{ $name }}, labels: {from: pack}}, data: {key: {{ quote $value }} }}
{{ end }}`, "skerry-pack.yaml": "allowEmpty: true"}).Write(t)
	text := hub.Skerry("pack", "create", dir, "--group", "soak.example.com", "--kind", "Bundle")
	hub.ApplyYAML("%s", hub.Skerry("federate", "-f", Files{"pack.yaml": text}.Write(t), "--clusters", "edge-1,edge-2"))
	hub.AwaitFederated(Federated("ResourcePack", "bundle"), true, map[string]string{"edge-1": "", "edge-2": ""})
	pack := Pack{ResourcePack: Named[packsv1.ResourcePack]("bundle")}
	Must(t, lab.Cluster(t, "edge-1").Read(pack.ResourcePack))
	return pack
}

// users edit things throughout a round. A request that fails is given up, so what they want is whatever is stored.
type users struct {
	*round
	// kept checks, on each edge, that a world and an object of the edge's own are still the same.
	kept []func()
}

func (r *round) setUp() *users {
	r.hub.Pool(r.ns, true, fmt.Sprintf("cidrs: [198.51.100.0/%d], useFirstAndLast: true", 32-bits.Len(poolSize-1)))
	r.hub.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: types.kubefed.io/v1beta1, kind: FederatedNamespace, metadata: {name: %[1]s, namespace: %[1]s}, spec: {placement: %[2]s, template: {metadata: {annotations: {skerry.dev/delete-data: "true"}}}}}
---
{apiVersion: types.kubefed.io/v1beta1, kind: FederatedMinecraftServer, metadata: {name: world, namespace: %[1]s}, spec: {placement: %[2]s, template: {spec: {version: "1.21.4", eula: true}}}}`, r.ns, onEdges)
	u := &users{round: r}
	Must(r.T, errors.Join(u.scale(3), u.roll(0)))
	for _, edge := range r.edges {
		edge.Await(Named[corev1.Namespace](r.ns))
		// Kubernetes would go on writing events about a claim that has no volume.
		edge.ApplyYAML(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s}, spec: {capacity: {storage: 5Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /none}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: own, namespace: %[1]s}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: pack-bundle, namespace: %[1]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: pack, namespace: %[1]s}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: pack-bundle}]}`, r.ns)
		u.kept = append(u.kept, edge.Pin(Named[corev1.PersistentVolumeClaim](r.ns+"/data-world"), Named[corev1.ConfigMap](r.ns+"/own"), u.fleet()))
	}
	return u
}

func (r *round) fleet() *minecraftv1.MinecraftDeployment {
	return Named[minecraftv1.MinecraftDeployment](r.ns + "/lobby")
}

func (u *users) scale(total int) error {
	return u.hub.TryApplyYAML(`{apiVersion: scheduling.kubefed.io/v1alpha1, kind: ReplicaSchedulingPreference, metadata: {name: lobby, namespace: %s}, spec: {targetKind: FederatedMinecraftDeployment, totalReplicas: %d, rebalance: true}}`, u.ns, total)
}

func (u *users) roll(revision int) error {
	return u.hub.TryApplyYAML(`
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata: {name: lobby, namespace: %s, annotations: {skerry.dev/rollout-batch: "1"}}
spec: {template: {spec: {hostnames: [localhost], template: {spec: {drainSettle: 3s, template: {spec: {containers: [{name: game, image: skerry-lobby, env: [{name: MOTD, value: r%d}]}]}}}}}}}`, u.ns, revision)
}

func (u *users) bundle(name string) *unstructured.Unstructured {
	obj := Named[unstructured.Unstructured](u.ns + "/" + name)
	obj.SetGroupVersionKind(u.pack.Spec.Kind.GroupVersionKind())
	return obj
}

func (u *users) act(random *rand.Rand) {
	ctx, edge, name, value := u.Context(), pick(random, u.edges), fmt.Sprint("n", random.IntN(nameCount)), random.IntN(1000)
	service := func() error {
		return edge.TryApplyYAML(`{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: %s}, spec: {type: LoadBalancer, loadBalancerClass: skerry.dev/public, allocateLoadBalancerNodePorts: false, ports: [{port: 8080}]}}`, name, u.ns)
	}
	_ = pick(random, []func() error{
		func() error { return u.scale(2 + value%3) },
		func() error { return u.roll(value % 3) },
		func() error {
			return u.hub.TryApplyYAML(`{apiVersion: types.kubefed.io/v1beta1, kind: FederatedConfigMap, metadata: {name: %s, namespace: %s}, spec: {placement: %s, template: {data: {key: "%d"}}}}`,
				name, u.ns, []string{onEdges, "{clusters: [{name: " + edge.Name + "}]}"}[value%2], value)
		},
		func() error { return u.hub.Delete(ctx, Federated("ConfigMap", u.ns+"/"+name)) },
		func() error { return edge.Delete(ctx, Named[corev1.ConfigMap](u.ns+"/"+name)) },
		service, service,
		func() error { return edge.Delete(ctx, Named[corev1.Service](u.ns+"/"+name)) },
		func() error {
			return edge.TryApplyYAML(`{apiVersion: soak.example.com/v1alpha1, kind: Bundle, metadata: {name: %s, namespace: %s}, spec: {maps: {a: %d, k%d: x}}}`, name, u.ns, value, value%3)
		},
		func() error { return edge.Delete(ctx, u.bundle(name)) },
		func() error {
			return u.hub.Patch(ctx, Named[fleetv1.ConnectionHub]("connection-hub"), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"submarinerSpec": {"hubOnly": %t}}}`, value%2 == 0)))
		},
	})()
}

func (u *users) tearDown() {
	for _, check := range u.kept {
		check()
	}
	for _, edge := range u.edges {
		edge.Remove(Named[corev1.PersistentVolume](u.ns))
	}
	u.hub.Remove(Named[corev1.Namespace](u.ns), Named[apinetv1.AddressPool](u.ns))
}

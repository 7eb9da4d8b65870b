package specpolicy_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"skerry.dev/skerry/internal/minecraft/specpolicy"
	. "skerry.dev/skerry/test/labtest"
)

func TestMain(m *testing.M) { Main(m) }

const lobbyPod = `template: {spec: {containers: [{name: game, image: skerry-lobby}]}}`

var kinds = []string{
	"MinecraftServer", "MinecraftServerSet", "MinecraftDeployment", "MinecraftStatefulSet",
	"FederatedMinecraftServer", "FederatedMinecraftServerSet", "FederatedMinecraftDeployment", "FederatedMinecraftStatefulSet",
}

type fixture struct {
	*Cluster
	t  *testing.T
	ns string
}

// start returns once the federated kinds are served, and the policies hold for all kinds.
func start(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	c := OneCluster(t)
	f := fixture{Cluster: c, t: t, ns: c.TestNamespace()}
	for _, kind := range kinds {
		f.serve(kind)
		Eventually(t, func() error {
			return Contains(f.dryRun(f.object(kind, `version: LATEST, eula: true`)), specpolicy.SpecsPolicy)
		})
		Eventually(t, func() error {
			return Contains(f.dryRun(f.object(kind, `whitelist: null, `+lobbyPod)), specpolicy.EditsPolicy)
		})
	}
	return f
}

// serve gives a federated kind the CRD that a running hub would.
func (f fixture) serve(kind string) {
	f.t.Helper()
	if !strings.HasPrefix(kind, "Federated") {
		return
	}
	f.ApplyYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.types.kubefed.io},
  spec: {group: types.kubefed.io, scope: Namespaced, names: {plural: %[1]ss, kind: %[2]s}, versions: [{name: v1beta1, served: true,
    storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind)
}

// manifest puts the fields of a server's spec into a kind.
func (f fixture) manifest(kind, fields string) string {
	version := "minecraft.skerry.dev/v1alpha1"
	spec := "{" + fields + "}"
	if !strings.HasSuffix(kind, "MinecraftServer") {
		spec = "{template: {spec: " + spec + "}}"
	}
	if strings.HasPrefix(kind, "Federated") {
		version = "types.kubefed.io/v1beta1"
		spec = "{template: {spec: " + spec + "}}"
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: a, namespace: %s}\nspec: %s\n", version, kind, f.ns, spec)
}

func (f fixture) object(kind, fields string) *unstructured.Unstructured {
	f.t.Helper()
	obj := &unstructured.Unstructured{}
	Must(f.t, yaml.Unmarshal([]byte(f.manifest(kind, fields)), obj))
	return obj
}

// dryRun returns the refusal, or nothing.
func (f fixture) dryRun(obj *unstructured.Unstructured) string {
	return textOf(f.Create(f.t.Context(), obj.DeepCopy(), client.DryRunAll))
}

func (f fixture) apply(obj *unstructured.Unstructured) string {
	return textOf(f.Apply(f.t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("user")))
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// expect takes an empty cause for a request that is admitted.
func (f fixture) expect(what, refusal, cause string) {
	f.t.Helper()
	if (refusal == "") != (cause == "") || !strings.Contains(refusal, cause) {
		f.t.Errorf("%s gives %q, and not %q", what, refusal, cause)
	}
}

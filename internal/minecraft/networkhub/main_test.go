package networkhub_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/networkhub"
	. "skerry.dev/skerry/test/labtest"
)

func TestMain(m *testing.M) { Main(m) }

const (
	proxySpec   = `{type: VELOCITY, backends: [{selector: {matchLabels: {network: main}}}]}`
	backendSpec = `{configurationMode: PAPER_VELOCITY}`
)

// fixture is a hub with two edges. The test plays federation and the edges' agents.
type fixture struct {
	*Cluster
	t            *testing.T
	ns           string
	north, south string
	reconciler   *networkhub.Reconciler
	hub          *Manager
}

func newFixture(t *testing.T) *fixture {
	t.Setenv("POD_IP", "127.0.0.1")
	c := OneCluster(t)
	f := &fixture{Cluster: c, t: t, ns: c.TestNamespace(), reconciler: &networkhub.Reconciler{}}
	c.ApplyYAML(`{apiVersion: fleet.skerry.dev/v1alpha1, kind: ConnectionHub, metadata: {name: connection-hub}, spec: {instanceName: hub}}`)
	f.north = f.addEdge("north", true)
	f.south = f.addEdge("south", true)
	watched := map[client.Object]cache.ByObject{&corev1.Pod{}: edgereport.OnlyRouterPods()}
	f.hub = c.RunWith(HubAccount, ctrl.Options{Cache: cache.Options{ByObject: watched}}, f.reconciler.SetupWithManager)
	return f
}

// addEdge makes one of this release, or else of the first.
func (f *fixture) addEdge(suffix string, isCurrent bool) string {
	name := f.ns + "-" + suffix
	instance := Named[fleetv1.PhysicalInstance](name)
	member := Named[fleetv1.FederationMember](name)
	lease := Named[coordinationv1.Lease](name + "/" + registration.LeaseName)
	report := edgereport.Report{Routers: []netip.Addr{netip.MustParseAddr("127.0.0.2")}, Streams: isCurrent}
	lease.Annotations = map[string]string{fleetv1.EdgeReportAnnotation: report.Encode()}
	for _, obj := range []client.Object{Named[corev1.Namespace](name), instance, member, lease} {
		Must(f.t, f.Create(f.t.Context(), obj))
	}
	f.t.Cleanup(func() { f.Remove(member) })
	status.Set(instance, skerrymeta.ConditionReady, status.True("Connected", ""))
	Must(f.t, f.Status().Update(f.t.Context(), instance))
	return name
}

// place writes a federated object's work. The manifest has the label network=main, and the fields in body.
func (f *fixture) place(cluster, kind, name, body string) *workv1.ManifestWork {
	f.t.Helper()
	version := minecraftv1.GroupVersion.String()
	if kind == "Secret" {
		version = "v1"
	}
	work := Named[workv1.ManifestWork](cluster + "/" + strings.ToLower(kind) + "." + name)
	f.ApplyYAML(`{apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork,
  metadata: {namespace: %s, name: %s, annotations: {%s: %s}},
  spec: {workload: {manifests: [{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, labels: {network: main}}, %s}]}}}`,
		cluster, work.Name, fleetv1.SourceAnnotation, fmt.Sprintf("Federated%s/%s/%s", kind, f.ns, name), version, kind, f.ns, name, body)
	return work
}

// report answers for a work as it is now, with one number from its copy's status.
func (f *fixture) report(work *workv1.ManifestWork, ready bool, field string, value int64) {
	f.t.Helper()
	Must(f.t, f.Read(work))
	meta.SetStatusCondition(&work.Status.Conditions, status.True("Applied", "").ToMeta(workv1.WorkApplied, work.Generation))
	health := status.Condition{OK: ready, Reason: "Reported"}
	meta.SetStatusCondition(&work.Status.Conditions, health.ToMeta(skerrymeta.ConditionReady, work.Generation))
	feedback := workv1.FeedbackValue{Name: field, Value: workv1.FieldValue{Type: workv1.Integer, Integer: &value}}
	work.Status.ResourceStatus.Manifests = []workv1.ManifestCondition{{
		Conditions:      work.Status.Conditions,
		StatusFeedbacks: workv1.StatusFeedbackResult{Values: []workv1.FeedbackValue{feedback}},
	}}
	Must(f.t, f.Status().Update(f.t.Context(), work))
}

func (f *fixture) backend(name string) *minecraftv1.SharedBackend {
	return Named[minecraftv1.SharedBackend](f.ns + "/" + name)
}

func (f *fixture) secretWork(cluster string) *workv1.ManifestWork {
	return Named[workv1.ManifestWork](cluster + "/minecraftforwarding." + f.ns)
}

func (f *fixture) backendsWork(cluster string) *workv1.ManifestWork {
	return Named[workv1.ManifestWork](cluster + "/sharedbackends." + f.ns)
}

func (f *fixture) awaitClusters(name string, clusters ...string) {
	f.t.Helper()
	backend := f.backend(name)
	f.Await(backend, func() error { return Equal(backend.Spec.Clusters, clusters) })
}

func (f *fixture) awaitDeleted(works ...*workv1.ManifestWork) {
	f.t.Helper()
	for _, work := range works {
		f.Await(work, func() error { return Equal(work.DeletionTimestamp.IsZero(), false) })
	}
}

// awaitRest waits until the hub's cache has a work as it is, and a pass then writes nothing.
func (f *fixture) awaitRest(work *workv1.ManifestWork) {
	f.t.Helper()
	Must(f.t, f.Read(work))
	Eventually(f.t, func() error {
		cached := &workv1.ManifestWork{}
		if err := f.hub.GetCache().Get(f.t.Context(), client.ObjectKeyFromObject(work), cached); err != nil {
			return err
		}
		return Equal(cached.ResourceVersion, work.ResourceVersion)
	})
	f.AwaitQuietPass(f.reconciler, Named[corev1.Namespace](f.ns), f.hub.Account)
}

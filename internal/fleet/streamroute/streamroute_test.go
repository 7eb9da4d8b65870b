package streamroute_test

import (
	"fmt"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/fleet/streamroute"
	. "skerry.dev/skerry/test/labtest"
)

func TestMain(m *testing.M) { Main(m) }

// fleet is a hub's records of a tunnel and its edges, written by the test.
type fleet struct {
	*Cluster
	t *testing.T
	// hub reads as the hub's process does.
	hub client.Reader
}

func (f fleet) setStatus(obj client.Object, format string, args ...any) {
	f.t.Helper()
	patch := fmt.Appendf(nil, `{"status": `+format+`}`, args...)
	Must(f.t, f.Status().Patch(f.t.Context(), obj, client.RawPatch(types.MergePatchType, patch)))
}

func (f fleet) putRouter(name, ip, ready string) {
	f.ApplyYAML(`{apiVersion: v1, kind: Pod,
  metadata: {namespace: skerry-system, name: %s, labels: {app.kubernetes.io/name: skerry, app.kubernetes.io/component: router}},
  spec: {schedulerName: none, serviceAccountName: skerry-router, containers: [{name: a, image: absent, securityContext: {
    allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]}}`, name)
	f.setStatus(Named[corev1.Pod]("skerry-system/"+name),
		`{"podIP": %q, "podIPs": [{"ip": %[1]q}], "conditions": [{"type": "Ready", "status": %q}]}`, ip, ready)
}

func (f fleet) putEdge(name string, connected bool, report string) {
	f.ApplyYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name)
	f.ApplyYAML(`{apiVersion: fleet.skerry.dev/v1alpha1, kind: PhysicalInstance, metadata: {name: %s}}`, name)
	f.setStatus(Named[fleetv1.PhysicalInstance](name), `{"observedGeneration": 1,
  "tunnel": {"cluster": %q, "connected": %t, "message": "no probe is answered", "subnets": ["10.1.0.0/16"]},
  "conditions": [{"type": "Ready", "status": "True", "reason": "Connected", "message": "",
    "observedGeneration": 1, "lastTransitionTime": "2020-01-01T00:00:00Z"}]}`, name, connected)
	f.ApplyYAML(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %s, name: %s, annotations: {%s: %q}}}`,
		name, registration.LeaseName, fleetv1.EdgeReportAnnotation, report)
}

func (f fleet) awaitBetween(from, to string, want ...string) {
	f.t.Helper()
	Eventually(f.t, func() error {
		routers, err := streamroute.Between(f.t.Context(), f.hub, from, to)
		if err != nil {
			return err
		}
		return Equal(routers, want)
	})
}

// awaitRefused wants a cluster refused as a source, as a target and for a command.
func (f fleet) awaitRefused(cluster, cause string) {
	f.t.Helper()
	for _, route := range []func() ([]string, error){
		func() ([]string, error) { return streamroute.Between(f.t.Context(), f.hub, cluster, "hub") },
		func() ([]string, error) { return streamroute.Between(f.t.Context(), f.hub, "hub", cluster) },
		func() ([]string, error) { return streamroute.FromOutside(f.t.Context(), f.hub, cluster) },
	} {
		Eventually(f.t, func() error {
			_, err := route()
			return Contains(fmt.Sprint(err), cluster, cause)
		})
	}
}

func TestTheWayToEachMember(t *testing.T) {
	f := fleet{Cluster: OneCluster(t), t: t}
	watched := map[client.Object]cache.ByObject{&corev1.Pod{}: edgereport.OnlyRouterPods()}
	f.hub = f.RunWith("skerry-system/skerry-hub", ctrl.Options{Cache: cache.Options{ByObject: watched}}).GetClient()
	f.ApplyYAML(`{apiVersion: fleet.skerry.dev/v1alpha1, kind: SubmarinerOperator, metadata: {name: %s}}`, fleetv1.SubmarinerOperatorName)
	f.setStatus(Named[fleetv1.SubmarinerOperator](fleetv1.SubmarinerOperatorName),
		`{"ranges": [{"own": "10.42.0.0/16", "public": "242.0.0.0/16"}]}`)
	f.putEdge("shop", true, `{"routers": ["10.1.0.1"], "streams": true}`)
	f.putEdge("home", true, `{"routers": ["10.1.0.2"], "streams": true}`)
	f.putRouter("starting", "10.42.0.7", "False")

	t.Log("the hub's router is needed only where there is no other way")
	f.awaitBetween("shop", "home", "10.1.0.2:9584")
	_, err := streamroute.Between(t.Context(), f.hub, "shop", "hub")
	Must(t, Contains(fmt.Sprint(err), "the hub's router, which is not ready"))

	f.putRouter("ready", "10.42.0.5", "True")
	f.awaitBetween("shop", "home", "10.1.0.2:9584", "242.0.0.5:9584")
	f.awaitBetween("shop", "hub", "242.0.0.5:9584")
	hub := Named[fleetv1.ConnectionHub](fleetv1.ConnectionHubName)
	f.Merge(hub, `{"spec": {"submarinerSpec": {"hubOnly": true}}}`)
	f.awaitBetween("shop", "home", "242.0.0.5:9584")
	f.awaitBetween("hub", "home", "10.1.0.2:9584", "10.42.0.5:9584")
	for _, cluster := range []string{"", "hub", "shop"} {
		routers, err := streamroute.FromOutside(t.Context(), f.hub, cluster)
		Must(t, err)
		Must(t, Equal(routers[0], "127.0.0.1:25565"))
	}

	t.Log("each refusal names the cluster and the cause")
	f.putEdge("cut", false, `{"routers": ["10.1.0.3"], "streams": true}`)
	f.awaitRefused("cut", "is down (no probe is answered)")
	f.putEdge("old", true, `{"routers": ["10.1.0.4"]}`)
	f.awaitRefused("old", "too old")
	f.putEdge("new", true, "")
	f.awaitRefused("new", "has not reported")
	f.awaitRefused("stranger", "has no member")
	f.ApplyYAML(`{apiVersion: fleet.skerry.dev/v1alpha1, kind: FederationMember, metadata: {name: plain},
  spec: {server: "https://127.0.0.1:1", credentialsSecretRef: {name: plain}}}`)
	f.awaitRefused("plain", "runs no agent")
	f.Merge(Named[coordinationv1.Lease]("home/"+registration.LeaseName),
		`{"metadata": {"annotations": {%q: "true"}}}`, fleetv1.TunnelDeclinedAnnotation)
	f.awaitRefused("home", "has declined")
	f.Merge(hub, `{"spec": {"submarinerSpec": {"hubOnly": false, "engine": "Helm"}}}`)
	f.awaitRefused("shop", "the engine Helm")
	f.Merge(hub, `{"spec": {"submarinerSpec": null}}`)
	f.awaitRefused("shop", "the hub has none")
}

package network_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/controllers/network"
	"skerry.dev/skerry/internal/kube/status"
	. "skerry.dev/skerry/test/labtest"
)

// webService returns a Service with one endpoint, and the ports that its Forwarding has.
func (e *edge) webService() (*corev1.Service, []apinetv1.ForwardedPort) {
	e.ApplyYAML(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
  metadata: {name: web, namespace: %s, labels: {kubernetes.io/service-name: web}},
  ports: [{name: a, port: 8080}], endpoints: [{addresses: [10.9.0.1]}]}`, e.ns)
	return e.service("web", "ports: [{name: a, port: 80}]"), []apinetv1.ForwardedPort{{
		Port:     apinetv1.Port{Protocol: "TCP", Port: 80},
		Backends: []apinetv1.Backend{{IP: "10.9.0.1", Port: 8080}},
	}}
}

func (e *edge) reportAsGateway(forwarding *apinetv1.Forwarding, reason string) {
	status.Set(forwarding, skerrymeta.ConditionReady, status.True(reason, "it is in the rules"))
	Must(e.t, e.Status().Update(e.t.Context(), forwarding))
}

func TestAServicesSourcesReachTheHubOrCloseIt(t *testing.T) {
	e := newFixture(t, "cidrs: [192.0.2.221]").startEdge()
	web, ports := e.webService()
	e.AwaitService(web, false, "waiting for the hub's gateway")
	await := func(limit int32, ranges ...string) *apinetv1.Forwarding {
		t.Helper()
		sources := apinetv1.Sources{SourceRanges: ranges, NewConnectionsPerMinute: limit}
		restricted := &apinetv1.RestrictedForwarding{Sources: sources, Ports: ports}
		return e.awaitForwarding(web, "-ipv4", apinetv1.ForwardingSpec{IP: "192.0.2.221", Restricted: restricted})
	}
	annotate := func(key, value string) { e.Merge(web, `{"metadata": {"annotations": {%q: %q}}}`, key, value) }

	annotate(corev1.AnnotationLoadBalancerSourceRangesKey, "2001:db8::/32, 198.51.100.0/24")
	await(0, "198.51.100.0/24", "2001:db8::/32")
	e.Merge(web, `{"spec": {"loadBalancerSourceRanges": [" 203.0.113.0/24 ", "203.0.113.7/32"]}}`)
	annotate(netv1.NewConnectionsAnnotation, "30")
	forwarding := await(30, "203.0.113.0/24")

	t.Log("only a gateway that knows the sources makes it ready")
	e.reportAsGateway(forwarding, apinetv1.ReasonForwarding)
	e.AwaitService(web, false, "SourceRanges", "update the hub")
	e.reportAsGateway(forwarding, apinetv1.ReasonRestricted)
	e.AwaitService(web, true)
	e.awaitQuiet(web)

	t.Log("what cannot be used closes the address, which stays the Service's")
	for _, limit := range []string{"many", "0", "10001"} {
		annotate(netv1.NewConnectionsAnnotation, limit)
		Must(t, Equal(e.AwaitService(web, false, "InvalidSources", `"`+limit+`"`), []string{"192.0.2.221"}))
		e.AwaitGone(forwarding)
	}
	annotate(netv1.NewConnectionsAnnotation, "5")
	await(5, "203.0.113.0/24")
	var tooMany []string
	for n := range apinetv1.MaxSourceRanges + 1 {
		tooMany = append(tooMany, fmt.Sprintf(`"10.%d.0.0/24"`, n))
	}
	e.Merge(web, `{"spec": {"loadBalancerSourceRanges": [%s]}}`, strings.Join(tooMany, ","))
	e.AwaitService(web, false, "InvalidSources", "129 ranges")
	e.AwaitGone(forwarding)
}

func TestVirtualIPsAndLoadBalancersHaveSources(t *testing.T) {
	f := newFixture(t, "cidrs: [192.0.2.222, 192.0.2.223]")
	e := f.startEdge()
	e.network("red", "")
	const listed = "sourceRanges: [198.51.100.0/24], newConnectionsPerMinute: 20"
	sources := apinetv1.Sources{SourceRanges: []string{"198.51.100.0/24"}, NewConnectionsPerMinute: 20}
	nic := e.nic("game", "red", "{value: 10.9.0.1}", "")
	vip := e.vip("game", "ip: 192.0.2.222, targetRef: {name: game}, "+listed)
	lb := PutNet[netv1.LoadBalancer](e.Cluster, e.ns+"/lb",
		"ips: [{value: 192.0.2.223}], networkRef: {name: red}, networkInterfaceSelector: {}, ports: [{port: 80}], %s", listed)
	e.AwaitReady(vip, false, "waiting for the hub's gateway")
	e.AwaitReady(lb, false, "waiting for the hub's gateway")
	whole := e.awaitForwarding(vip, "", apinetv1.ForwardingSpec{IP: "192.0.2.222", Target: "10.9.0.1"}.Restrict(sources))
	ports := []apinetv1.ForwardedPort{{Port: apinetv1.Port{Protocol: "TCP", Port: 80}, Backends: []apinetv1.Backend{{IP: "10.9.0.1"}}}}
	balanced := e.awaitForwarding(lb, "-ipv4", apinetv1.ForwardingSpec{IP: "192.0.2.223", Ports: ports}.Restrict(sources))
	e.Await(nic, func() error { return Equal(nic.Status.VirtualIPRestricted, true) })
	e.awaitQuiet(vip, lb, nic)

	Must(t, Contains(fmt.Sprint(e.Patch(t.Context(), lb, mergePatch(`{"spec": {"type": "Internal"}}`))), "only a Public"))
	for _, ranges := range []string{`[]`, `[""]`, `["office"]`} {
		err := e.Patch(t.Context(), vip, mergePatch(`{"spec": {"sourceRanges": `+ranges+`}}`))
		Must(t, Contains(fmt.Sprint(err), "spec.sourceRanges"))
	}
	for _, obj := range []status.Object{vip, lb} {
		e.Merge(obj, `{"spec": {"sourceRanges": ["198.51.100.0/24", "198.51.100.0/33"]}}`)
		e.AwaitReady(obj, false, "InvalidSources", "198.51.100.0/33")
	}
	e.AwaitGone(whole, balanced)

	e.Merge(vip, `{"spec": {"sourceRanges": null, "newConnectionsPerMinute": null}}`)
	e.awaitForwarding(vip, "", apinetv1.ForwardingSpec{IP: "192.0.2.222", Target: "10.9.0.1"})
	e.Await(nic, func() error { return Equal(nic.Status.VirtualIPRestricted, false) })
}

// olderHub drops the field that an earlier release's schema lacks, as its API server does before it validates.
type olderHub struct{ client.Client }

func pruned(obj client.Object) client.Object {
	forwarding, ok := obj.(*apinetv1.Forwarding)
	if !ok || forwarding.Spec.Restricted == nil {
		return obj
	}
	forwarding = forwarding.DeepCopy()
	forwarding.Spec.Restricted = nil
	return forwarding
}

func (h olderHub) Create(ctx context.Context, obj client.Object, options ...client.CreateOption) error {
	return h.Client.Create(ctx, pruned(obj), options...)
}

func (h olderHub) Update(ctx context.Context, obj client.Object, options ...client.UpdateOption) error {
	return h.Client.Update(ctx, pruned(obj), options...)
}

func TestAnOlderHubDoesNotKeepARestrictedAddressOpen(t *testing.T) {
	e := newFixture(t, "cidrs: [192.0.2.224]").newEdge()
	web, _ := e.webService()
	r := &network.ServiceReconciler{Client: e.Cluster, APINetClient: olderHub{e.onHub}, APINetNamespace: e.hubNamespace}
	reconcileUntil := func(parts ...string) {
		t.Helper()
		Eventually(t, func() error {
			// The condition has the error too.
			_, _ = r.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(web)})
			readErr := e.Read(web)
			return errors.Join(readErr, Condition(web.Status.Conditions, netv1.ServiceCondition, false, parts...))
		})
	}
	reconcileUntil("waiting for the hub's gateway")
	forwarding := Named[apinetv1.Forwarding](e.hubName(web, "-ipv4"))
	Must(t, e.Read(forwarding))

	e.Merge(web, `{"spec": {"loadBalancerSourceRanges": ["198.51.100.0/24"]}}`)
	for range 2 {
		reconcileUntil("SourceRanges", "update the hub")
		Must(t, e.Gone(forwarding))
	}
}

package network_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func forwardingTo(address apinetv1.IP, backend apinetv1.Backend) apinetv1.ForwardingSpec {
	port := apinetv1.ForwardedPort{Port: apinetv1.Port{Protocol: "TCP", Port: 80}, Backends: []apinetv1.Backend{backend}}
	return apinetv1.ForwardingSpec{IP: address, Ports: []apinetv1.ForwardedPort{port}}
}

func TestAServiceFallsBackOnTerminatingEndpoints(t *testing.T) {
	e := newFixture(t, "cidrs: [192.0.2.201]").startEdge()
	web := e.service("web", "ports: [{name: a, port: 80}]")
	e.AwaitService(web, false, "NoBackends")
	setEndpoints := func(firstIsReady, secondServes bool) {
		e.ApplyYAML(`
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: %s, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: a, port: 8080}]
endpoints:
- {addresses: [10.9.0.1], conditions: {ready: %t}}
- {addresses: [10.9.0.2], conditions: {ready: false, serving: %t, terminating: true}}`, e.ns, firstIsReady, secondServes)
	}
	setEndpoints(true, true)
	e.awaitForwarding(web, "-ipv4", forwardingTo("192.0.2.201", apinetv1.Backend{IP: "10.9.0.1", Port: 8080}))
	setEndpoints(false, true)
	e.awaitForwarding(web, "-ipv4", forwardingTo("192.0.2.201", apinetv1.Backend{IP: "10.9.0.2", Port: 8080}))
	setEndpoints(false, false)
	e.AwaitService(web, false, "NoBackends")
}

func TestAServingEndpointKeepsItsUDPFlowsAndGetsNoNewOnes(t *testing.T) {
	e := newFixture(t, "cidrs: [192.0.2.203]").startEdge()
	game := e.service("game", "ports: [{name: a, port: 80, protocol: UDP}]")
	e.AwaitService(game, false, "NoBackends")
	setEndpoints := func(first, second string) {
		e.ApplyYAML(`
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: game, namespace: %s, labels: {kubernetes.io/service-name: game}}
addressType: IPv4
ports: [{name: a, port: 8080, protocol: UDP}]
endpoints: [{addresses: [10.9.0.1], conditions: {%s}}, {addresses: [10.9.0.2], conditions: {%s}}]`, e.ns, first, second)
	}
	await := func(backends, draining []apinetv1.Backend) {
		t.Helper()
		port := apinetv1.ForwardedPort{Port: apinetv1.Port{Protocol: "UDP", Port: 80}, Backends: backends, Draining: draining}
		e.awaitForwarding(game, "-ipv4", apinetv1.ForwardingSpec{IP: "192.0.2.203", Ports: []apinetv1.ForwardedPort{port}})
	}
	first := []apinetv1.Backend{{IP: "10.9.0.1", Port: 8080}}
	second := []apinetv1.Backend{{IP: "10.9.0.2", Port: 8080}}
	setEndpoints("ready: true", "ready: false, serving: true, terminating: true")
	await(first, second)
	setEndpoints("ready: false, serving: true", "ready: false")
	await(nil, first)
	e.AwaitService(game, false, "NoBackends")
	e.awaitQuiet(game)
}

func TestALoadBalancerFallsBackOnTerminatingPods(t *testing.T) {
	e := newFixture(t, "cidrs: [192.0.2.202]").startEdge()
	e.network("red", "")
	report := func(name, address, ready string) {
		const form = `{"status": {"phase": "Running", "podIP": %q, "podIPs": [{"ip": %[1]q}], "conditions": [{"type": "Ready", "status": %q}]}}`
		Must(t, e.Status().Patch(t.Context(), Named[corev1.Pod](e.ns+"/"+name), mergePatch(fmt.Sprintf(form, address, ready))))
	}
	for _, name := range []string{"old", "new"} {
		// No kubelet has this node, so the test speaks for it.
		e.ApplyYAML(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s},
  spec: {nodeName: elsewhere, containers: [{name: a, image: a}]}}`, name, e.ns)
		PutNet[netv1.NetworkInterface](e.Cluster, e.ns+"/"+name+", labels: {app: a}", "networkRef: {name: red}, podRef: {name: %s}", name)
	}
	report("old", "10.9.0.1", "True")
	report("new", "10.9.0.2", "True")
	Must(t, e.Delete(t.Context(), Named[corev1.Pod](e.ns+"/old"), client.GracePeriodSeconds(600)))
	lb := PutNet[netv1.LoadBalancer](e.Cluster, e.ns+"/lb",
		"pool: %s, networkRef: {name: red}, networkInterfaceSelector: {matchLabels: {app: a}}, ports: [{port: 80}]", e.pool)
	e.Await(lb, func() error { return Equal(len(lb.Status.IPs), 1) })
	e.awaitForwarding(lb, "-ipv4", forwardingTo("192.0.2.202", apinetv1.Backend{IP: "10.9.0.2"}))

	report("new", "10.9.0.2", "False")
	e.awaitForwarding(lb, "-ipv4", forwardingTo("192.0.2.202", apinetv1.Backend{IP: "10.9.0.1"}))
	e.awaitQuiet(lb)
	report("old", "10.9.0.1", "False")
	e.AwaitReady(lb, false, "NoBackends")
	Must(t, e.Delete(t.Context(), Named[corev1.Pod](e.ns+"/old"), client.GracePeriodSeconds(0)))
	Must(t, e.Delete(t.Context(), Named[corev1.Pod](e.ns+"/new"), client.GracePeriodSeconds(0)))
}

package gateway

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"skerry.dev/skerry/internal/netutil/cidr"
)

func decodeItems(t *testing.T, list any, items ...string) {
	t.Helper()
	text := "{items: [" + strings.Join(items, ", ") + "]}"
	if err := yaml.UnmarshalStrict([]byte(text), list); err != nil {
		t.Fatal(err)
	}
}

func unreadySlice(namespace, service, address string) string {
	return fmt.Sprintf(`{metadata: {namespace: %s, labels: {kubernetes.io/service-name: %s}}, `+
		`ports: [{port: 80}], endpoints: [{addresses: [%s], conditions: {ready: false}}]}`, namespace, service, address)
}

// What must stay closed is in 10.0.9.0/24, or at fd00::9.
func TestWhatIsExposed(t *testing.T) {
	const (
		public   = "type: LoadBalancer, loadBalancerClass: skerry.dev/public"
		assigned = "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}"
	)
	var s exposureSources
	decodeItems(t, &s.openNamespaces, `{metadata: {name: open}}`)
	decodeItems(t, &s.pods,
		`{metadata: {namespace: open}, status: {podIPs: [{ip: 10.0.1.1}, {ip: "fd00::1"}]}}`,
		`{metadata: {namespace: open}, status: {phase: Succeeded, podIPs: [{ip: 10.0.9.1}]}}`,
		`{metadata: {namespace: a}, status: {podIPs: [{ip: 10.0.9.2}]}}`,
	)
	decodeItems(t, &s.exports,
		`{metadata: {namespace: a, name: headless}}`,
		`{metadata: {namespace: a, name: portless}}`,
		`{metadata: {namespace: a, name: plain}}`,
	)
	decodeItems(t, &s.services,
		`{metadata: {namespace: a, name: headless}, spec: {clusterIP: None, ports: [{port: 1}]}}`,
		`{metadata: {namespace: b, name: headless}, spec: {clusterIP: None, ports: [{port: 1}]}}`,
		`{metadata: {namespace: a, name: portless}, spec: {clusterIP: None}}`,
		`{metadata: {namespace: a, name: plain}, spec: {clusterIP: 10.1.0.1, ports: [{port: 1}]}}`,
		`{metadata: {namespace: a, name: public}, spec: {`+public+`}, `+assigned+`}`,
		`{metadata: {namespace: a, name: waiting}, spec: {`+public+`}}`,
		`{metadata: {namespace: a, name: limited}, spec: {`+public+`, loadBalancerSourceRanges: [192.0.2.0/24]}, `+assigned+`}`,
		`{metadata: {namespace: skerry-system, name: skerry-router}, spec: {ports: [{port: 1}]}}`,
	)
	decodeItems(t, &s.slices,
		unreadySlice("a", "headless", "10.0.2.1"),
		unreadySlice("a", "portless", "10.0.3.1"),
		unreadySlice("a", "public", "10.0.4.1"),
		unreadySlice("skerry-system", "skerry-router", "10.0.5.1"),
		unreadySlice("b", "headless", "10.0.9.3"),
		unreadySlice("a", "plain", "10.0.9.4"),
		unreadySlice("a", "waiting", "10.0.9.5"),
		unreadySlice("a", "limited", "10.0.9.6"),
	)
	decodeItems(t, &s.interfaces,
		`{metadata: {namespace: a}, spec: {networkRef: {name: one}}, `+
			`status: {state: Available, ips: [10.0.6.1, "fd00::9"], virtualIP: 192.0.2.2}}`,
		`{metadata: {namespace: a}, spec: {networkRef: {name: two}}, `+
			`status: {state: Available, ips: [10.0.7.1]}}`,
		`{metadata: {namespace: a}, spec: {networkRef: {name: three}}, `+
			`status: {state: Available, ips: [10.0.9.7], publicIPs: [192.0.2.3]}}`,
		`{metadata: {namespace: a}, spec: {networkRef: {name: four}}, `+
			`status: {state: Available, ips: [10.0.9.8], virtualIP: 192.0.2.5, virtualIPRestricted: true}}`,
	)
	decodeItems(t, &s.balancers,
		`{metadata: {namespace: a}, spec: {networkRef: {name: two}, networkInterfaceSelector: {}, `+
			`ports: [{protocol: UDP, port: 7, endPort: 9}]}, status: {ips: [192.0.2.4]}}`,
		`{metadata: {namespace: a}, spec: {type: Internal, networkRef: {name: three}, networkInterfaceSelector: {}, `+
			`ports: [{protocol: TCP, port: 7}]}, status: {ips: [10.1.0.2]}}`,
		`{metadata: {namespace: a}, spec: {networkRef: {name: four}, networkInterfaceSelector: {}, sourceRanges: [192.0.2.0/24], `+
			`ports: [{protocol: TCP, port: 7}]}, status: {ips: [192.0.2.6]}}`,
	)

	const wantPods = "10.0.1.1/32,10.0.3.1/32,10.0.6.1/32,fd00::1/128"
	wantPorts := map[bool]string{
		true:  "[{10.0.2.1 6 80 80} {10.0.4.1 6 80 80} {10.0.5.1 6 9584 9584} {10.0.7.1 17 7 9}]",
		false: "[{10.0.2.1 6 80 80} {10.0.4.1 6 80 80} {10.0.5.1 6 9584 9584} {10.0.5.1 6 9585 9585} {10.0.7.1 17 7 9}]",
	}
	for isHub, ports := range wantPorts {
		got := s.exposure(isHub)
		if cidr.Join(got.pods) != wantPods || fmt.Sprint(got.ports) != ports {
			t.Errorf("with isHub %t, got the pods %v and the ports %v", isHub, got.pods, got.ports)
		}
	}
}

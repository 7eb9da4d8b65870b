package streamroute

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestTheAddressesOfARouter(t *testing.T) {
	const (
		nodes = `[
{metadata: {name: a}, status: {addresses: [{type: InternalIP, address: 10.0.0.1}, {type: ExternalIP, address: 192.0.2.1}]}},
{metadata: {name: b}, status: {addresses: [{type: InternalIP, address: 10.0.0.2}, {type: ExternalIP, address: 192.0.2.2}]}},
{metadata: {name: c}, status: {addresses: [{type: InternalIP, address: 10.0.0.3}]}}]`
		balancer = `spec: {type: LoadBalancer, ports: [{port: 25565, nodePort: 30000}]}`
	)
	for name, test := range map[string]struct{ service, node, podIP, publicHost, want string }{
		"a cloud's load balancer": {
			service: balancer + `, status: {loadBalancer: {ingress: [{hostname: lb.test}, {ip: "2001:db8::1"}]}}`, node: "b",
			want: "lb.test:25565 [2001:db8::1]:25565 192.0.2.2:30000 10.0.0.2:30000",
		},
		"one machine behind a cloud's NAT": {
			service: balancer + `, status: {loadBalancer: {ingress: [{ip: 10.0.0.3}]}}`, node: "c", publicHost: "hub.test",
			want: "hub.test:25565 hub.test:30000 10.0.0.3:25565 10.0.0.3:30000",
		},
		"a node port": {
			service: `spec: {type: NodePort, ports: [{port: 25565, nodePort: 30000}]}`, node: "a", publicHost: "192.0.2.1",
			want: "192.0.2.1:30000 10.0.0.1:30000",
		},
		"a cluster IP": {service: `spec: {type: ClusterIP, ports: [{port: 25565}]}`, node: "a", publicHost: "hub.test"},
		"given addresses": {
			service: `metadata: {annotations: {skerry.dev/router-addresses: "play.test, 127.0.0.1:1,,[fd00::1]"}}`,
			want:    "play.test:25565 127.0.0.1:1 [fd00::1]:25565",
		},
		"process nodes": {service: balancer, node: "a", podIP: "127.9.0.1", publicHost: "127.0.0.1", want: "127.9.0.1:25565"},
	} {
		e := entrance{publicHost: test.publicHost}
		decode := func(text string, into any) {
			if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
				t.Fatal(err)
			}
		}
		decode("{"+test.service+"}", &e.service)
		decode(nodes, &e.nodes)
		decode(`[{spec: {nodeName: "`+test.node+`"}, status: {podIPs: [{ip: "`+test.podIP+`"}]}}]`, &e.routers)
		if got := strings.Join(e.addresses(), " "); got != test.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

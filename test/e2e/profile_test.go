//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"testing"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

var profile = flag.String("profile", "", "the lab's profile for the stories on real nodes: k3s, ipam or cloud")

// onRealNodes adds the flags for real nodes of the chosen profile.
// Most stories name each cluster's own ranges, so those are equal only if flags asks for it.
func onRealNodes(flags ...string) []string {
	return append([]string{"--nodes", "real", "--profile=" + *profile, "--same-cidrs=false"}, flags...)
}

// declarePodRanges does for a dual-stack lab what "skerry-lab up" does unless it is bare.
func declarePodRanges(p platform) {
	if *profile != "ipam" {
		return
	}
	ranges := func(number int) string { return fmt.Sprintf("10.%[1]d.0.0/16,fd00:10:%[1]d::/56", number) }
	p.hub.Merge(Named[fleetv1.ConnectionHub]("connection-hub"), `{"spec": {"submarinerSpec": {"clusterCIDR": %q}}}`, ranges(100))
	for i, edge := range p.edges() {
		p.hub.Merge(Named[fleetv1.PhysicalInstance](edge.Name), `{"spec": {"clusterCIDR": %q}}`, ranges(101+i))
	}
}

// hasFirewall is true if the profile's nodes close every port that no docs ask for.
func hasFirewall() bool { return *profile == "k3s" || *profile == "ipam" }

// openPorts opens ports, such as 4500/udp, in the firewall that the profile gives a node.
func openPorts(t *testing.T, lab *Lab, node string, ports ...string) {
	for _, port := range ports {
		switch *profile {
		case "k3s":
			lab.Run(t, "exec", "--on", node, "--in-node", "ufw", "allow", port)
		case "ipam":
			lab.Run(t, "exec", "--on", node, "--in-node", "firewall-cmd", "--zone=public", "--add-port="+port)
		}
	}
}

// TestSlowTheTunnelAlone is for trying a profile without the whole suite.
func TestSlowTheTunnelAlone(t *testing.T) {
	lab := Start(t, onRealNodes("--no-example", "--dual-stack", "--node-count", "edge-1=2")...)
	theTunnel(t, platformOf(t, lab))
}

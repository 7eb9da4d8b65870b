package realnode

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// port is a port of a firewall's rule.
type port struct {
	number   string
	protocol string
}

func (p port) String() string { return p.number + "/" + p.protocol }

// nodePorts are those that a cluster's nodes open to each other.
var nodePorts = []port{
	{"10250", "tcp"}, // The kubelet.
	{"8472", "udp"},  // Flannel.
	{"4800", "udp"},  // Skerry's overlay.
	{"9553", "udp"},  // Skerry's DNS.
	{"9553", "tcp"},
	{"9582", "tcp"}, // The gateway's metrics.
	{"9583", "tcp"}, // The gateway's health.
}

// publicPorts are those that k3s's and Skerry's docs open to everyone.
func (n Node) publicPorts() []port {
	var ports []port
	if n.Index == 0 {
		ports = append(ports, port{strconv.Itoa(int(n.Site.APIPort)), "tcp"})
	}
	if n.Site.isHub() {
		ports = append(ports, port{"4500", "udp"}, port{"25565", "tcp"})
	}
	return ports
}

// trustedRanges may reach every port of a node, as k3s's docs have it.
func (s Site) trustedRanges() []netip.Prefix { return slices.Concat(s.PodRanges(), s.ServiceRanges()) }

func (n Node) otherNodesAddresses() []netip.Addr {
	var addresses []netip.Addr
	for _, other := range n.Site.Nodes() {
		if other != n {
			addresses = append(addresses, other.Addresses()...)
		}
	}
	return addresses
}

// startFirewall returns once the profile's firewall, if it has one, is in force.
func (n Node) startFirewall(ctx context.Context, node daemons) error {
	if !n.Site.Profile.hasFirewall() {
		return nil
	}
	if err := mountFirewalls(); err != nil {
		return err
	}
	if n.Site.Profile == K3s {
		return n.enableUFW(ctx)
	}
	return n.startFirewalld(ctx, node)
}

// mountFirewalls installs ufw and firewalld for this node alone. What they write lasts until the node stops.
func mountFirewalls() error {
	packages := firewallPackages()
	for _, folder := range []string{"/usr", "/etc"} {
		changes := filepath.Join("/run/overlays", folder, "changes")
		work := filepath.Join("/run/overlays", folder, "work")
		for _, dir := range []string{changes, work} {
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
		}
		options := fmt.Sprintf("lowerdir=%s:%s,upperdir=%s,workdir=%s", filepath.Join(packages, folder), folder, changes, work)
		if err := mount("overlay", folder, "overlay", 0, options); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) enableUFW(ctx context.Context) error {
	s := &script{ctx: ctx}
	for _, open := range n.publicPorts() {
		s.run("", "ufw", "allow", open.String())
	}
	for _, trusted := range n.Site.trustedRanges() {
		s.run("", "ufw", "allow", "from", trusted.String(), "to", "any")
	}
	// One rule takes all of a protocol's ports, as each call of ufw is slow.
	numbers := map[string][]string{}
	for _, open := range nodePorts {
		numbers[open.protocol] = append(numbers[open.protocol], open.number)
	}
	for _, address := range n.otherNodesAddresses() {
		for _, protocol := range []string{"tcp", "udp"} {
			s.run("", "ufw", "allow", "proto", protocol, "from", address.String(), "to", "any", "port", strings.Join(numbers[protocol], ","))
		}
	}
	s.run("", "ufw", "--force", "enable")
	return s.err
}

const (
	busConfigFile = "/run/dbus/bus.conf"
	busSocket     = "/run/dbus/system_bus_socket"
	// busConfig is that of a system bus for root alone, which firewalld does not start without.
	busConfig = `<busconfig>
  <type>system</type>
  <listen>unix:path=` + busSocket + `</listen>
  <policy user="root"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>
`
)

func (n Node) startFirewalld(ctx context.Context, node daemons) error {
	if err := n.configureFirewalld(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(busConfigFile), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(busConfigFile, []byte(busConfig), 0o600); err != nil {
		return err
	}
	if err := node.start("dbus", "dbus-daemon", "--nofork", "--config-file="+busConfigFile); err != nil {
		return err
	}
	if err := waitForFile(ctx, busSocket); err != nil {
		return err
	}
	if err := node.start("firewalld", "firewalld", "--nofork", "--nopid", "--log-target=console"); err != nil {
		return err
	}
	// As it starts, firewalld removes the rules of iptables.
	err := wait.PollUntilContextCancel(ctx, time.Second, false, func(ctx context.Context) (bool, error) {
		return run(ctx, "", "firewall-cmd", "--state") == nil, nil
	})
	if err != nil {
		return context.Cause(ctx)
	}
	return nil
}

func (n Node) configureFirewalld(ctx context.Context) error {
	trust := []string{"firewall-offline-cmd", "--zone=trusted"}
	for _, trusted := range n.Site.trustedRanges() {
		trust = append(trust, "--add-source="+trusted.String())
	}
	trustTunnel := []string{"firewall-offline-cmd", "--zone=trusted", "--add-interface=tunl-skerry", "--add-interface=skerry-vxlan"}
	allow := []string{"firewall-offline-cmd", "--zone=public"}
	for _, open := range n.publicPorts() {
		allow = append(allow, "--add-port="+open.String())
	}
	allowNodes := []string{"firewall-offline-cmd", "--zone=public"}
	for _, address := range n.otherNodesAddresses() {
		family := "ipv6"
		if address.Is4() {
			family = "ipv4"
		}
		for _, open := range nodePorts {
			const rule = "--add-rich-rule=rule family=%s source address=%s port port=%s protocol=%s accept"
			allowNodes = append(allowNodes, fmt.Sprintf(rule, family, address, open.number, open.protocol))
		}
	}
	s := &script{ctx: ctx}
	// Answers from another node's pods come by Skerry's overlay, and the route back to them is the plugin's.
	s.run("", "sed", "-i", "s/^IPv6_rpfilter=.*/IPv6_rpfilter=no/", "/etc/firewalld/firewalld.conf")
	// A call takes one kind of option, and fails with none.
	for _, command := range [][]string{trust, trustTunnel, allow, allowNodes} {
		if len(command) > 2 {
			s.run("", command...)
		}
	}
	return s.err
}

package realnode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/vishvananda/netns"
)

// backbone is the namespace with the bridge that is the public network.
const backbone = "the.internet"

// natRules make a home router: connections go out with a random port, and none come in.
const natRules = `table inet nat {
	chain postrouting { type nat hook postrouting priority srcnat; oifname "wan" masquerade fully-random; }
	chain forward { type filter hook forward priority filter; iifname "wan" ct state != { established, related } drop; }
	chain input { type filter hook input priority filter; iifname "wan" meta l4proto { tcp, udp } ct state new drop; }
}`

// script runs commands until one fails.
type script struct {
	ctx context.Context //nolint:containedctx // A script lives for one call.
	err error
}

func run(ctx context.Context, stdin string, command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, strings.Join(strings.Fields(string(output)), " "))
	}
	return nil
}

func (s *script) do(stdin string, command ...string) {
	if s.err == nil {
		s.err = run(s.ctx, stdin, command...)
	}
}

func (s *script) ip(host, format string, args ...any) {
	s.do("", append([]string{"ip", "-n", host}, strings.Fields(fmt.Sprintf(format, args...))...)...)
}

func (s *script) nft(host, rules string) { s.do(rules, "ip", "netns", "exec", host, "nft", "-f", "-") }

// host makes a namespace. On one that only bridges or does NAT, bridged frames must not pass the firewall.
func (s *script) host(name string, dualStack, isNode bool) {
	s.do("", "ip", "netns", "add", name)
	s.ip(name, "link set lo up")
	settings := []string{"net.ipv4.ip_forward=1", "net.ipv6.conf.default.accept_dad=0"}
	if dualStack {
		settings = append(settings, "net.ipv6.conf.all.forwarding=1")
	}
	filter := "0"
	if isNode {
		filter = "1"
	}
	settings = append(settings, "net.bridge.bridge-nf-call-iptables="+filter, "net.bridge.bridge-nf-call-ip6tables="+filter)
	s.do("", append([]string{"ip", "netns", "exec", name, "sysctl", "-qew"}, settings...)...)
}

func (s *script) bridge(host string) {
	s.ip(host, "link add br0 type bridge")
	s.ip(host, "link set br0 up")
}

func (s *script) address(host, device string, addresses []netip.Prefix) {
	for _, address := range addresses {
		s.ip(host, "address add %s dev %s", address, device)
	}
}

// plug connects a host's device to a port of the bridge in another namespace.
func (s *script) plug(host, device, bridgeHost, port string, addresses []netip.Prefix) {
	s.ip(bridgeHost, "link add %s type veth peer name %s netns %s", port, device, host)
	s.ip(bridgeHost, "link set %s master br0 up", port)
	s.ip(host, "link set %s up", device)
	s.address(host, device, addresses)
}

// BuildNetwork makes every host of the lab. The calling process must have a mount namespace of its own:
// the hosts last as long as that does.
func BuildNetwork(ctx context.Context, sites []Site) error {
	if err := syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mounting a private /run: %w", err)
	}
	s, dualStack := &script{ctx: ctx}, sites[0].DualStack
	s.host(backbone, dualStack, false)
	s.bridge(backbone)
	s.host(Client, dualStack, false)
	s.plug(Client, "eth0", backbone, "client", public(2, dualStack))
	for _, site := range sites {
		if site.Index > 0 {
			s.nat(site)
		}
		for _, node := range site.Nodes() {
			s.host(node.Name(), dualStack, true)
			s.attach(site, node.Name(), node.Index, node.interfaceAddresses())
			s.routePods(node)
		}
	}
	return s.err
}

func (s *script) nat(site Site) {
	s.host(site.natHost(), site.DualStack, false)
	s.plug(site.natHost(), "wan", backbone, uplink(site, 0), public(100+site.Index, site.DualStack))
	s.bridge(site.natHost())
	s.address(site.natHost(), "br0", site.local(1))
	s.nft(site.natHost(), natRules)
	s.host(site.lanHost(), site.DualStack, false)
	s.attach(site, site.lanHost(), MaxNodes, site.local(2))
}

func uplink(site Site, port int) string { return fmt.Sprintf("site%dport%d", site.Index, port) }

func (s *script) attach(site Site, host string, port int, addresses []netip.Prefix) {
	if site.Index == 0 {
		s.plug(host, "eth0", backbone, uplink(site, port), addresses)
		// With no default route, a packet for a Service would be dropped before kube-proxy's rules see it.
		for _, services := range site.ServiceRanges() {
			s.ip(host, "route add %s dev eth0", services)
		}
		return
	}
	s.plug(host, "eth0", site.natHost(), uplink(site, port), addresses)
	for _, gateway := range site.local(1) {
		s.ip(host, "route add default via %s", gateway.Addr())
	}
}

// routePods does a network plugin's job: routes to the other nodes' pods, and NAT for what leaves the cluster.
func (s *script) routePods(node Node) {
	var masquerade string
	for family, cluster := range node.Site.PodRanges() {
		for _, other := range node.Site.Nodes() {
			if other != node {
				s.ip(node.Name(), "route add %s via %s", other.podRanges()[family], other.Addresses()[family])
			}
		}
		masquerade += fmt.Sprintf(`oifname "eth0" %[1]s saddr %[2]s %[1]s daddr != %[2]s masquerade; `, []string{"ip", "ip6"}[family], cluster)
	}
	s.nft(node.Name(), "table inet lab { chain postrouting { type nat hook postrouting priority srcnat + 1; "+masquerade+"}; }")
}

// Network is a built network, as seen from outside the process that holds it.
type Network struct{ HolderPID int }

func (n Network) path(host string) string {
	return fmt.Sprintf("/proc/%d/root/run/netns/%s", n.HolderPID, host)
}

// Command returns the command line that runs command on a host.
func (n Network) Command(host string, command ...string) []string {
	return append([]string{"nsenter", "--net=" + n.path(host), "--"}, command...)
}

// SetLink connects a site to the public network, or cuts it off. A cut drops packets and tells nobody.
func (n Network) SetLink(ctx context.Context, site Site, connected bool) error {
	command := []string{"ip", "link", "set", uplink(site, 0), "nomaster"}
	if connected {
		command = append(command[:4], "master", "br0")
	}
	return run(ctx, "", n.Command(backbone, command...)...)
}

// Dial opens a TCP connection from a host.
func (n Network) Dial(ctx context.Context, host string, address netip.AddrPort) (conn net.Conn, err error) {
	there, err := netns.GetFromPath(n.path(host))
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread is never unlocked, so it ends with this goroutine and runs nothing else in the namespace.
		runtime.LockOSThread()
		if err = netns.Set(there); err == nil {
			conn, err = (&net.Dialer{}).DialContext(ctx, "tcp", address.String())
		}
	}()
	<-done
	return conn, errors.Join(err, there.Close())
}

package labtest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Net is a network namespace that a test has made, by its path.
type Net string

// Host returns one of the hosts of a lab with real nodes.
func (l *Lab) Host(t testing.TB, name string) Net {
	holder, err := os.ReadFile(filepath.Join(l.Dir, "lab.network", "supervisor.pid"))
	Must(t, err)
	return Net(fmt.Sprintf("/proc/%s/root/run/netns/%s", strings.Fields(string(holder))[0], name))
}

// Do runs open inside the namespace. The sockets and processes that it makes stay there.
func (n Net) Do(open func() error) error {
	// The thread has to come back: if it ended, so would the programs that it has started.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	there, err := os.Open(string(n))
	here, hereErr := os.Open("/proc/thread-self/ns/net")
	defer there.Close()
	defer here.Close()
	if err := errors.Join(err, hereErr); err != nil {
		return err
	}
	if err := unix.Setns(int(there.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	defer func() { utilruntime.Must(unix.Setns(int(here.Fd()), unix.CLONE_NEWNET)) }()
	return open()
}

// Run runs a shell script, which must succeed, and returns its output.
func (n Net) Run(t testing.TB, script string, args ...any) string {
	t.Helper()
	output, err := exec.CommandContext(context.WithoutCancel(t.Context()), "nsenter", "--net="+string(n), "sh", "-ec", fmt.Sprintf(script, args...)).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// answerTime is how long silence lasts before it counts as no answer.
const answerTime = 2 * time.Second

// Dial connects from the namespace.
func (n Net) Dial(network string, to netip.AddrPort) (conn net.Conn, err error) {
	err = n.Do(func() (err error) {
		conn, err = (&net.Dialer{Timeout: answerTime}).DialContext(context.Background(), network, to.String())
		return err
	})
	return conn, err
}

// EchoPort is where Echo listens.
const EchoPort = 8080

// Echo answers each line, over TCP and UDP, with a name, the sender's address and the line.
func (n Net) Echo(t testing.TB, name string) {
	var stream net.Listener
	var packets net.PacketConn
	Must(t, n.Do(func() (err error) {
		var config net.ListenConfig
		if stream, err = config.Listen(t.Context(), "tcp", fmt.Sprint(":", EchoPort)); err == nil {
			packets, err = config.ListenPacket(t.Context(), "udp", fmt.Sprint(":", EchoPort))
		}
		return err
	}))
	t.Cleanup(func() { Must(t, errors.Join(stream.Close(), packets.Close())) })
	answer := func(from net.Addr, line []byte) []byte {
		return fmt.Appendf(nil, "%s %s %s", name, netip.MustParseAddrPort(from.String()).Addr().Unmap(), line)
	}
	go func() {
		buffer := make([]byte, 1<<16)
		for size, from, err := packets.ReadFrom(buffer); err == nil; size, from, err = packets.ReadFrom(buffer) {
			_, _ = packets.WriteTo(answer(from, buffer[:size]), from) // The asker notices.
		}
	}()
	go func() {
		for conn, err := stream.Accept(); err == nil; conn, err = stream.Accept() {
			go func() {
				defer conn.Close()
				lines := bufio.NewReader(conn)
				for line, err := lines.ReadBytes('\n'); err == nil; line, err = lines.ReadBytes('\n') {
					_, _ = conn.Write(answer(conn.RemoteAddr(), line)) // The next read fails too.
				}
			}()
		}
	}()
}

// Reply is what an Echo said.
type Reply struct{ Name, Saw string }

// Talk sends a text to an Echo, and checks that it comes back whole.
func Talk(conn net.Conn, text string, wait time.Duration) (Reply, error) {
	_, err := fmt.Fprintln(conn, text)
	if err := errors.Join(err, conn.SetReadDeadline(time.Now().Add(wait))); err != nil {
		return Reply{}, err
	}
	line, err := bufio.NewReaderSize(conn, 1<<16).ReadString('\n')
	if words := strings.Fields(line); len(words) == 3 && words[2] == text {
		return Reply{Name: words[0], Saw: words[1]}, err
	}
	return Reply{}, cmp.Or(err, fmt.Errorf("the answer was %.80q", line))
}

// Ask is Talk on a new connection.
func (n Net) Ask(network string, to netip.Addr, text string) (Reply, error) {
	conn, err := n.Dial(network, netip.AddrPortFrom(to, EchoPort))
	if err != nil {
		return Reply{}, err
	}
	defer conn.Close()
	return Talk(conn, text, answerTime)
}

// Pod is a pod on a real node, whose sockets the test holds.
type Pod struct {
	Net
	*corev1.Pod
	Cluster  *Cluster
	resolver netip.AddrPort
}

// StartEcho runs an Echo in a new pod on a node. The pod has the label pod=NAME, and a name under the Service "pods".
func (c *Cluster) StartEcho(namespace, name, node string) *Pod {
	c.t.Helper()
	mark := fmt.Sprintf("0.%d", rand.Int64())
	c.ApplyYAML(`
apiVersion: v1
kind: Pod
metadata: {name: %s, namespace: %s, labels: {pod: %[1]s, app: echo}}
spec:
  nodeName: %[3]s
  hostname: %[1]s
  subdomain: pods
  terminationGracePeriodSeconds: 0
  containers: [{name: a, image: "localhost/busybox:lab", command: [busybox, sleep, 1d, %[4]q]}]`, name, namespace, node, mark)
	pod, resolver := &Pod{Pod: Named[corev1.Pod](namespace + "/" + name), Cluster: c}, Named[corev1.Service]("kube-system/kube-dns")
	c.Await(pod.Pod, func() error { return Equal(pod.Status.Phase, corev1.PodRunning) })
	pid := findProcess(c.t, func(_ int, command []string) bool { return slices.Contains(command, mark) })
	Must(c.t, c.Read(resolver))
	pod.Net, pod.resolver = Net(fmt.Sprintf("/proc/%d/ns/net", pid)), netip.AddrPortFrom(netip.MustParseAddr(resolver.Spec.ClusterIP), 53)
	pod.Echo(c.t, name)
	return pod
}

// findProcess waits for a process that passes a test.
func findProcess(t testing.TB, fits func(pid int, command []string) bool) (pid int) {
	t.Helper()
	Eventually(t, func() error {
		processes, err := procfs.AllProcs()
		for _, process := range processes {
			if command, err := process.CmdLine(); err == nil && fits(process.PID, command) {
				pid = process.PID
				return nil
			}
		}
		return cmp.Or(err, errors.New("the process is not running"))
	})
	return pid
}

// GatewayProcess returns the gateway that runs on one of this lab's nodes.
func (c *Cluster) GatewayProcess(node string) int {
	c.t.Helper()
	want, err := os.Stat(string(c.realLab.Host(c.t, node)))
	Must(c.t, err)
	return findProcess(c.t, func(pid int, command []string) bool {
		got, err := os.Stat(fmt.Sprintf("/proc/%d/ns/net", pid))
		return err == nil && os.SameFile(got, want) && len(command) > 1 && command[1] == "gateway"
	})
}

// Address is the pod's own, of one family.
func (p *Pod) Address(is4 bool) netip.Addr {
	for _, ip := range p.Status.PodIPs {
		if address := netip.MustParseAddr(ip.IP); address.Is4() == is4 {
			return address
		}
	}
	return netip.Addr{}
}

// Resolve asks the cluster's DNS for a name's addresses of one family, in order.
func (p *Pod) Resolve(name string, is4 bool) (addresses []netip.Addr, err error) {
	resolver := &net.Resolver{PreferGo: true, Dial: func(_ context.Context, network, _ string) (net.Conn, error) { return p.Dial(network, p.resolver) }}
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	addresses, err = resolver.LookupNetIP(ctx, map[bool]string{true: "ip4", false: "ip6"}[is4], name+".")
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses, err
}

// MoveEdge gives an edge's home router another outside address, as a provider does overnight.
func (l *Lab) MoveEdge(t testing.TB, edge string, host int) {
	l.Host(t, edge+".nat").Run(t, "ip -4 address flush dev wan; ip address add 203.0.113.%d/24 dev wan; conntrack -F 2>&1", host)
}

// ActiveGateway waits until a cluster has an active gateway on the given node, or on any if that is empty.
func (c *Cluster) ActiveGateway(node string) string {
	c.t.Helper()
	lease := Named[coordinationv1.Lease]("submariner-operator/submariner-gateway-lock")
	c.Await(lease, func() error { return Equal(*lease.Spec.HolderIdentity, cmp.Or(node, *lease.Spec.HolderIdentity)) })
	return *lease.Spec.HolderIdentity
}

// PreferGateway makes a node the active gateway, and then lets any other follow it.
func (c *Cluster) PreferGateway(node string) {
	c.t.Helper()
	c.Merge(Named[corev1.Node](node), `{"metadata": {"labels": {"submariner.io/gateway": "true"}}}`)
	c.ActiveGateway(node)
	c.Merge(Named[corev1.Node](node), `{"metadata": {"labels": {"submariner.io/gateway": null}}}`)
}

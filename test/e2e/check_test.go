//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"skerry.dev/skerry/internal/app/check"
	. "skerry.dev/skerry/test/labtest"
)

// checkFrom runs "skerry check" in a network namespace.
func checkFrom(node Net, args ...string) (Results, error) {
	var stdout, stderr bytes.Buffer
	cmd := Command("skerry", append([]string{"check", "-o", "json"}, args...)...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	exitErr := node.Do(cmd.Run)
	return DecodeResults(stdout.String(), stderr.String(), exitErr)
}

func checkThisNode(t *testing.T, node Net, args ...string) Results {
	t.Helper()
	results, err := checkFrom(node, append(args, "--this-node")...)
	Must(t, err)
	return results
}

var quotedCommand = regexp.MustCompile(`run "([^"]+)"`)

// firewallCures returns the commands that the results give, one a line.
func firewallCures(results Results) string {
	var script strings.Builder
	for _, result := range results {
		if result.Check == check.Firewall && result.Status == check.Warning {
			fmt.Fprintln(&script, quotedCommand.FindStringSubmatch(result.Cure)[1])
		}
	}
	return script.String()
}

func TestCheckNamesAFirewallThatRefusesTheTunnelAndItsCureWorks(t *testing.T) {
	t.Parallel()
	const bothFamilies = "for family in ip ip6; do %s; done"
	firewalls := []struct{ name, rules, named string }{
		{"legacy policy", "${family}tables-legacy -A FORWARD -p sctp -j ACCEPT; ${family}tables-legacy -P FORWARD DROP", "ip6tables-legacy"},
		{"legacy reject", "${family}tables-legacy -A FORWARD -m comment --comment last -j REJECT", "FORWARD of iptables-legacy"},
		{"iptables reject", "${family}tables -A FORWARD -p sctp -j ACCEPT; ${family}tables -A FORWARD -j REJECT", "rule 2 of the chain FORWARD"},
		{
			"reject in a chain of its own, as in ufw",
			"${family}tables -P FORWARD DROP; ${family}tables -N last; ${family}tables -A last -j REJECT; ${family}tables -A FORWARD -j last",
			"the chain last",
		},
		{
			"nftables drop",
			`nft "table $family own { chain crossing { type filter hook forward priority 10; counter drop; }; }"`,
			"the chain crossing in the table ip6 own",
		},
	}
	for _, firewall := range firewalls {
		t.Run(firewall.name, func(t *testing.T) {
			n := newBareNode(t)
			n.plan.OpenPods = n.plan.Pods
			n.Run(t, bothFamilies, firewall.rules)
			n.apply(t)
			Must(t, unanswered(n.far, barePod...))
			results := checkThisNode(t, n.Net)
			Must(t, results.Has(check.Firewall, check.Warning, firewall.named))

			n.Run(t, "%s", firewallCures(results))
			Must(t, checkThisNode(t, n.Net).Has(check.Firewall, check.OK))
			Must(t, answeredBy("pod", n.far, barePod...))
			Must(t, unanswered(n.lan, barePod...))
		})
	}
}

func TestCheckOfANodeChangesNothingAndNamesAForeignMark(t *testing.T) {
	t.Parallel()
	node, _ := newNetworkNamespace(t)
	// The gateway opens a policy itself, and ufw's drop is only for what is not local.
	node.Run(t, `iptables -P INPUT DROP; iptables -P FORWARD DROP; iptables -N not-local; iptables -A INPUT -j not-local
iptables -A not-local -m addrtype --dst-type LOCAL -j RETURN; iptables -A not-local -j DROP
ip rule add priority 1024 fwmark 0x80/0x80 lookup main`)
	const state = "nft --stateless list ruleset 2>&1; ip rule; cat /proc/net/ip_tables_names /proc/net/ip6_tables_names"
	before := node.Run(t, state)
	results := checkThisNode(t, node)
	Must(t, errors.Join(results.Has(check.Firewall, check.OK), results.Has(check.Marks, check.OK)))
	Must(t, Equal(node.Run(t, state), before))

	node.Run(t, "ip rule add priority 1025 fwmark 0x10/0x10 lookup main")
	Must(t, checkThisNode(t, node).Has(check.Marks, check.Warning, "routing rule 1025", "packetMark"))
	Must(t, checkThisNode(t, node, "--packet-mark", "4096").Has(check.Marks, check.OK))

	t.Log("without the right to read the firewall, it is unchecked")
	output := node.Run(t, "setpriv --bounding-set -net_admin %s check --this-node --packet-mark 4096", Root("bin", "skerry"))
	Must(t, Contains(output, "Unchecked Firewall", "as root"))
}

// firewalldScript runs the real firewalld with mounts and processes of its own. It then runs each line of its input.
const firewalldScript = `
mount -t tmpfs tmpfs /run
mkdir /run/dbus /run/changes /run/work
mount -t overlay overlay -o lowerdir=$0/usr:/usr /usr
mount -t overlay overlay -o lowerdir=$0/etc:/etc,upperdir=/run/changes,workdir=/run/work /etc
echo '<busconfig><type>system</type><listen>unix:path=/run/dbus/system_bus_socket</listen>
<policy user="root"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>' >/run/bus.conf
dbus-daemon --fork --config-file=/run/bus.conf
firewalld --nofork --nopid --log-target=console &
while read -r line; do until $line; do sleep 1; done; done`

func TestCheckNamesFirewalldAndItsCureWorks(t *testing.T) {
	n := newBareNode(t)
	n.plan.OpenPods = n.plan.Pods
	packages := Root("bin", "tools", "profiles", "firewalls")
	firewalld := exec.CommandContext(t.Context(), "unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", firewalldScript, packages)
	firewalld.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	firewalld.Stderr = os.Stderr
	commands, err := firewalld.StdinPipe()
	Must(t, err)
	Must(t, n.Do(firewalld.Start))
	t.Cleanup(func() { _ = firewalld.Wait() }) // It is killed.

	var results Results
	Eventually(t, func() error {
		results = checkThisNode(t, n.Net)
		return results.Has(check.Firewall, check.Warning, "firewalld", "tunl-skerry", "skerry-vxlan")
	})
	n.apply(t)
	Must(t, Contains(fmt.Sprint(n.host.Trouble()), "firewalld"))
	Must(t, unanswered(n.far, barePod...))

	_, err = fmt.Fprint(commands, firewallCures(results))
	Must(t, err)
	Eventually(t, func() error { return checkThisNode(t, n.Net).Has(check.Firewall, check.OK) })
	Must(t, answeredBy("pod", n.far, barePod...))
}

// The hub has process nodes, and shares a network namespace with a gateway that the test starts.
func TestCheckShowsWhatAGatewayHasFound(t *testing.T) {
	t.Parallel()
	const processNode = "hub"
	node, _ := newNetworkNamespace(t)
	var lab *Lab
	Must(t, node.Do(func() (err error) {
		lab, err = Up(t.TempDir(), "--edges=", "--bare")
		return err
	}))
	t.Cleanup(func() { Must(t, lab.Interrupt()) })
	kubeconfig := "--kubeconfig=" + lab.Cluster(t, "hub").Kubeconfig
	output := node.Run(t, "%s install %s --public-address 127.0.0.1", Root("bin", "skerry"), kubeconfig)
	Must(t, Contains(output, "Not fully checked: ", "Firewall", "Installed"))
	results, err := checkFrom(node, kubeconfig)
	Must(t, err)
	Must(t, results.Has(check.Firewall, check.Unchecked, "no running gateway reports on "+processNode))
	Must(t, results.Has(check.HubTCP, check.OK))
	Must(t, results.Has(check.HubUDP, check.Unchecked))

	node.Run(t, "iptables-legacy -P FORWARD DROP; ip rule add priority 1024 fwmark 0x10/0x10 lookup main")
	gateway := Command("skerry", "gateway", kubeconfig, "--node", processNode, "--health-address=0", "--metrics-address=0")
	Must(t, node.Do(gateway.Start))
	t.Cleanup(func() {
		Must(t, gateway.Process.Kill())
		_ = gateway.Wait() // It is killed.
	})
	Eventually(t, func() error {
		results, err := checkFrom(node, kubeconfig)
		return errors.Join(err,
			results.Has(check.Firewall, check.Warning, "on "+processNode, "iptables-legacy", "--mark 0x4/0x4"),
			results.Has(check.Marks, check.Warning, "on "+processNode, "routing rule 1024"),
			// Its pod does not run, so the report may be old.
			results.Has(check.Firewall, check.Unchecked, processNode))
	})
}

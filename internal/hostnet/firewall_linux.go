package hostnet

import (
	"bytes"
	"errors"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/userdata"
	"golang.org/x/sys/unix"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/globalnet"
	"skerry.dev/skerry/internal/names"
	"skerry.dev/skerry/internal/wire"
)

var table = &nftables.Table{Family: nftables.TableFamilyINet, Name: "skerry"}

const (
	// passMark is on the packets that we have let through. Kubernetes, Calico and Cilium use other bits.
	passMark = 0x40
	// awayMark sends a packet towards the hub's public addresses, and inwardMark from there to a pod's node.
	awayMark, inwardMark = 0x80, 0x20
	// publicMark is on the connections, not the packets, that pass a public address.
	publicMark = 0x40
	// masqueradeMark is kube-proxy's. Left on, it would pass to the overlay's outer packet.
	masqueradeMark = 0x4000
	// sooner puts a chain before those of other programs.
	sooner = 5
)

// The sets of addresses.
const (
	remote, pods, nodes, probes = "remote", "pods", "nodes", "probes"
	// admitted is what a new connection from the tunnel may ask for.
	admitted = "admitted"
	// backends is what a public address may lead to, and egress what leaves from one.
	backends, egress = "backends", "egress"
	// local is the cluster's own network, and inside all that is not the internet.
	local, inside = "local", "inside"
)

// notInternet has the private, local and special ranges, and Azure's metadata address.
var notInternet, _ = globalnet.Parse("0.0.0.0/8,10.0.0.0/8,100.64.0.0/10,127.0.0.0/8,168.63.129.16/32,169.254.0.0/16,172.16.0.0/12,192.168.0.0/16,224.0.0.0/3,::/10,fc00::/6")

var pass = slices.Concat(setMark(passMark, passMark), accept)

func (h *Host) applyFirewall(plan *Plan) error {
	conn, err := connect()
	if err != nil {
		return err
	}
	chains, err := conn.ListChains()
	if err != nil {
		return err
	}
	r, digest := &ruleset{Conn: conn, table: table}, names.Hash(32, plan)
	// A reload of the node's own firewall often flushes all tables.
	if digest != h.loaded || !slices.ContainsFunc(chains, isOurs) {
		r.dropTable()
		r.AddTable(table)
		r.defineSets(plan)
		r.guardTunnel(plan)
		r.steer(plan)
		r.guardForwarding(plan)
		r.guardNode()
		r.keepSources(plan)
	}
	r.passForeignPolicies(chains, true)
	if err := errors.Join(r.err, r.Flush()); err != nil {
		return err
	}
	h.loaded = digest
	return nil
}

func removeFirewall() error {
	conn, err := connect()
	if err != nil {
		return err
	}
	chains, err := conn.ListChains()
	r := &ruleset{Conn: conn, table: table, err: err}
	r.dropTable()
	r.passForeignPolicies(chains, false)
	return errors.Join(r.err, r.Flush())
}

func isOurs(chain *nftables.Chain) bool { return chain.Table.Name == table.Name }

// dropTable adds it first, as deleting one that is not there would fail the transaction.
func (r *ruleset) dropTable() { r.DelTable(r.AddTable(r.table)) }

func (r *ruleset) defineSets(plan *Plan) {
	// Some plugins take pods' and nodes' addresses from one range.
	nodeAddresses, open := plan.nodeAddresses(), slices.Concat(plan.Pods, hosts(plan.Exported...), plan.probeAddresses())
	if plan.Relay {
		open = append(open, plan.Remote...)
	}
	r.addresses(remote, globalnet.Subtract(plan.Remote, nil))
	r.addresses(pods, globalnet.Subtract(plan.Pods, nodeAddresses))
	r.addresses(nodes, globalnet.Subtract(nodeAddresses, nil))
	r.addresses(probes, globalnet.Subtract(plan.probeAddresses(), nil))
	r.addresses(admitted, globalnet.Subtract(open, nodeAddresses))
	r.addresses(backends, globalnet.Subtract(slices.Concat(plan.Pods, hosts(plan.Published...)), nodeAddresses))
	r.addresses(egress, globalnet.Subtract(hosts(plan.Egress...), nodeAddresses))
	r.addresses(local, globalnet.Subtract(plan.Local, nil))
	r.addresses(inside, globalnet.Subtract(slices.Concat(notInternet, plan.Local, plan.Kept, plan.Remote), nil))
}

// guardTunnel sees what a connection asks for, before kube-proxy has put a pod in its Service's place.
func (r *ruleset) guardTunnel(plan *Plan) {
	rule := r.chain("tunnel", nftables.ChainTypeFilter, nftables.ChainHookPrerouting, *nftables.ChainPriorityMangle)
	rule(not(cameBy(wire.Device)), accept)
	rule(established(), accept)
	for _, f := range families {
		rule(f.only(), f.from(remote), f.to(admitted), accept)
		if plan.IsHub {
			// The table of the public addresses has marked the sources that have one.
			rule(f.only(), hasMark(awayMark), not(f.to(inside)), makePublic(), accept)
		} else {
			rule(f.only(), not(f.from(remote)), not(f.from(local)), f.to(backends), makePublic(), accept)
		}
	}
	rule(drop)
}

// steer has both directions of a public connection take the same way, so that a backend can see its client's address.
func (r *ruleset) steer(plan *Plan) {
	rule := r.chain("steer", nftables.ChainTypeFilter, nftables.ChainHookPrerouting, *nftables.ChainPriorityNATDest+sooner)
	rule(established(), not(isPublic()), accept)
	for _, f := range families {
		if !plan.isActive() {
			rule(f.only(), cameBy(overlayDevice), not(f.from(remote)), not(f.from(local)), f.to(backends), makePublic())
		}
		rule(f.only(), f.from(egress), not(f.to(inside)), makePublic())
		if plan.isDoor() {
			rule(f.only(), isPublic(), f.to(pods), setMark(inwardMark, inwardMark))
		} else {
			rule(f.only(), isPublic(), f.from(backends), not(f.to(backends)), setMark(awayMark, awayMark))
		}
	}
}

// guardForwarding sees where a connection really goes, so a Service cannot lead to a node or out of the cluster.
// The rules that most packets meet come first.
func (r *ruleset) guardForwarding(plan *Plan) {
	rule := r.chain("forward", nftables.ChainTypeFilter, nftables.ChainHookForward, *nftables.ChainPriorityFilter-sooner)
	for _, f := range families {
		for _, crossing := range []terms{f.from(remote), f.to(remote), isPublic()} {
			rule(isSYN(), f.only(), crossing, f.clamp(plan.MTU))
		}
	}
	for _, f := range families {
		// A connection that is relayed ends when relaying does.
		rule(cameBy(wire.Device), established(), f.only(), f.to(pods), pass)
	}
	rule(isPublic(), pass)
	for _, f := range families {
		inbound, outbound := slices.Concat(f.only(), f.from(remote)), slices.Concat(f.only(), f.to(remote))
		rule(outbound, f.from(pods), pass)
		if plan.isActive() {
			rule(inbound, not(cameBy(wire.Device)), drop)
		}
		if plan.Relay && plan.isActive() {
			rule(inbound, f.to(remote), pass)
		}
		rule(inbound, f.to(remote), drop)
		rule(inbound, f.to(pods), pass)
		rule(inbound, isReply(), pass)
		rule(inbound, drop)
		rule(outbound, cameBy(overlayDevice), pass)
		rule(outbound, isReply(), pass)
		rule(outbound, drop)
	}
}

// guardNode runs on every node, as each has addresses inside the pods' range.
func (r *ruleset) guardNode() {
	rule := r.chain("input", nftables.ChainTypeFilter, nftables.ChainHookInput, *nftables.ChainPriorityFilter-sooner)
	rule(not(cameBy(wire.Device)), established(), accept)
	rule(cameBy("lo"), accept)
	rule(isPublic(), drop)
	for _, f := range families {
		rule(f.only(), f.from(remote), cameBy(wire.Device), f.to(probes), toPort(unix.IPPROTO_UDP, wire.ProbePort), pass)
		rule(f.only(), f.from(remote), isReply(), accept)
		rule(f.only(), f.from(remote), drop)
		rule(f.only(), toPort(unix.IPPROTO_UDP, OverlayPort), not(f.from(nodes)), drop)
		for _, port := range []terms{
			toPort(unix.IPPROTO_UDP, DNSPort), toPort(unix.IPPROTO_TCP, DNSPort), toPort(unix.IPPROTO_TCP, MetricsPort), toPort(unix.IPPROTO_TCP, HealthPort),
		} {
			rule(f.only(), port, not(f.from(nodes)), not(f.from(pods)), drop)
		}
	}
	rule(cameBy(wire.Device), drop)
}

// keepSources comes before the network plugin and kube-proxy, which would masquerade what crosses the cluster's border.
func (r *ruleset) keepSources(plan *Plan) {
	rule := r.chain("sources", nftables.ChainTypeNAT, nftables.ChainHookPostrouting, *nftables.ChainPriorityNATSource-sooner)
	for _, f := range families {
		unchanged := f.snat(f.load(f.sourceAt))
		rule(f.only(), isPublic(), unchanged)
		rule(f.only(), f.from(remote), unchanged)
		if own := plan.source(f.is4()); plan.isActive() && own.IsValid() {
			// The other clusters have no route to our nodes.
			rule(f.only(), f.to(remote), not(f.from(pods)), not(f.from(probes)), f.snat(&expr.Immediate{Register: 1, Data: own.AsSlice()}))
		}
		rule(f.only(), f.to(remote), unchanged)
	}
	rule = r.chain("marks", nftables.ChainTypeFilter, nftables.ChainHookPostrouting, *nftables.ChainPriorityNATSource+sooner)
	rule(hasMark(passMark), setMark(passMark|awayMark|inwardMark|masqueradeMark, 0))
}

var foreignComment = userdata.AppendString(nil, userdata.TypeComment, "skerry tunnel")

// passForeignPolicies ends each chain whose policy is to drop, such as Docker's FORWARD, with a rule
// that accepts our mark. No table can overrule another's drop. At the end, it leaves network policies their say.
func (r *ruleset) passForeignPolicies(chains []*nftables.Chain, wanted bool) {
	ipFamilies := []nftables.TableFamily{nftables.TableFamilyIPv4, nftables.TableFamilyIPv6, nftables.TableFamilyINet}
	for _, chain := range chains {
		if isOurs(chain) || chain.Table.Name == publicTable.Name || chain.Hooknum == nil || !slices.Contains(ipFamilies, chain.Table.Family) ||
			*chain.Hooknum != *nftables.ChainHookForward && *chain.Hooknum != *nftables.ChainHookInput {
			continue
		}
		missing := wanted && ptr.Deref(chain.Policy, nftables.ChainPolicyAccept) == nftables.ChainPolicyDrop
		if wanted && !missing {
			continue
		}
		rules, err := r.GetRules(chain.Table, chain)
		if err != nil {
			log.Log.Error(err, "Reading another program's chain, which may drop the tunnel's traffic", "table", chain.Table.Name, "chain", chain.Name)
			continue
		}
		for i, rule := range rules {
			switch {
			case !bytes.Equal(rule.UserData, foreignComment):
			case missing && i == len(rules)-1:
				missing = false
			default:
				r.err = errors.Join(r.err, r.DelRule(rule))
			}
		}
		if missing {
			r.AddRule(&nftables.Rule{Table: chain.Table, Chain: chain, UserData: foreignComment, Exprs: slices.Concat(hasMark(passMark), terms{&expr.Counter{}}, accept)})
		}
	}
}

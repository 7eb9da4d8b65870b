package hostnet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/contract"
	"skerry.dev/skerry/internal/tunnel/wire"
)

var tunnelTable = &nftables.Table{Family: nftables.TableFamilyINet, Name: "skerry"}

// sooner puts a chain before those of other programs.
const sooner = 5

const (
	passedChain = "passed"
	// sourcesChain begins with the test for a public connection, from which the next process learns the mark.
	sourcesChain = "sources"
)

// The sets of addresses.
const (
	remoteSet = "remote"
	podsSet   = "pods"
	nodesSet  = "nodes"
	probesSet = "probes"
	// admittedSet is what a new connection from the tunnel may ask for at any port.
	admittedSet = "admitted"
	// backendsSet is what a public address may lead to.
	backendsSet = "backends"
	// egressSet is what leaves from a public address.
	egressSet = "egress"
	// localSet is the cluster's own network.
	localSet = "local"
	// insideSet is all that is not the internet.
	insideSet = "inside"
)

// notInternet has the private, local and special ranges, and Azure's metadata address.
var notInternet, _ = cidr.Parse(
	"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16/32", "169.254.0.0/16",
	"172.16.0.0/12", "192.168.0.0/16", "224.0.0.0/3", "::/10", "fc00::/6",
)

// acceptEverywhere accepts a packet, and has other programs' chains accept it too.
var acceptEverywhere = terms{&expr.Verdict{Kind: expr.VerdictGoto, Chain: passedChain}}

func (h *Host) applyFirewall(plan *Plan) error {
	conn, err := connect()
	if err != nil {
		return err
	}
	chains, err := conn.ListChains()
	if err != nil {
		return fmt.Errorf("listing the chains: %w", err)
	}
	digest := names.Hash(32, plan, h.mark)
	planChanged := digest != h.loaded
	// A reload of the node's own firewall often flushes all tables.
	tableMissing := !slices.ContainsFunc(chains, isOurs)
	if planChanged || tableMissing {
		if err := h.loadFirewall(conn, plan); err != nil {
			return err
		}
		h.loaded = digest
		log.Log.Info("Loaded the firewall", "planChanged", planChanged, "tableMissing", tableMissing)
	}
	h.addTrouble(passForeignPolicies(conn, chains, h.mark))
	// Rules that cannot be decoded may well be right.
	if err := checkFirewalld(conn, chains); !isUnreadable(err) {
		h.addTrouble(err)
	}
	return nil
}

// loadFirewall replaces the table in one step.
func (h *Host) loadFirewall(conn *nftables.Conn, plan *Plan) error {
	former, err := loadedPublicMark(conn)
	if err != nil {
		return fmt.Errorf("reading the present mark: %w", err)
	}
	h.addTrouble(remark(former, h.mark.public()))
	r := &ruleset{Conn: conn, table: tunnelTable, mark: h.mark}
	r.defineFirewall(plan)
	if err := r.commit(); err != nil {
		return err
	}
	// The former rules may have marked more connections meanwhile.
	h.addTrouble(remark(former, h.mark.public()))
	return nil
}

// removeFirewall goes on after a failure, to leave as little as possible.
func removeFirewall() error {
	conn, err := connect()
	if err != nil {
		return err
	}
	chains, listErr := conn.ListChains()
	r := &ruleset{Conn: conn, table: tunnelTable}
	r.dropTable()
	dropErr := r.commit()
	foreignErr := passForeignPolicies(conn, chains, 0)
	return errors.Join(listErr, dropErr, foreignErr)
}

func isOurs(chain *nftables.Chain) bool { return chain.Table.Name == tunnelTable.Name }

// defineFirewall makes the table anew.
func (r *ruleset) defineFirewall(plan *Plan) {
	r.dropTable()
	r.AddTable(r.table)
	r.defineSets(plan)
	r.definePassing()
	r.guardTunnel(plan)
	r.steer(plan)
	r.steerOwn(plan)
	r.guardForwarding(plan)
	r.guardNode(plan)
	r.keepSources(plan)
	r.guardExits(plan)
}

func (r *ruleset) defineSets(plan *Plan) {
	// Some plugins take pods' and nodes' addresses from one range.
	nodeAddresses := plan.nodeAddresses()
	open := slices.Concat(plan.openPods(), hosts(plan.Exported...))
	if plan.Relay {
		open = append(open, plan.Remote...)
	}
	r.addAddressSet(remoteSet, cidr.Subtract(plan.Remote, nil))
	r.addAddressSet(podsSet, cidr.Subtract(plan.Pods, nodeAddresses))
	r.addAddressSet(nodesSet, cidr.Subtract(nodeAddresses, nil))
	r.addAddressSet(probesSet, cidr.Subtract(plan.probeAddresses(), nil))
	r.addAddressSet(admittedSet, cidr.Subtract(open, nodeAddresses))
	r.addAddressSet(backendsSet, cidr.Subtract(slices.Concat(plan.Pods, hosts(plan.Published...)), nodeAddresses))
	r.addAddressSet(egressSet, cidr.Subtract(hosts(plan.Egress...), nodeAddresses))
	r.addAddressSet(localSet, cidr.Subtract(plan.Local, nil))
	r.addAddressSet(insideSet, cidr.Subtract(slices.Concat(notInternet, plan.Local, plan.Kept, plan.Remote), nil))
}

// definePassing has two rules, as the first ends early for a packet that belongs to no connection.
func (r *ruleset) definePassing() {
	rule := r.rulesOf(r.AddChain(&nftables.Chain{Table: r.table, Name: passedChain}))
	rule(addConnectionMark(uint32(r.mark)))
	rule(accept)
}

// guardTunnel sees what a connection asks for, before kube-proxy has put a pod in its Service's place.
func (r *ruleset) guardTunnel(plan *Plan) {
	rule := r.chain("tunnel", nftables.ChainTypeFilter, nftables.ChainHookPrerouting, *nftables.ChainPriorityMangle)
	rule(not(cameBy(wire.Device)), accept)
	rule(established(), accept)
	for _, f := range families {
		rule(f.matchFamily(), f.from(remoteSet), f.to(admittedSet), accept)
		// At any other port of these addresses, kube-proxy would serve the node ports.
		rule(f.matchFamily(), f.from(remoteSet), f.to(probesSet), toPort(unix.IPPROTO_UDP, wire.ProbePort), accept)
		for _, isOpen := range r.defineOpenings(plan, f) {
			rule(f.matchFamily(), f.from(remoteSet), isOpen, accept)
		}
		if plan.IsHub {
			// The table of the public addresses has marked the sources that have one.
			rule(f.matchFamily(), r.mark.isOnPacket(), not(f.to(insideSet)), r.mark.makePublic(), accept)
		} else {
			rule(f.matchFamily(), not(f.from(remoteSet)), not(f.from(localSet)), f.to(backendsSet), r.mark.makePublic(), accept)
		}
	}
	rule(drop)
}

// steer has both directions of a public connection take the same way, so that a backend can see its client's address.
func (r *ruleset) steer(plan *Plan) {
	rule := r.chain("steer", nftables.ChainTypeFilter, nftables.ChainHookPrerouting, *nftables.ChainPriorityNATDest+sooner)
	rule(established(), not(r.mark.isPublic()), accept)
	for _, f := range families {
		if !plan.isActive() {
			rule(f.matchFamily(), cameBy(overlayDevice), not(f.from(remoteSet)), not(f.from(localSet)), f.to(backendsSet), r.mark.makePublic())
		}
		rule(f.matchFamily(), f.from(egressSet), not(f.to(insideSet)), r.mark.makePublic())
		if plan.isPublicGateway() {
			rule(f.matchFamily(), r.mark.isPublic(), f.to(podsSet), r.mark.putOnPacket())
		} else {
			rule(f.matchFamily(), r.isForPublicGateway(f), r.mark.putOnPacket())
		}
	}
}

// steerOwn does the same for the node's own connections to its public addresses.
func (r *ruleset) steerOwn(plan *Plan) {
	if !plan.isPublicGateway() {
		return
	}
	rule := r.chain("steer-own", nftables.ChainTypeRoute, nftables.ChainHookOutput, *nftables.ChainPriorityNATDest+sooner)
	for _, f := range families {
		rule(r.mark.isPublic(), f.matchFamily(), f.to(podsSet), r.mark.putOnPacket())
	}
}

// isForPublicGateway matches what a backend sends by way of the hub's public addresses.
func (r *ruleset) isForPublicGateway(f family) terms {
	return slices.Concat(r.mark.isPublic(), f.from(backendsSet), not(f.to(backendsSet)))
}

// guardForwarding sees where a connection really goes, so a Service cannot lead to a node or out of the cluster.
// The rules that most packets meet come first.
func (r *ruleset) guardForwarding(plan *Plan) {
	rule := r.chain("forward", nftables.ChainTypeFilter, nftables.ChainHookForward, *nftables.ChainPriorityFilter-sooner)
	for _, f := range families {
		for _, crossing := range []terms{f.from(remoteSet), f.to(remoteSet), r.mark.isPublic()} {
			rule(isSYN(), f.matchFamily(), crossing, f.clampMSS(plan.MTU))
		}
	}
	for _, f := range families {
		// A connection that is relayed ends when relaying does.
		rule(cameBy(wire.Device), established(), f.matchFamily(), f.to(podsSet), acceptEverywhere)
	}
	rule(r.mark.isPublic(), acceptEverywhere)
	for _, f := range families {
		inbound := slices.Concat(f.matchFamily(), f.from(remoteSet))
		outbound := slices.Concat(f.matchFamily(), f.to(remoteSet))
		rule(outbound, f.from(podsSet), acceptEverywhere)
		if plan.isActive() {
			rule(inbound, not(cameBy(wire.Device)), drop)
		}
		if plan.Relay && plan.isActive() {
			rule(inbound, f.to(remoteSet), acceptEverywhere)
		}
		rule(inbound, f.to(remoteSet), drop)
		rule(inbound, f.to(podsSet), acceptEverywhere)
		rule(inbound, isReply(), acceptEverywhere)
		rule(inbound, drop)
		rule(outbound, cameBy(overlayDevice), acceptEverywhere)
		rule(outbound, isReply(), acceptEverywhere)
		rule(outbound, drop)
	}
}

// guardNode runs on every node, as each has addresses inside the pods' range.
func (r *ruleset) guardNode(plan *Plan) {
	rule := r.chain("input", nftables.ChainTypeFilter, nftables.ChainHookInput, *nftables.ChainPriorityFilter-sooner)
	rule(not(cameBy(wire.Device)), established(), accept)
	rule(cameBy("lo"), accept)
	for _, f := range families {
		rule(f.matchFamily(), f.from(remoteSet), cameBy(wire.Device), f.to(probesSet), toPort(unix.IPPROTO_UDP, wire.ProbePort), acceptEverywhere)
	}
	if plan.isPublicGateway() {
		// The node itself has connected to one of its public addresses.
		rule(r.mark.isPublic(), isReply(), accept)
	}
	rule(r.mark.isPublic(), drop)
	for _, f := range families {
		rule(f.matchFamily(), f.from(remoteSet), isReply(), accept)
		rule(f.matchFamily(), f.from(remoteSet), drop)
		rule(f.matchFamily(), toPort(unix.IPPROTO_UDP, contract.OverlayPort), not(f.from(nodesSet)), drop)
		clusterOnlyPorts := []terms{
			toPort(unix.IPPROTO_UDP, contract.DNSPort),
			toPort(unix.IPPROTO_TCP, contract.DNSPort),
			toPort(unix.IPPROTO_TCP, contract.MetricsPort),
			toPort(unix.IPPROTO_TCP, contract.HealthPort),
		}
		for _, port := range clusterOnlyPorts {
			rule(f.matchFamily(), port, not(f.from(nodesSet)), not(f.from(podsSet)), drop)
		}
	}
	rule(cameBy(wire.Device), drop)
}

// keepSources comes before the network plugin and kube-proxy, which would masquerade what crosses the cluster's border.
func (r *ruleset) keepSources(plan *Plan) {
	rule := r.chain(sourcesChain, nftables.ChainTypeNAT, nftables.ChainHookPostrouting, *nftables.ChainPriorityNATSource-sooner)
	for _, f := range families {
		unchanged := f.snat(f.load(f.sourceAt))
		rule(f.matchFamily(), r.mark.isPublic(), unchanged)
		rule(f.matchFamily(), f.from(remoteSet), unchanged)
		if own := plan.source(f.is4()); plan.isActive() && own.IsValid() {
			// The other clusters have no route to our nodes.
			asGateway := f.snat(&expr.Immediate{Register: 1, Data: own.AsSlice()})
			rule(f.matchFamily(), f.to(remoteSet), not(f.from(podsSet)), not(f.from(probesSet)), asGateway)
		}
		rule(f.matchFamily(), f.to(remoteSet), unchanged)
	}
}

// guardExits sees both forwarded packets and the node's own.
// If a routing rule is lost, they would leave in plain text by the default route.
func (r *ruleset) guardExits(plan *Plan) {
	rule := r.chain("exits", nftables.ChainTypeFilter, nftables.ChainHookPostrouting, *nftables.ChainPriorityNATSource+sooner)
	rule(r.mark.isPassed(), setPacketMark(uint32(r.mark)|masqueradeMark, 0))
	for _, device := range []string{wire.Device, overlayDevice, "lo"} {
		rule(leavesBy(device), accept)
	}
	for _, f := range families {
		rule(f.matchFamily(), f.to(remoteSet), drop)
		if !plan.isPublicGateway() {
			rule(f.matchFamily(), r.isForPublicGateway(f), drop)
		}
	}
}

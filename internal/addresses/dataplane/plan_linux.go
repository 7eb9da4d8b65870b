package dataplane

import (
	"cmp"
	"math/bits"
	"net/netip"
	"slices"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/gateway"
	"skerry.dev/skerry/internal/tunnel/hostnet"
)

// maxElements bounds what one Forwarding costs the kernel: an entry for each backend and each source range,
// for each aligned part of a range of ports.
const maxElements = 1 << 15

// addressPlan is what one public address should do.
type addressPlan struct {
	// local is where the address arrives on the node.
	local netip.Addr
	// site is nil without an Allocation.
	site *hostnet.Site
	// forwardings has each Forwarding that names the address.
	forwardings []forwardingResult
}

// forwardingResult is a Forwarding with the condition that it should have.
type forwardingResult struct {
	forwarding *apinetv1.Forwarding
	ready      status.Condition
}

// planAddress takes an empty Allocation for one that does not exist.
func planAddress(config gateway.DataPlaneConfig, allocation *apinetv1.Allocation, forwardings []apinetv1.Forwarding) addressPlan {
	local := cmp.Or(allocation.Spec.Local, allocation.Spec.IP).Addr()
	site := &hostnet.Site{Own: cidr.Holds(config.Nodes, local)}
	plan := addressPlan{local: local}
	for i := range forwardings {
		forwarding := &forwardings[i]
		ready := addForwarding(site, config, allocation, forwarding)
		plan.forwardings = append(plan.forwardings, forwardingResult{forwarding: forwarding, ready: ready})
	}
	if local.IsValid() {
		plan.site = site
	}
	return plan
}

// addForwarding adds to a site what is right of a Forwarding. Its condition names the first thing that is not.
func addForwarding(
	site *hostnet.Site,
	config gateway.DataPlaneConfig,
	allocation *apinetv1.Allocation,
	forwarding *apinetv1.Forwarding,
) status.Condition {
	spec, restriction := forwarding.Spec.Split()
	i := slices.IndexFunc(allocation.Spec.Claims, func(claim apinetv1.Claim) bool {
		return claim.Namespace == forwarding.Namespace && claim.Name == forwarding.Name
	})
	if i < 0 {
		return status.False(apinetv1.ReasonNotHeld, "no PublicIP of this name holds %s", spec.IP)
	}
	claim := allocation.Spec.Claims[i]
	member, hasTunnel := config.Members[claim.Namespace]
	address := allocation.Spec.IP.Addr()
	holdsWholeAddress := len(claim.Ports) == 0
	switch {
	case !hasTunnel:
		return status.False(skerrymeta.ReasonNoTunnel, `the cluster %s has no tunnel to the hub: "skerry status" says why`, claim.Namespace)
	case holdsWholeAddress && site.Own:
		return status.False(apinetv1.ReasonSharedOnly, "%s is the hub's own address, which is lent by port only", address)
	case !holdsWholeAddress && len(spec.Ports) == 0:
		return status.False(apinetv1.ReasonNotHeld, "the cluster holds only some ports of %s", address)
	}

	ranges, err := cidr.Parse(restriction.SourceRanges...)
	if err != nil {
		return status.False(apinetv1.ReasonInvalidSources, "nothing is forwarded until sourceRanges is corrected: %v", err)
	}
	sources := hostnet.Sources{Ranges: ranges, PerMinute: int(restriction.NewConnectionsPerMinute)}
	b := &siteBuilder{site: site, address: address, member: member, sources: sources}
	if spec.Target != "" {
		site.Target, _ = b.backend(spec.Target) // One that is refused is no address.
		site.Sources = sources
	}
	b.addBlocks(spec.Blocks)
	b.addPorts(spec, claim.Ports, config.InUse)
	return cmp.Or(b.firstFault, carried(forwarding, sources))
}

// carried has a reason of its own for a restricted Forwarding, by which an agent tells this gateway from an older one.
func carried(forwarding *apinetv1.Forwarding, sources hostnet.Sources) status.Condition {
	ip := forwarding.Spec.IP
	admitsNone := len(sources.Ranges) > 0 && len(cidr.OfFamily(sources.Ranges, ip.Addr().Is4())) == 0
	switch {
	case forwarding.Spec.Restricted == nil:
		return status.True(apinetv1.ReasonForwarding, "the hub's gateway carries its traffic")
	case admitsNone:
		return status.True(apinetv1.ReasonRestricted, "%s takes no connections, as no source range is %s", ip, ip.Family())
	}
	return status.True(apinetv1.ReasonRestricted, "the hub's gateway carries the traffic of the sources that it admits")
}

// siteBuilder adds one Forwarding to a site.
type siteBuilder struct {
	site *hostnet.Site
	// address is the public one.
	address    netip.Addr
	member     gateway.Member
	sources    hostnet.Sources
	firstFault status.Condition
}

func (b *siteBuilder) refuse(reason, format string, args ...any) {
	b.firstFault = cmp.Or(b.firstFault, status.False(reason, format, args...))
}

// backend returns the address at which the hub reaches one of the member's, or refuses it.
func (b *siteBuilder) backend(ip apinetv1.IP) (netip.Addr, bool) {
	own := ip.Addr()
	mapped := b.member.Mapping.ToPublic(own)
	sameFamily := own.IsValid() && own.Is4() == b.address.Is4()
	if !sameFamily || !cidr.Holds(b.member.Subnets, mapped) {
		b.refuse(apinetv1.ReasonForeignBackend, "%s is not among the cluster's own subnets in the tunnel", ip)
		return netip.Addr{}, false
	}
	return mapped, true
}

func (b *siteBuilder) addBlocks(blocks []apinetv1.Block) {
	for _, block := range blocks {
		source, ok := b.backend(block.Source)
		if !ok || block.Port > block.EndPort {
			continue
		}
		b.site.Blocks = append(b.site.Blocks, hostnet.Block{
			Source:  source,
			Port:    uint16(block.Port),
			EndPort: uint16(block.EndPort),
		})
	}
}

// addPorts takes the ports that the cluster holds, which are none if it holds the whole address, and those that the node uses.
func (b *siteBuilder) addPorts(spec apinetv1.ForwardingSpec, held, inUse []apinetv1.Port) {
	elements := 0
	for i, port := range spec.Ports {
		elements += (len(port.Backends) + len(b.sources.Ranges)) * maxSpans(port.Port)
		overlaps := func(earlier apinetv1.ForwardedPort) bool { return earlier.Overlaps(port.Port) }
		switch {
		case elements > maxElements:
			b.refuse(apinetv1.ReasonTooLarge, "from %s on, it has too many ranges of ports for its backends and sources", port.Port)
		case len(held) > 0 && !slices.Contains(held, port.Port):
			b.refuse(apinetv1.ReasonNotHeld, "the cluster does not hold %s of %s", port.Port, b.address)
		case b.site.Own && slices.ContainsFunc(inUse, port.Overlaps):
			b.refuse(apinetv1.ReasonPortReserved, "%s is in use on the hub's node: use another port", port.Port)
		case slices.ContainsFunc(spec.Ports[:i], overlaps):
			b.refuse(apinetv1.ReasonPortsOverlap, "%s overlaps an earlier port", port.Port)
		default:
			b.addRule(port, spec.Sticky)
		}
	}
}

// maxSpans is an upper bound on the aligned parts of a range of ports.
func maxSpans(port apinetv1.Port) int {
	return 1 + 2*bits.Len32(uint32(port.Last()-port.Port))
}

func (b *siteBuilder) addRule(port apinetv1.ForwardedPort, sticky bool) {
	rule := hostnet.Rule{
		Protocol: hostnet.ProtocolNumber(port.Protocol),
		Port:     uint16(port.Port.Port),
		EndPort:  uint16(port.Last()),
		Sticky:   sticky,
		Sources:  b.sources,
	}
	rule.Backends = b.backends(port.Port, port.Backends)
	rule.Draining = b.backends(port.Port, port.Draining)
	if len(rule.Backends)+len(rule.Draining) > 0 {
		b.site.Rules = append(b.site.Rules, rule)
	}
}

// backends leaves out those that it refuses.
func (b *siteBuilder) backends(port apinetv1.Port, listed []apinetv1.Backend) []netip.AddrPort {
	var reachable []netip.AddrPort
	for _, backend := range listed {
		address, ok := b.backend(backend.IP)
		if !ok {
			continue
		}
		backendPort := uint16(cmp.Or(backend.Port, port.Port))
		reachable = append(reachable, netip.AddrPortFrom(address, backendPort))
	}
	return reachable
}

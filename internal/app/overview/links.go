package overview

import (
	"slices"
	"strings"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
)

// LinkFault is what is wrong with the path of a tunnel. It has no cause if nothing is.
type LinkFault struct {
	// Silent is true if no UDP passes, and false if only small packets do.
	Silent      bool
	Cause, Cure string
}

// LinkFault examines one of the Links, by its index.
func (o *Overview) LinkFault(i int) LinkFault {
	link := o.Links[i]
	// Silence says something about UDP only while the two are in touch over TCP. An edge's first link is to its hub.
	toReachedHub := o.Role == fleetv1.RoleEdge && o.Ready && i == 0
	toReadyMember := slices.ContainsFunc(o.Clusters, func(c Cluster) bool { return c.Name == link.Cluster && c.Ready })
	inTouch := toReachedHub || toReadyMember
	switch {
	case inTouch && strings.Contains(link.Message, fleetv1.LinkSilent):
		return LinkFault{
			Silent: true,
			Cause:  "heartbeats arrive, but " + link.Message,
			Cure:   "open UDP 4500 to the hub's gateway node, and let the edge send to it",
		}
	case strings.Contains(link.Message, fleetv1.LinkNarrow):
		return LinkFault{
			Cause: "small packets pass, but " + fleetv1.LinkNarrow,
			Cure: "let ICMP pass between the two, or lower the MTU of both gateway nodes' network interfaces to that of the path; " +
				"the tunnel follows it, and needs 1360",
		}
	}
	return LinkFault{}
}

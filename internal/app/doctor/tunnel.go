package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/overview"
	"skerry.dev/skerry/internal/kube/status"
)

// markConflicts finds those of all members on a hub, and an edge's own there. Either object is enough to go by.
func (d Doctor) markConflicts(ctx context.Context) ([]Finding, error) {
	const cure = `choose a bit that no routing rule on that cluster's nodes uses: "ip rule" lists them`
	var findings []Finding
	tunnel := &fleetv1.Submariner{}
	tunnelErr := d.Client.Get(ctx, client.ObjectKey{Name: fleetv1.SubmarinerName}, tunnel)
	for _, fault := range tunnel.Status.Faults {
		if strings.Contains(fault.Message, fleetv1.MarkInUse) {
			findings = append(findings, Finding{Check: MarkConflict, Subject: fault.Cluster, Cause: fault.Message, Cure: cure})
		}
	}

	operator := &fleetv1.SubmarinerOperator{}
	operatorErr := d.Client.Get(ctx, client.ObjectKey{Name: fleetv1.SubmarinerOperatorName}, operator)
	own := status.ReadyOf(operator)
	isHub := tunnel.UID != ""
	if !isHub && strings.Contains(own.Message, fleetv1.MarkInUse) {
		findings = append(findings, Finding{Check: MarkConflict, Subject: "this cluster", Cause: own.Message, Cure: cure})
	}
	return findings, errors.Join(status.IgnoreAbsent(tunnelErr), status.IgnoreAbsent(operatorErr))
}

func links(o *overview.Overview) []Finding {
	var findings []Finding
	for i, link := range o.Links {
		fault := o.LinkFault(i)
		finding := Finding{Subject: "the tunnel to " + link.Cluster, Cause: fault.Cause, Cure: fault.Cure}
		switch {
		case link.Declined:
			finding.Check = TunnelDeclined
			finding.Cause = link.Message
			finding.Cure = "none is needed: delivery works without the tunnel"
		case fault.Silent:
			finding.Check = UDPBlocked
		case fault.Cause != "":
			finding.Check = MTU
		default:
			continue
		}
		findings = append(findings, finding)
	}
	return findings
}

func (d Doctor) overlaps(ctx context.Context) ([]Finding, error) {
	tunnel := &fleetv1.Submariner{}
	if err := d.Client.Get(ctx, client.ObjectKey{Name: fleetv1.SubmarinerName}, tunnel); status.IgnoreAbsent(err) != nil {
		return nil, fmt.Errorf("reading the Submariner: %w", err)
	}
	var findings []Finding
	for _, fault := range tunnel.Status.Faults {
		if fault.Reason == fleetv1.ReasonCIDROverlap || fault.Reason == fleetv1.ReasonGlobalRangeFull {
			findings = append(findings, Finding{
				Check:   Overlap,
				Subject: fault.Cluster,
				Cause:   fault.Message,
				Cure:    "edit spec.submarinerSpec.globalnet in the ConnectionHub, so that the cluster can be given other addresses",
			})
		}
	}
	return findings, nil
}

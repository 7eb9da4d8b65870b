package check

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/fleet/registration"
)

const clockCure = `run "timedatectl set-ntp true" on the machine whose clock is wrong`

// answer is an API server's, to any request.
type answer struct {
	server string
	// ahead is how far its clock is ahead of this machine's. It is nil if the server gave no date.
	ahead *time.Duration
	// err says why there was none.
	err error
}

// ask takes a refusal for an answer too.
func ask(ctx context.Context, config *rest.Config) answer {
	ctx, cancel := context.WithTimeout(ctx, registration.RequestTimeout)
	defer cancel()
	header, err := registration.Knock(ctx, config)
	got := answer{server: config.Host, err: err}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		got.ahead = ptr.To(time.Until(date))
	}
	return got
}

// clocks compares the others with the API server's.
func (r *run) clocks(ctx context.Context) []Result {
	own := ask(ctx, r.Config)
	if own.err != nil {
		return []Result{failed(Clock, fmt.Errorf("asking the API server for the time: %w", own.err))}
	}
	if own.ahead == nil {
		return []Result{unchecked(Clock, "the API server's answer has no date", clockCure)}
	}
	results := slices.Concat(skewOf("this machine's", -*own.ahead), r.nodeClocks(ctx, *own.ahead))
	compared := "this machine and the nodes"
	if r.isEdge() {
		compared = "this machine, the nodes and the hub"
		results = append(results, r.hubClock(*own.ahead)...)
	}
	return orElse(results, ok(Clock, "%s agree with the API server to within %s", compared, registration.MaxClockSkew))
}

func (r *run) hubClock(ownAhead time.Duration) []Result {
	hub, err := r.hub()
	if err != nil {
		return []Result{failed(Clock, err)}
	}
	if hub.ahead == nil {
		return []Result{unchecked(Clock, "the hub has not told this machine its time", "check again once it answers")}
	}
	return skewOf("the hub's", *hub.ahead-ownAhead)
}

// nodeClocks goes by the times that the kubelets write into their leases.
func (r *run) nodeClocks(ctx context.Context, ownAhead time.Duration) []Result {
	nodes, err := r.nodes()
	if err != nil {
		return []Result{failed(Clock, err)}
	}
	var leases coordinationv1.LeaseList
	if err := r.List(ctx, &leases, client.InNamespace(corev1.NamespaceNodeLease)); err != nil {
		return []Result{failed(Clock, fmt.Errorf("listing the nodes' leases: %w", err))}
	}
	now := time.Now().Add(ownAhead)
	renewed := map[string]time.Time{}
	for _, lease := range leases.Items {
		if lease.Spec.RenewTime != nil {
			renewed[lease.Name] = lease.Spec.RenewTime.Time
		}
	}
	var results []Result
	var silent []string
	for _, node := range nodes {
		last, hasLease := renewed[node.Name]
		// An old lease shows a slow clock only while its node is known to be alive.
		if !hasLease || !slices.ContainsFunc(node.Status.Conditions, isNodeReady) {
			silent = append(silent, node.Name)
			continue
		}
		for _, skew := range skewOf("the", last.Sub(now)) {
			skew.Node = node.Name
			results = append(results, skew)
		}
	}
	if len(silent) > 0 {
		results = append(results, unchecked(Clock, "no current lease gives the time on "+abridge(silent), "check again once they are ready"))
	}
	return results
}

func isNodeReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

func skewOf(whose string, skew time.Duration) []Result {
	if skew.Abs() <= registration.MaxClockSkew {
		return nil
	}
	side := "ahead of"
	if skew < 0 {
		side = "behind"
	}
	message := fmt.Sprintf("%s clock is about %s %s that of this cluster's API server", whose, skew.Abs().Round(time.Minute), side)
	return []Result{warning(Clock, message, clockCure)}
}

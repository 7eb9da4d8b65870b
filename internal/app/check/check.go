// Package check says whether Skerry can work on a cluster, before or after it is installed there. It changes nothing.
package check

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/fleet/registration"
)

// adviceTime bounds the checks that cannot stop an installation, so that they cannot hold one up either.
const adviceTime = 5 * time.Second

// Cluster is the cluster to check, with the user's rights.
type Cluster struct {
	client.Client
	Dynamic dynamic.Interface
	Config  *rest.Config
	// Installed is its ConnectionHub, or nil.
	Installed *fleetv1.ConnectionHub
	Plan
}

// Plan is what the cluster is to become. Left empty, it stays what it is, and one without Skerry becomes a hub.
type Plan struct {
	// Token makes it an edge.
	Token *registration.Token
	// PublicAddress is a hub's, as a URL.
	PublicAddress string
	Tunnel        *bool
}

// run is one pass over the checks.
type run struct {
	Cluster
	facts
	// beforeInstalling leaves out what is slow, and what install and join go on to find themselves.
	beforeInstalling bool
}

type checkFunc func(context.Context) []Result

// All returns at least one result for every check.
func (c Cluster) All(ctx context.Context) []Result {
	r := &run{Cluster: c, facts: c.newFacts(ctx)}
	return together(ctx, append(r.advice(), r.version, r.rights, r.neighbours)...)
}

// BeforeInstalling reports the warnings, names what is unchecked, and fails only on a blocker.
func (c Cluster) BeforeInstalling(ctx context.Context, reporter *progress.Reporter) error {
	limited, cancel := context.WithTimeout(ctx, adviceTime)
	defer cancel()
	r := &run{Cluster: c, facts: c.newFacts(limited), beforeInstalling: true}
	advice := func(context.Context) []Result { return together(limited, r.advice()...) }
	results := together(ctx, r.version, r.rights, advice)

	var notChecked []string
	for _, result := range results {
		switch result.Status {
		case Blocker:
			return result.Err()
		case Warning:
			reporter.Step("Warning: %s. Cure: %s", result.Describe(), result.Cure)
		case Unchecked:
			notChecked = append(notChecked, result.Check)
		}
	}
	if len(notChecked) > 0 {
		reporter.Step(`Not fully checked: %s. Run "skerry check" afterwards`, strings.Join(slices.Compact(notChecked), ", "))
	}
	return nil
}

// advice are the checks that find no blocker.
func (r *run) advice() []checkFunc {
	checks := []checkFunc{r.storageClass, r.clocks, r.hubTCP}
	if !r.wantsTunnel() {
		return append(checks, withoutTunnel)
	}
	return append(checks, r.networkPlugin, r.ranges, r.nodeReports, r.dns, r.hubUDP)
}

func withoutTunnel(context.Context) []Result {
	var results []Result
	for _, check := range []string{NetworkPlugin, Ranges, Firewall, Marks, DNS, HubUDP} {
		results = append(results, Result{Check: check, Status: NotNeeded, Message: "the tunnel is off on this cluster"})
	}
	return results
}

// together runs checks at the same time, and sorts their results.
func together(ctx context.Context, checks ...checkFunc) []Result {
	found := make([][]Result, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { found[i] = check(ctx) })
	}
	running.Wait()
	return sorted(slices.Concat(found...))
}

func sorted(results []Result) []Result {
	slices.SortStableFunc(results, func(a, b Result) int { return slices.Index(order, a.Check) - slices.Index(order, b.Check) })
	return results
}

func (c Cluster) isEdge() bool {
	return c.Token != nil || c.Installed != nil && c.Installed.Spec.Hub != nil
}

func (c Cluster) wantsTunnel() bool {
	switch {
	case c.Installed == nil:
		return ptr.Deref(c.Tunnel, true)
	case c.isEdge():
		return ptr.Deref(c.Tunnel, !c.Installed.Spec.Tunnel.Declined)
	default:
		return ptr.Deref(c.Tunnel, c.Installed.Spec.SubmarinerSpec != nil)
	}
}

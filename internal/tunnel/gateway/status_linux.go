package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/tunnel/contract"
	"skerry.dev/skerry/internal/tunnel/hostnet"
	"skerry.dev/skerry/internal/tunnel/wire"
	"skerry.dev/skerry/internal/version"
)

const (
	// latencyInterval is the least time between two writes that change only round-trip times.
	latencyInterval = 30 * time.Second
	// inspectionInterval is the least time between two looks at other programs' rules.
	inspectionInterval = 10 * time.Second
	// maxFailureLength bounds the text of a node's faults.
	maxFailureLength = 400
)

// nodeStatus is what the node's Gateway object should say.
type nodeStatus struct {
	node *corev1.Node
	// status is nil if there should be no such object.
	status    *subv1.GatewayStatus
	inUse     contract.InUse
	obstacles []contract.Obstacle
}

func (g *Gateway) inspectNode(v *view) {
	if time.Since(g.inspected) < inspectionInterval {
		return
	}
	g.obstacles = hostnet.Obstacles(hostnet.Mark(v.settings.PacketMark))
	g.inspected = time.Now()
}

// queueStatus leaves the write to a job. On a node that is cut off it hangs, just when a reconcile has to stop
// the active node's jobs.
func (g *Gateway) queueStatus(ctx context.Context, v *view, peers []peer, fault error) {
	g.latestStatus.Store(&nodeStatus{
		node:      v.self,
		status:    g.gatewayStatus(v, peers, fault),
		inUse:     g.inUse,
		obstacles: g.obstacles,
	})
	g.statusJob.ensure(ctx, nil, func(ctx context.Context, _ func(error)) {
		g.statusLoop.run(ctx, g.writeStatus)
	})
	g.statusLoop.wake()
}

// gatewayStatus is nil for a node that cannot become active, unless it has a fault or an obstacle.
func (g *Gateway) gatewayStatus(v *view, peers []peer, reconcileErr error) *subv1.GatewayStatus {
	fault := errors.Join(
		reconcileErr,
		g.host.Trouble(),
		g.electionJob.err(),
		g.publisherJob.err(),
		g.brokerSyncJob.err(),
		g.dataPlaneJob.err(),
	)
	hasNews := fault != nil || len(g.obstacles) > 0
	if !hasNews && !v.eligible() && v.activeNode != g.node {
		return nil
	}

	mapping, _ := v.mapping() // That is in fault.
	next := &subv1.GatewayStatus{
		Version:       version.Version,
		HAStatus:      subv1.Passive,
		LocalEndpoint: v.endpoint(mapping),
		Connections:   []subv1.Connection{},
	}
	if fault != nil {
		next.StatusFailure = status.Clip(fault.Error(), maxFailureLength)
	}
	if g.tunnel == nil {
		return next
	}

	next.HAStatus = subv1.Active
	reports := g.tunnel.Reports()
	for _, p := range peers {
		if !p.isolated {
			next.Connections = append(next.Connections, connectionStatus(p, reports[p.Cluster], v.isHub()))
		}
	}
	return next
}

func (g *Gateway) writeStatus(ctx context.Context) error {
	next := g.latestStatus.Load()
	stored := &subv1.Gateway{ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: g.node}}
	if next.status == nil {
		if err := g.deleteIfPresent(ctx, stored); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the node's Gateway: %w", err)
		}
		return nil
	}

	_, err := controllerutil.CreateOrUpdate(ctx, g.Client, stored, func() error {
		if g.isWorthWriting(stored.Status, *next.status) {
			stored.Status = *next.status.DeepCopy()
			g.latencyWritten = time.Now()
		}
		if len(next.inUse.Ports) > 0 {
			encoded, _ := json.Marshal(next.inUse) // It is plain data.
			metav1.SetMetaDataAnnotation(&stored.ObjectMeta, fleetv1.InUseAnnotation, string(encoded))
		}
		contract.SetObstacles(stored, next.obstacles)
		return controllerutil.SetOwnerReference(next.node, stored, g.Scheme())
	})
	if err != nil {
		return fmt.Errorf("writing the node's Gateway: %w", err)
	}
	return nil
}

// deleteIfPresent asks the cache first, so that an object that is gone costs no request.
func (g *Gateway) deleteIfPresent(ctx context.Context, obj client.Object) error {
	if err := g.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return err
	}
	return g.Delete(ctx, obj)
}

func connectionStatus(p peer, report wire.Report, fromHub bool) subv1.Connection {
	connection := subv1.Connection{Status: subv1.ConnectionError, Endpoint: p.announced}
	switch {
	case p.fault != nil:
		connection.StatusMessage = p.fault.Error()
	case report.Connected:
		connection.Status = subv1.Connected
		connection.StatusMessage = describePath(report)
		connection.LatencyRTT = latencyOf(report)
	case !report.Tried:
		connection.Status = subv1.Connecting
		connection.StatusMessage = "waiting for the first probe"
	case p.IsHub:
		connection.StatusMessage = fleetv1.LinkSilent + ": open UDP to " + strings.Join(p.Candidates, " or ")
	case fromHub:
		connection.StatusMessage = fleetv1.LinkSilent + ": the edge is offline, or the hub's UDP port is closed to it"
	default:
		connection.StatusMessage = fleetv1.LinkSilent + " on any path"
	}
	return connection
}

func describePath(report wire.Report) string {
	switch {
	case report.Relayed:
		return "through the hub"
	case report.Narrow:
		return "direct, but " + fleetv1.LinkNarrow
	default:
		return "direct"
	}
}

func latencyOf(report wire.Report) *subv1.LatencyRTT {
	text := func(d time.Duration) string { return d.Round(10 * time.Microsecond).String() }
	return &subv1.LatencyRTT{
		Last:    text(report.Last),
		Min:     text(report.Min),
		Average: text(report.Average),
		Max:     text(report.Max),
		StdDev:  text(report.StdDev),
	}
}

// isWorthWriting is false if only round-trip times differ, and by little, so that a settled tunnel causes no writes.
func (g *Gateway) isWorthWriting(stored, next subv1.GatewayStatus) bool {
	// With the new times in it, this differs from next only in what else has changed.
	withNewTimes := *stored.DeepCopy()
	latencyMoved := false
	for i := range min(len(stored.Connections), len(next.Connections)) {
		before := stored.Connections[i].LatencyRTT
		after := next.Connections[i].LatencyRTT
		if before == nil || after == nil {
			continue
		}
		if hasMoved(before, after) {
			latencyMoved = true
		}
		withNewTimes.Connections[i].LatencyRTT = after
	}
	if !equality.Semantic.DeepEqual(withNewTimes, next) {
		return true
	}
	return latencyMoved && time.Since(g.latencyWritten) > latencyInterval
}

func hasMoved(before, after *subv1.LatencyRTT) bool {
	// What cannot be read has moved.
	was, _ := time.ParseDuration(before.Average)
	is, _ := time.ParseDuration(after.Average)
	tolerance := max(2*time.Millisecond, min(was, is)/4)
	return (was - is).Abs() > tolerance
}

//go:build bench

package bench

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/router"
	. "skerry.dev/skerry/test/labtest"
)

const (
	movedHost = "moved.example.com"
	// lookEvery is the time between two pings, and between two looks at the move. A router takes 20 connections a second.
	lookEvery = 100 * time.Millisecond
)

// BenchmarkMove moves a world of 2 GiB between two edges behind NAT, beside a restart of its server and one TCP stream.
func BenchmarkMove(b *testing.B) {
	oneSize(b, "it moves one world")
	lab := Start(b, "--nodes", "real", "--no-example")
	hub := lab.Cluster(b, "hub")
	hub.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: moved}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata: {name: moved, namespace: moved}
spec: {placement: {clusterSelector: {}}}`)
	placeServer(hub, "edge-1", "first")
	server := Federated("MinecraftServer", "moved/world")
	hub.AwaitHome(server, "world", "edge-1")
	pings := startPinging(b, hub.Router)
	pings.downtimeUntil(b, "first")
	regions := writeRegions(b, onlyMatch(b, volumesOf(lab, "edge-1")))
	stream := plainStream(b, lab.Cluster(b, "edge-1"), lab.Cluster(b, "edge-2"))

	var restarts []float64
	for _, motd := range []string{"second", "third", "fourth"} {
		pings.forgetGaps()
		placeServer(hub, "edge-1", motd)
		restarts = append(restarts, pings.downtimeUntil(b, motd))
		hub.AwaitFederated(server, true, map[string]string{"edge-1": ""})
	}
	streamBefore := stream()

	pings.forgetGaps()
	placeServer(hub, "edge-2", "fourth")
	move := &watchedMove{hub: hub, server: server, regions: regions, targets: volumesOf(lab, "edge-2"), pods: map[string]*watchedPod{}}
	move.watch(b)
	downtime := pings.downtimeUntil(b, "fourth")
	streamAfter := stream()
	Must(b, Equal(hashRegions(b, onlyMatch(b, move.targets)), hashRegions(b, regions.dir)))

	bulk := movedSize / 1e6 / move.bulkEnd.Sub(move.bulkStart).Seconds()
	plain := (streamBefore + streamAfter) / 2
	b.Logf("restarts: %.1f s; one stream: %.0f MB/s before the move, and %.0f after", restarts, streamBefore, streamAfter)
	b.ReportMetric(downtime, "s-down-move")
	b.ReportMetric(median(restarts), "s-down-restart")
	b.ReportMetric(downtime-median(restarts), "s-longer")
	b.ReportMetric(bulk, "MB/s-bulk")
	b.ReportMetric(plain, "MB/s-stream")
	b.ReportMetric(bulk/plain, "bulk/stream")
	Must(b, Equal(len(move.pods), 2))
	for side, pod := range move.pods {
		b.ReportMetric(pod.peakMiB, "MiB-"+side)
	}
	b.ReportMetric(0, "ns/op")
}

// placeServer restarts the server if the message is new, and moves it if the edge is.
func placeServer(hub *Cluster, edge, motd string) {
	hub.ApplyYAML(`
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftServer
metadata: {name: world, namespace: moved}
spec:
  placement: {clusters: [{name: %s}]}
  template:
    spec:
      hostnames: [%s]
      storage: {size: 4Gi}
      drainSettle: 2s
      template:
        spec:
          containers: [{name: game, image: skerry-lobby, imagePullPolicy: IfNotPresent, env: [{name: MOTD, value: %s}]}]`,
		edge, movedHost, motd)
}

// volumesOf returns a pattern for the folders of an edge's volumes.
func volumesOf(lab *Lab, edge string) string {
	return filepath.Join(lab.Dir, edge, "nodes", "*", "lib", "volumes", "pvc-*")
}

func onlyMatch(b *testing.B, pattern string) string {
	matches, err := filepath.Glob(pattern)
	Must(b, errors.Join(err, Equal(len(matches), 1)))
	return matches[0]
}

// plainStream returns a function that measures TCP from a pod on one edge to a pod on the other, in MB/s.
func plainStream(b *testing.B, from, to *Cluster) func() float64 {
	from.Await(Named[corev1.ServiceAccount]("moved/default"))
	to.Await(Named[corev1.ServiceAccount]("moved/default"))
	source := from.StartEcho("moved", "source", from.Name)
	sink := to.StartEcho("moved", "sink", to.Name)
	Must(b, sink.Do(func() error { return startSink(b) }))
	to.ApplyYAML(`
apiVersion: v1
kind: Service
metadata: {name: sink, namespace: moved}
spec: {selector: {pod: sink}, ports: [{port: %d}]}
---
apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ServiceExport
metadata: {name: sink, namespace: moved}`, sinkPort)

	return func() float64 {
		var conn net.Conn
		Eventually(b, func() error {
			addresses, err := source.Resolve("sink.moved.svc.clusterset.local", true)
			if err != nil {
				return err
			}
			conn, err = source.Dial("tcp", netip.AddrPortFrom(addresses[0], sinkPort))
			return err
		})
		defer conn.Close()
		const size = 1 << 30
		chunk := make([]byte, 128<<10)
		start := time.Now()
		for range size / len(chunk) {
			_, err := conn.Write(chunk)
			Must(b, err)
		}
		Must(b, conn.(*net.TCPConn).CloseWrite())
		// The sink closes its end when it has read everything.
		_, err := io.Copy(io.Discard, conn)
		Must(b, err)
		return size / 1e6 / time.Since(start).Seconds()
	}
}

// pinger notes when the game itself, and not a router in its place, answers under its host name.
type pinger struct {
	mutex      sync.Mutex
	answeredAt time.Time
	motd       string
	longestGap time.Duration
}

func startPinging(b *testing.B, address string) *pinger {
	p := &pinger{}
	go func() {
		for b.Context().Err() == nil {
			p.ping(b.Context(), address)
			time.Sleep(lookEvery)
		}
	}()
	return p
}

func (p *pinger) ping(ctx context.Context, address string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	answer, _, err := mcproto.Pinger{Host: movedHost}.Ping(ctx, address)
	ofRouter := []string{router.VersionName, router.AsleepName, router.MovingName}
	if err != nil || slices.Contains(ofRouter, answer.Version.Name) {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.longestGap = max(p.longestGap, time.Since(p.answeredAt))
	p.answeredAt = time.Now()
	p.motd = string(answer.Description)
}

func (p *pinger) forgetGaps() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.longestGap = 0
}

// downtimeUntil waits for a new answer with a message, and returns the longest time between two answers, in seconds.
func (p *pinger) downtimeUntil(b *testing.B, motd string) (seconds float64) {
	start := time.Now()
	Eventually(b, func() error {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		seconds = p.longestGap.Seconds()
		return errors.Join(Equal(p.motd, motd), Equal(p.answeredAt.After(start), true))
	})
	return seconds
}

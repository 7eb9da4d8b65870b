package minecraft

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/sidecar"
)

// scriptedPod is a sidecar that answers with the next of kept, and a proxy that takes every reload.
type scriptedPod struct {
	kept           chan []string
	lists, reloads chan struct{}
}

func (p scriptedPod) attach(_ *corev1.Pod, container string) sidecar.Console {
	return func(ctx context.Context, in io.Reader, out io.Writer) error {
		if container != gamepod.BackendsContainer {
			p.reloads <- struct{}{}
			_, err := fmt.Fprintln(out, "Velocity configuration successfully reloaded")
			return err
		}
		var orders sidecar.Orders
		if err := json.NewDecoder(bufio.NewReader(in)).Decode(&orders); err != nil {
			return err
		}
		p.lists <- struct{}{}
		select {
		case kept := <-p.kept:
			return json.NewEncoder(out).Encode(map[string]any{"id": orders.ID, "kept": kept})
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p scriptedPod) expect(t *testing.T, lists, reloads int) {
	t.Helper()
	synctest.Wait()
	if len(p.lists) != lists || len(p.reloads) != reloads {
		t.Fatalf("%d lists and %d reloads, want %d and %d", len(p.lists), len(p.reloads), lists, reloads)
	}
}

func startApplier(t *testing.T) (*backendsApplier, scriptedPod, *backendsJob) {
	pod := scriptedPod{kept: make(chan []string), lists: make(chan struct{}, 10), reloads: make(chan struct{}, 10)}
	applier := &backendsApplier{attach: pod.attach}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[ctrl.Request]())
	t.Cleanup(queue.ShutDown)
	if err := applier.Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	server := &minecraftv1.MinecraftServer{}
	server.Spec.Type = "VELOCITY"
	server.Spec.Version = "latest"
	server.Name = "proxy"
	plan, err := gamepod.For(server, "skerry")
	if err != nil {
		t.Fatal(err)
	}
	return applier, pod, &backendsJob{pod: plan.Pod}
}

func TestAProxyHasOneAttemptAtATimeThoughItWasForgottenBetween(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		applier, pod, job := startApplier(t)
		applier.follow(ctrl.Request{}, job)
		pod.expect(t, 1, 0)
		applier.follow(ctrl.Request{}, nil)
		applier.follow(ctrl.Request{}, job)
		pod.expect(t, 1, 0)
		pod.kept <- nil
		pod.expect(t, 2, 1)
		pod.kept <- nil
		pod.expect(t, 2, 2)

		applier.follow(ctrl.Request{}, nil)
		synctest.Wait()
		if len(applier.proxies) > 0 {
			t.Error("the proxy is not forgotten")
		}
	})
}

func TestAProxyIsReloadedOnceMoreWhenAKeptNameHasEmptied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		applier, pod, job := startApplier(t)
		applier.follow(ctrl.Request{}, job)
		pod.kept <- []string{"arena"}
		pod.kept <- []string{"arena"}
		pod.expect(t, 2, 1)
		pod.kept <- nil
		time.Sleep(2 * maxReloadRetry) // On the test's own clock.
		pod.expect(t, 3, 2)
	})
}

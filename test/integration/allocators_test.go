//go:build e2e

package integration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	. "skerry.dev/skerry/test/internal/labtest"
)

// watchForDuplicates follows every change of every PublicIP, until the check that it returns is called.
func watchForDuplicates(t *testing.T, hub *Cluster) (none func()) {
	watcher, err := client.NewWithWatch(hub.Config, client.Options{Scheme: hub.Scheme()})
	Must(t, err)
	changes, err := watcher.Watch(t.Context(), &apinetv1.PublicIPList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	Must(t, err)
	var stopped atomic.Bool
	var watching errgroup.Group
	watching.Go(func() (err error) {
		holders, seen := map[apinetv1.IP]types.UID{}, 0
		for change := range changes.ResultChan() {
			claim, is := change.Object.(*apinetv1.PublicIP)
			if !is {
				break
			}
			maps.DeleteFunc(holders, func(ip apinetv1.IP, uid types.UID) bool {
				if uid == claim.UID && ip != claim.Status.IP && claim.DeletionTimestamp == nil {
					err = errors.Join(err, fmt.Errorf("%s has moved from %s to %q", claim.Name, ip, claim.Status.IP))
				}
				return uid == claim.UID
			})
			if ip := claim.Status.IP; ip != "" && change.Type != watch.Deleted {
				if other, taken := holders[ip]; taken {
					err = errors.Join(err, fmt.Errorf("%s is held by %s and %s", ip, other, claim.UID))
				}
				holders[ip], seen = claim.UID, seen+1
			}
		}
		t.Logf("the watch saw %d grants", seen)
		return errors.Join(err, Equal(stopped.Load(), true), Equal(seen > 300, true))
	})
	return func() {
		stopped.Store(true)
		changes.Stop()
		Must(t, watching.Wait())
	}
}

func TestLongTwoAllocatorsKilledAtRandom(t *testing.T) {
	t.Parallel()
	const creates, poolSize, liveAtOnce = 1000, 62, 25
	lab := Start(t, "--no-example")
	hub := lab.Cluster(t, "hub")
	clusters := []*Cluster{lab.Cluster(t, "edge-1"), lab.Cluster(t, "edge-2"), hub}
	pool := hub.Pool("pool", true, "cidrs: [192.0.2.0/26]")
	hub.Merge(Named[appsv1.Deployment]("skerry-system/skerry-hub"),
		`{"spec": {"template": {"spec": {"containers": [{"name": "hub", "image": "skerry", "args": ["hub", "--controllers=registration,federation"]}]}}}}`)
	none, kubeconfig := watchForDuplicates(t, hub), hub.KubeconfigOf("skerry-system/skerry-hub")
	var kills atomic.Int32
	var allocators, users errgroup.Group
	running, stop := context.WithCancel(t.Context())
	defer stop()
	for seed := range uint64(2) {
		allocators.Go(func() error {
			for random := rand.New(rand.NewPCG(seed, 1)); running.Err() == nil; kills.Add(1) {
				cmd := Command("skerry", "--kubeconfig", kubeconfig, "hub", "--controllers=addresses", "--leader-elect=false", "--health-address=0", "--metrics-address=0")
				if err := cmd.Start(); err != nil {
					return err
				}
				select {
				case <-time.After(time.Duration(500+random.IntN(4000)) * time.Millisecond):
				case <-running.Done():
				}
				_, _ = cmd.Process.Kill(), cmd.Wait() // It ends by the signal.
			}
			return nil
		})
	}
	// Three clusters want more than the pool has. Most objects get their address before they go, and some are deleted on the way.
	for n, c := range clusters {
		users.Go(func() (err error) {
			random, name := rand.New(rand.NewPCG(uint64(n), 2)), func(i int) *netv1.VirtualIP { return Named[netv1.VirtualIP](fmt.Sprint("default/vip-", i)) }
			for i := 0; i <= creates/3+liveAtOnce && err == nil; i++ {
				if err = c.Create(t.Context(), name(i)); err != nil || i < liveAtOnce {
					continue
				}
				old := name(i - liveAtOnce)
				if random.IntN(4) > 0 {
					err = wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return c.Read(old) == nil && old.Status.IP != "", nil })
				}
				err = errors.Join(err, c.Delete(t.Context(), old))
			}
			for i := creates/3 + 1; i <= creates/3+liveAtOnce/2; i++ {
				err = errors.Join(err, c.Delete(t.Context(), name(i)))
			}
			return err
		})
	}
	Must(t, users.Wait())
	Eventually(t, func() error {
		var locks apinetv1.AllocationList
		var twins apinetv1.PublicIPList
		var shown, locked []apinetv1.IP
		err := errors.Join(hub.List(t.Context(), &locks), hub.List(t.Context(), &twins), hub.Read(pool))
		for _, c := range clusters {
			var vips netv1.VirtualIPList
			err = errors.Join(err, c.List(t.Context(), &vips))
			for _, vip := range vips.Items {
				shown = append(shown, vip.Status.IP)
			}
		}
		for _, lock := range locks.Items {
			locked = append(locked, lock.Spec.IP)
		}
		slices.Sort(shown)
		slices.Sort(locked)
		const left = 3 * (liveAtOnce - liveAtOnce/2)
		return errors.Join(err, Equal(locked, shown), Equal([]int{len(locked), len(twins.Items), int(pool.Status.Free)}, []int{left, left, poolSize - left}))
	})
	none()
	stop()
	Must(t, allocators.Wait())
	t.Logf("the allocators were killed %d times", kills.Load())
}

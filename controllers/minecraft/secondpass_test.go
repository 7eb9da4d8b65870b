package minecraft_test

import (
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

// idleManager starts no controller, so its reconcilers run only when the test calls them.
type idleManager struct{ ctrl.Manager }

func (idleManager) Add(manager.Runnable) error { return nil }

// reconcileAll has each reconciler go over every object of its kind, of which there has to be one.
func (f *fixture) reconcileAll() {
	f.t.Helper()
	for _, c := range f.controllers {
		Must(f.t, f.List(f.t.Context(), c.kind, client.InNamespace(f.ns)))
		if meta.LenList(c.kind) == 0 {
			f.t.Fatalf("%T has nothing to reconcile", c.reconciler)
		}
		Must(f.t, meta.EachListItem(c.kind, func(obj runtime.Object) error {
			request := ctrl.Request{NamespacedName: client.ObjectKeyFromObject(obj.(client.Object))}
			_, err := c.reconciler.Reconcile(f.t.Context(), request)
			return err
		}))
	}
}

func TestNeitherASecondPassNorARestartWritesAnything(t *testing.T) {
	f := start(t)
	server := f.putServer("solo", `{`+lobbyPod+`}`)
	fleet := f.putFleet(fleetSpec("skerry-lobby", "", 1))
	statefulSet := put[minecraftv1.MinecraftStatefulSet](f, "world", `{sleep: {idleTimeout: 1h}, template: {spec: {%s}}}`, lobbyPod)
	autoscaler := put[minecraftv1.MinecraftServerAutoscaler](f, "a", `{targetDeployment: lobby, type: SERVER}`)
	claim := put[minecraftv1.MinecraftServerClaim](f, "match", `{deployment: lobby}`)
	backup := f.putBackup(`schedule: "0 0 29 2 *"`)
	wake := put[minecraftv1.MinecraftCommand](f, "wake", `{user: alex, action: Wake, server: solo}`)
	player := f.join(server)
	f.AwaitReady(wake, true)
	f.AwaitReady(claim, true)
	f.AwaitCounts(fleet, 2, 1, 0)
	f.AwaitReady(statefulSet, true)
	f.AwaitReady(autoscaler, true)
	f.AwaitReady(backup, true)
	Eventually(t, func() error {
		var policies networkingv1.NetworkPolicyList
		Must(t, f.List(t.Context(), &policies, client.InNamespace(f.ns)))
		// The fleet has one, and the other servers share one.
		return Equal(len(policies.Items), 2)
	})

	// The last of the controllers' own writes may still be under way.
	Eventually(t, func() error { return Equal(f.agent.Account.WritesDuring(f.reconcileAll), nil) })

	t.Log("a new agent, which has pinged no game yet, takes the stored state as it is")
	f.agent.Stop()
	f.runAgent(func(mgr ctrl.Manager) error { return f.setUpControllers(idleManager{mgr}) })
	f.clock.Skip(time.Minute)
	Must(t, Equal(f.agent.Account.WritesDuring(f.reconcileAll), nil))
	Must(t, player.Connected())
}

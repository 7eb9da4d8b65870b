package minecraft_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/controllers/minecraft"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	. "skerry.dev/skerry/test/labtest"
)

func TestMain(m *testing.M) { Main(m) }

const (
	minecraftObject = `{apiVersion: minecraft.skerry.dev/v1alpha1, kind: Minecraft%s,
  metadata: {name: %q, namespace: %s}, spec: %s}`
	// The tests drain a server only once it has counted its players, so it need not wait for any who are logging in.
	lobbyPod = `drainSettle: 0s, template: {spec: {containers: [{name: game, image: skerry-lobby}]}}`
)

// fixture is a namespace with reconcilers and a clock of its own.
// Its workloads take no host names, as each manager would delete the HostnameRecords of the namespaces that it cannot see.
// No test waits for the garbage collector, which learns of a new cluster's CRDs only after 30 seconds.
type fixture struct {
	*Cluster
	t     *testing.T
	ns    string
	clock *SkippingClock

	agent       *Manager
	controllers []controller
}

// controller is a reconciler, with an empty list of the kind that its requests are for.
type controller struct {
	reconciler interface {
		reconcile.Reconciler
		SetupWithManager(ctrl.Manager) error
	}
	kind client.ObjectList
}

// start makes t a parallel test, and runs every reconciler for it.
func start(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	c := OneCluster(t)
	f := &fixture{Cluster: c, t: t, ns: c.TestNamespace(), clock: &SkippingClock{}}
	f.runAgent(f.setUpControllers)
	return f
}

// runAgent gives the manager the agent's account, and a cache that is as narrow as the agent's.
func (f *fixture) runAgent(setup func(ctrl.Manager) error) {
	f.t.Helper()
	hasRole, err := labels.Parse(minecraftv1.RoleLabel)
	Must(f.t, err)
	watched := cache.Options{
		DefaultNamespaces: map[string]cache.Config{f.ns: {}},
		DefaultTransform:  cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:                   {Label: hasRole},
			&corev1.PersistentVolumeClaim{}: {Label: hasRole},
			&policyv1.PodDisruptionBudget{}: {Label: hasRole},
		},
	}
	f.agent = f.RunWith(AgentAccount, ctrl.Options{Cache: watched}, setup)
}

func (f *fixture) setUpControllers(mgr ctrl.Manager) error {
	// No node has this image, so the pods that work on worlds never start.
	const image = "in-the-test"
	f.controllers = []controller{
		{&minecraft.MinecraftServerReconciler{Clock: f.clock, Image: image}, &minecraftv1.MinecraftServerList{}},
		{&minecraft.MinecraftServerSetReconciler{}, &minecraftv1.MinecraftServerSetList{}},
		{&minecraft.MinecraftDeploymentReconciler{Clock: f.clock}, &minecraftv1.MinecraftDeploymentList{}},
		{&minecraft.MinecraftStatefulSetReconciler{Clock: f.clock}, &minecraftv1.MinecraftStatefulSetList{}},
		{&minecraft.MinecraftServerAutoscalerReconciler{Clock: f.clock}, &minecraftv1.MinecraftServerAutoscalerList{}},
		{&minecraft.MinecraftServerClaimReconciler{}, &minecraftv1.MinecraftServerClaimList{}},
		{&minecraft.MinecraftBackupReconciler{Clock: f.clock, Image: image}, &minecraftv1.MinecraftBackupList{}},
		{&minecraft.MinecraftCommandReconciler{Image: image}, &minecraftv1.MinecraftCommandList{}},
		{&minecraft.NetworkPolicyReconciler{}, &networkingv1.NetworkPolicyList{}},
	}
	for _, c := range f.controllers {
		if err := c.reconciler.SetupWithManager(mgr); err != nil {
			return err
		}
	}
	return nil
}

// skip moves the clock ahead. An edit of obj stands in for its timer, which would have fired meanwhile.
func (f *fixture) skip(d time.Duration, obj client.Object) {
	f.t.Helper()
	f.clock.Skip(d)
	f.Merge(obj, `{"metadata": {"annotations": {"test": %q}}}`, f.clock.Now())
}

// put applies one of the Minecraft kinds.
func put[T any, P interface {
	*T
	client.Object
}](f *fixture, name, spec string, args ...any) P {
	f.t.Helper()
	kind := strings.TrimPrefix(reflect.TypeFor[T]().Name(), "Minecraft")
	f.ApplyYAML(minecraftObject, kind, name, f.ns, fmt.Sprintf(spec, args...))
	return Named[T, P](f.ns + "/" + name)
}

func (f *fixture) putServer(name, spec string) *minecraftv1.MinecraftServer {
	f.t.Helper()
	return put[minecraftv1.MinecraftServer](f, name, "%s", spec)
}

func (f *fixture) putFleet(spec string) *minecraftv1.MinecraftDeployment {
	f.t.Helper()
	return put[minecraftv1.MinecraftDeployment](f, "lobby", "%s", spec)
}

func (f *fixture) server(name string) *minecraftv1.MinecraftServer {
	return Named[minecraftv1.MinecraftServer](f.ns + "/" + name)
}

func (f *fixture) pod(name string) *corev1.Pod { return Named[corev1.Pod](f.ns + "/" + name) }

// join puts a player on an empty server, with no router between, and waits until the server has counted them.
func (f *fixture) join(server *minecraftv1.MinecraftServer) *Player {
	f.t.Helper()
	f.AwaitReady(server, true)
	player := Join(f.t, gamepod.Address(server.Status.PodIP, server.Status.Port), "localhost", "alex")
	f.Await(server, func() error { return Equal(server.Status.PlayerCount, 1) })
	return player
}

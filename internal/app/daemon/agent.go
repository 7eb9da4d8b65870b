package daemon

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/controllers/fleet"
	"skerry.dev/skerry/controllers/minecraft"
	"skerry.dev/skerry/controllers/resourcepack"
	"skerry.dev/skerry/internal/fleet/hublink"
	"skerry.dev/skerry/internal/fleet/work"
	"skerry.dev/skerry/internal/kube/metrics"
	"skerry.dev/skerry/internal/minecraft/nodedrain"
	"skerry.dev/skerry/internal/minecraft/reporter"
	"skerry.dev/skerry/internal/minecraft/router"
)

// Agent runs on every cluster.
var Agent = Process{name: "skerry-agent", controllers: agentControllers, watched: agentWatched}

func agentControllers(clock clock.PassiveClock, image string, _ bool) map[string][]reconciler {
	setupSelf := func(mgr ctrl.Manager) error { return hublink.SetupSelf(mgr, clock) }
	setupPacks := func(mgr ctrl.Manager) error {
		r := &resourcepack.DefinitionReconciler{Clock: clock, Administrator: administrator(mgr)}
		return r.SetupWithManager(mgr)
	}
	setupTunnel := func(mgr ctrl.Manager) error {
		r := &fleet.SubmarinerOperatorReconciler{Clock: clock, Image: image, RESTConfig: administrator(mgr)}
		return r.SetupWithManager(mgr)
	}
	return map[string][]reconciler{
		"delivery": {
			&fleet.ConnectionHubReconciler{InstanceType: fleetv1.InstanceTypePhysical},
			&fleet.CloudInstanceReconciler{Clock: clock},
			metrics.Source(hubLinkMetrics),
			setupFunc(setupSelf),
		},
		"packs": {
			setupFunc(setupPacks),
			metrics.Source(packMetrics),
		},
		"tunnel": {
			setupFunc(setupTunnel),
			&reporter.Reporter{Workloads: router.ReportedWorkloads, Backends: router.ReportedBackends, Clock: clock},
			metrics.Source(tunnelMetrics),
		},
		"networking": {setupFunc(followHub)},
		"minecraft": {
			&minecraft.MinecraftServerReconciler{Clock: clock, Image: image},
			&minecraft.MinecraftServerSetReconciler{},
			&minecraft.MinecraftDeploymentReconciler{Clock: clock},
			&minecraft.MinecraftStatefulSetReconciler{Clock: clock},
			&minecraft.MinecraftServerAutoscalerReconciler{Clock: clock},
			claimReconciler(image),
			&minecraft.MinecraftBackupReconciler{Clock: clock, Image: image},
			&minecraft.MinecraftCommandReconciler{Image: image},
			&nodedrain.AgentBudget{},
			metrics.Source(minecraftMetrics),
			&minecraft.NetworkPolicyReconciler{},
			&minecraft.BedrockReconciler{},
		},
	}
}

func agentWatched() map[client.Object]cache.ByObject {
	ours := labelled(minecraftv1.RoleLabel)
	inSystemNamespace := cache.ByObject{Namespaces: map[string]cache.Config{fleetv1.SystemNamespace: {}}}
	return map[client.Object]cache.ByObject{
		&corev1.Pod{}:                   ours,
		&corev1.PersistentVolumeClaim{}: ours,
		&policyv1.PodDisruptionBudget{}: ours,
		&corev1.Node{}:                  {Transform: onlyCordon},
		&corev1.Secret{}:                inSystemNamespace,
	}
}

func administrator(mgr ctrl.Manager) *rest.Config {
	return work.ActAs(mgr.GetConfig(), fleetv1.SystemNamespace, work.ApplierAccount)
}

func onlyCordon(obj any) (any, error) {
	if node, ok := obj.(*corev1.Node); ok {
		node.Status = corev1.NodeStatus{}
		node.ManagedFields = nil
		node.Annotations = nil
	}
	return obj, nil
}

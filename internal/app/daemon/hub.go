package daemon

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/controllers/fleet"
	"skerry.dev/skerry/controllers/submarineragent"
	"skerry.dev/skerry/internal/addresses/allocator"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/work"
	"skerry.dev/skerry/internal/kube/metrics"
	"skerry.dev/skerry/internal/minecraft/commandhub"
	"skerry.dev/skerry/internal/minecraft/networkhub"
	"skerry.dev/skerry/internal/tunnel/gateway"
)

// Hub runs on the hub.
var Hub = Process{name: "skerry-hub", controllers: hubControllers, watched: hubWatched}

func hubControllers(clock clock.PassiveClock, image string, runsAll bool) map[string][]reconciler {
	setupExpiry := func(mgr ctrl.Manager) error { return work.SetupExpiry(mgr, clock) }
	setupAddOn := func(mgr ctrl.Manager) error {
		_, err := submarineragent.NewSubmarinerAgentController(mgr, submarineragent.Options{Clock: clock, OnlyOnRequest: runsAll})
		return err
	}
	return map[string][]reconciler{
		"registration": {
			&fleet.ConnectionHubReconciler{InstanceType: fleetv1.InstanceTypeCloud},
			&fleet.PhysicalInstanceReconciler{Clock: clock, Image: image},
			setupFunc(setupExpiry),
		},
		"federation": {
			&fleet.FederationOperatorReconciler{Clock: clock},
			&fleet.FederationHostReconciler{},
			&fleet.FederationMemberReconciler{Clock: clock},
			&commandhub.Reconciler{},
			&networkhub.Reconciler{},
			metrics.Source(memberMetrics),
		},
		"tunnel": {
			&fleet.SubmarinerReconciler{},
			&fleet.SubmarinerBrokerReconciler{},
		},
		"addresses": {
			&allocator.Allocator{},
			metrics.Source(addressMetrics),
		},
		"submariner-addon": {setupFunc(setupAddOn)},
	}
}

func hubWatched() map[client.Object]cache.ByObject {
	ours := labelled(fleetv1.ClusterLabel)
	return map[client.Object]cache.ByObject{
		&corev1.ServiceAccount{}: ours,
		&rbacv1.Role{}:           ours,
		&rbacv1.RoleBinding{}:    ours,
		&coordinationv1.Lease{}:  ours,
		&corev1.Pod{}:            edgereport.OnlyRouterPods(),
		&corev1.Node{}:           {Transform: gateway.OnlyNetwork},
		&corev1.Service{}:        {Transform: onlyLoadBalancers},
	}
}

// onlyLoadBalancers empties the other Services, but for the router's. Kubernetes selects by spec.type only from 1.31 on.
func onlyLoadBalancers(obj any) (any, error) {
	service, isService := obj.(*corev1.Service)
	if !isService || service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		return obj, nil
	}
	if service.Namespace == fleetv1.SystemNamespace && service.Name == edgereport.RouterService {
		return obj, nil
	}
	identity := metav1.ObjectMeta{
		Namespace:       service.Namespace,
		Name:            service.Name,
		UID:             service.UID,
		ResourceVersion: service.ResourceVersion,
	}
	return &corev1.Service{ObjectMeta: identity}, nil
}

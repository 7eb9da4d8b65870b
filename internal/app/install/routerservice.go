package install

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/backends"
)

// routerService has the policy Local, as with Cluster a node hides the players' addresses behind its own.
func routerService(settings Settings) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: inSystem(routerComponent.name()),
		Spec: corev1.ServiceSpec{
			Type:           settings.RouterService,
			Selector:       routerComponent.labels(),
			IPFamilyPolicy: ptr.To(corev1.IPFamilyPolicyPreferDualStack),
			Ports: []corev1.ServicePort{{
				Name:       "minecraft",
				Port:       minecraftv1.DefaultPort,
				TargetPort: intstr.FromString("minecraft"),
			}},
		},
	}
	if settings.RouterService != corev1.ServiceTypeClusterIP && !settings.keepTrafficPolicy {
		service.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	}
	return service
}

// internalRouterService is for the sidecars of proxies. It is apart from the players' Service, which may face the internet.
func internalRouterService() *corev1.Service {
	return &corev1.Service{
		ObjectMeta: inSystem(backends.RouterService),
		Spec: corev1.ServiceSpec{
			Selector:       routerComponent.labels(),
			IPFamilyPolicy: ptr.To(corev1.IPFamilyPolicyPreferDualStack),
			Ports:          []corev1.ServicePort{{Name: "proxies", Port: backends.RouterPort, TargetPort: intstr.FromString("proxies")}},
		},
	}
}

// keepsTrafficPolicy says whether the router's Service stays at the policy Cluster. A change makes k3s replace the pods of its
// load balancer, which would drop the players who come through them.
func (c *Cluster) keepsTrafficPolicy(ctx context.Context, service *corev1.Service) (bool, error) {
	if service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyCluster {
		return false, nil
	}
	if hasOwnTrafficPolicy(service) {
		return true, nil
	}
	var balancers corev1.PodList
	if err := c.List(ctx, &balancers, client.MatchingLabels{skerrymeta.K3sServiceLabel: service.Name}); err != nil {
		return false, fmt.Errorf("listing the pods of k3s's load balancer: %w", err)
	}
	if len(balancers.Items) == 0 {
		return false, nil
	}
	playing, err := c.hasPlayers(ctx)
	if err != nil {
		return false, err
	}
	if playing {
		c.progress.Step("The router's Service hides players' addresses until Skerry is installed or updated while nobody plays: k3s would drop them at the change")
	}
	return playing, nil
}

// hasPlayers includes those on a hub's edges, who may have come through its router.
func (c *Cluster) hasPlayers(ctx context.Context) (bool, error) {
	edges, err := edgereport.Edges(ctx, c)
	if status.IgnoreAbsent(err) != nil {
		return false, fmt.Errorf("reading the edges' reports: %w", err)
	}
	var servers minecraftv1.MinecraftServerList
	if err := c.listIfServed(ctx, &servers); err != nil {
		return false, err
	}
	for _, edge := range edges {
		if slices.ContainsFunc(edge.Workloads, func(w edgereport.Workload) bool { return w.Players > 0 }) {
			return true, nil
		}
	}
	return slices.ContainsFunc(servers.Items, func(server minecraftv1.MinecraftServer) bool { return server.Occupied() }), nil
}

// hasOwnTrafficPolicy tells a user's choice from Kubernetes' default, which has no manager.
func hasOwnTrafficPolicy(service *corev1.Service) bool {
	manages := func(entry metav1.ManagedFieldsEntry) bool {
		if entry.Manager == owner || entry.FieldsV1 == nil {
			return false
		}
		return bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:externalTrafficPolicy"`))
	}
	return slices.ContainsFunc(service.ManagedFields, manages)
}

// placeRouter has a new router prefer the node of the one that it replaces. Under the policy Local, only such a node
// takes players, and a DNS name or a forwarded port may lead to it. Spreading the replicas of one revision weighs as much,
// so those are not drawn together.
func placeRouter(pod *corev1.PodSpec) {
	routers := &metav1.LabelSelector{MatchLabels: routerComponent.labels()}
	besideRouter := corev1.WeightedPodAffinityTerm{
		Weight:          100,
		PodAffinityTerm: corev1.PodAffinityTerm{LabelSelector: routers, TopologyKey: corev1.LabelHostname},
	}
	pod.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{besideRouter},
	}}
	pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew:           1,
		TopologyKey:       corev1.LabelHostname,
		WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector:     routers,
		MatchLabelKeys:    []string{appsv1.DefaultDeploymentUniqueLabelKey},
	}}
}

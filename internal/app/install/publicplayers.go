package install

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/bedrock"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/router"
)

// publicPods are the routers and games that an address from the hub leads to.
type publicPods struct {
	pods      sets.Set[client.ObjectKey]
	addresses sets.Set[apinetv1.IP]
	// privatePool is true if one of the addresses is a private one, which players from private networks can come by.
	privatePool bool
}

func (p publicPods) leadsTo(pod client.ObjectKey) bool { return p.pods.Has(pod) }

// throughTunnel returns how many of a router's players may depend on the tunnel.
func (p publicPods) throughTunnel(pod client.ObjectKey, players router.PlayerCount) int32 {
	switch {
	case !p.leadsTo(pod):
		return players.All - players.Private - players.Internet
	case p.privatePool:
		return players.All
	}
	return players.All - players.Private
}

func (d *drain) publicPods(ctx context.Context) (publicPods, error) {
	public := publicPods{pods: sets.New[client.ObjectKey](), addresses: sets.New[apinetv1.IP]()}
	if !d.hasTunnel {
		return public, nil
	}
	routers, err := d.podsOf(ctx, routerComponent)
	if err != nil {
		return publicPods{}, err
	}
	var games corev1.PodList
	if err := d.List(ctx, &games, client.MatchingLabels{minecraftv1.RoleLabel: gamepod.RoleGame}); err != nil {
		return publicPods{}, fmt.Errorf("listing the games' pods: %w", err)
	}
	services, err := d.publicServices(ctx)
	if err != nil {
		return publicPods{}, err
	}
	var interfaces netv1.NetworkInterfaceList
	if err := d.listIfServed(ctx, &interfaces); err != nil {
		return publicPods{}, err
	}

	for _, service := range services {
		address, _ := netip.ParseAddr(service.Status.LoadBalancer.Ingress[0].IP) // One that is not valid is not private.
		if address.IsPrivate() {
			public.privatePool = true
		}
	}
	for _, pod := range slices.Concat(routers, games.Items) {
		behindService := slices.ContainsFunc(services, func(service corev1.Service) bool {
			return selects(&service, &pod) || bedrock.LeadsTo(&service, &pod)
		})
		hasInterface := slices.ContainsFunc(interfaces.Items, func(nic netv1.NetworkInterface) bool {
			return nic.Namespace == pod.Namespace && nic.Spec.PodRef != nil && nic.Spec.PodRef.Name == pod.Name
		})
		if !behindService && !hasInterface {
			continue
		}
		public.pods.Insert(client.ObjectKeyFromObject(&pod))
		for _, address := range pod.Status.PodIPs {
			public.addresses.Insert(apinetv1.IP(address.IP))
		}
	}
	return public, nil
}

// publicServices returns those that have an address from the hub.
func (d *drain) publicServices(ctx context.Context) ([]corev1.Service, error) {
	var services corev1.ServiceList
	if err := d.List(ctx, &services); err != nil {
		return nil, fmt.Errorf("listing the Services: %w", err)
	}
	var public []corev1.Service
	for _, service := range services.Items {
		if netv1.IsPublic(&service) && len(service.Status.LoadBalancer.Ingress) > 0 {
			public = append(public, service)
		}
	}
	return public, nil
}

// selects disregards OpenLabel, as a server that has closed since keeps the players that the Service brought it.
func selects(service *corev1.Service, pod *corev1.Pod) bool {
	selector := service.Spec.Selector
	podLabels := labels.Merge(pod.Labels, labels.Set{minecraftv1.OpenLabel: selector[minecraftv1.OpenLabel]})
	return service.Namespace == pod.Namespace && len(selector) > 0 && labels.SelectorFromSet(selector).Matches(podLabels)
}

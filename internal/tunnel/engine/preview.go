package engine

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	operatorv1 "skerry.dev/skerry/api/submariner/v1alpha1"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/kube/status"
)

// DNSPreview is what Forward does on a cluster.
type DNSPreview struct {
	Outcome status.Condition
	// Address is where the zone is to be forwarded. Until the engine is installed, it says in words where to find that.
	Address string
	// Corefile is set if Skerry's block goes into that ConfigMap, which is not its own.
	Corefile *corev1.ConfigMap
}

// PreviewDNS changes nothing. resource is empty for a cluster that has no tunnel yet.
func PreviewDNS(ctx context.Context, c client.Client, resource *operatorv1.Submariner) (DNSPreview, error) {
	i := &Installation{Client: c, Operator: &fleetv1.SubmarinerOperator{}}
	i.Operator.Spec.Namespace = cmp.Or(resource.Namespace, fleetv1.TunnelNamespace)
	address, err := i.resolverAddress(ctx)
	if err != nil {
		return DNSPreview{}, err
	}
	address = cmp.Or(address, "<the cluster IP of the Service "+i.key(resolverName).String()+">")
	dns, err := i.loadCoreDNS(ctx, resource)
	if err != nil {
		return DNSPreview{}, err
	}
	plan, err := i.planForwarding(ctx, dns, address)
	if err != nil {
		return DNSPreview{}, err
	}
	preview := DNSPreview{Outcome: plan.outcome, Address: address}
	if plan.block != "" && !dns.takesCustom() {
		preview.Corefile = dns.main
	}
	return preview, nil
}

// GatewayPods lists the pods of the built-in engine.
func GatewayPods(ctx context.Context, c client.Reader, namespace string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := c.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels(manifests.Labels(component)))
	return pods.Items, err
}

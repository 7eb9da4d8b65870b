// Package ranges finds the address ranges of a cluster's pods and Services.
package ranges

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/netutil/cidr"
)

// OfNodes returns the nodes' podCIDRs.
func OfNodes(nodes []corev1.Node) []netip.Prefix {
	var ranges []netip.Prefix
	for _, node := range nodes {
		own, _ := cidr.Parse(node.Spec.PodCIDRs...) // The API server has checked them.
		ranges = append(ranges, own...)
	}
	return ranges
}

// Widen brings each node's range to the usual size of a cluster's, so that a new node changes nothing.
// It stops short of that size where the range would overlap one of the others.
func Widen(ofNodes, others []netip.Prefix) []netip.Prefix {
	var ranges []netip.Prefix
	for _, prefix := range ofNodes {
		ranges = append(ranges, widen(prefix, others))
	}
	return cidr.Subtract(ranges, nil).Prefixes()
}

func widen(prefix netip.Prefix, others []netip.Prefix) netip.Prefix {
	usualBits := 56
	if prefix.Addr().Is4() {
		usualBits = 16
	}
	for prefix.Bits() > usualBits {
		wider := netip.PrefixFrom(prefix.Addr(), prefix.Bits()-1).Masked()
		if slices.ContainsFunc(others, wider.Overlaps) {
			break
		}
		prefix = wider
	}
	return prefix
}

// Strays returns the addresses of the running pods that are in none of the ranges.
func Strays(pods []corev1.Pod, nodes []corev1.Node, ranges []netip.Prefix) []netip.Addr {
	known := map[string]bool{}
	for _, node := range nodes {
		known[node.Name] = true
	}
	var strays []netip.Addr
	for _, pod := range pods {
		// A deleted node's pods still show as running for a while.
		running := pod.Status.Phase == corev1.PodRunning && known[pod.Spec.NodeName]
		if !running || pod.Spec.HostNetwork {
			continue
		}
		for _, ip := range pod.Status.PodIPs {
			address, err := netip.ParseAddr(ip.IP)
			if err == nil && !cidr.Holds(ranges, address) {
				strays = append(strays, address)
			}
		}
	}
	return strays
}

// OfKubeProxy returns the pods' ranges that kubeadm has told kube-proxy, or nothing.
func OfKubeProxy(ctx context.Context, c client.Reader) ([]netip.Prefix, error) {
	stored := &corev1.ConfigMap{}
	err := c.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-proxy"}, stored)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading kube-proxy's configuration: %w", err)
	}
	var config struct {
		ClusterCIDR string `json:"clusterCIDR"`
	}
	// If it cannot be read, the nodes' ranges serve instead.
	var pods []netip.Prefix
	if err := yaml.Unmarshal([]byte(stored.Data["config.conf"]), &config); err == nil {
		pods, _ = cidr.Parse(config.ClusterCIDR)
	}
	return pods, nil
}

// OfServices asks the API server. The writer makes only dry runs, in the namespace.
func OfServices(ctx context.Context, reader client.Reader, writer client.Writer, namespace string) ([]netip.Prefix, error) {
	var list networkingv1.ServiceCIDRList
	if err := reader.List(ctx, &list); status.IgnoreAbsent(err) != nil {
		return nil, fmt.Errorf("listing the ServiceCIDRs: %w", err)
	}
	var texts []string
	for _, item := range list.Items {
		texts = append(texts, item.Spec.CIDRs...)
	}
	if len(list.Items) == 0 {
		probed, err := probeServiceRanges(ctx, writer, namespace)
		if err != nil {
			return nil, err
		}
		texts = probed
	}
	ranges, err := cidr.Parse(texts...)
	if err != nil {
		return nil, fmt.Errorf("reading the service ranges: %w", err)
	}
	return cidr.Subtract(ranges, nil).Prefixes(), nil
}

var validRange = regexp.MustCompile(`range of valid IPs is (\S+)`)

// probeServiceRanges is for Kubernetes before 1.33, where only the refusal of an address names the range.
func probeServiceRanges(ctx context.Context, writer client.Writer, namespace string) ([]string, error) {
	var texts []string
	for _, address := range []string{"192.0.2.1", "2001:db8::1"} {
		probe := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "range-probe"},
			Spec:       corev1.ServiceSpec{ClusterIP: address, Ports: []corev1.ServicePort{{Port: 1}}},
		}
		err := writer.Create(ctx, probe, client.DryRunAll)
		if err == nil {
			return nil, fmt.Errorf("the service range holds %s, which is for documentation: set serviceCIDR", address)
		}
		if !apierrors.IsInvalid(err) {
			return nil, fmt.Errorf("probing the service range: %w", err)
		}
		if match := validRange.FindStringSubmatch(err.Error()); match != nil {
			texts = append(texts, match[1])
		}
	}
	return texts, nil
}

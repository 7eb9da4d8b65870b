package check

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// listAs reads a kind of another project, whose Go types Skerry does not have. One that is not served has no objects.
func listAs[T any](ctx context.Context, c Cluster, resource schema.GroupVersionResource) ([]T, error) {
	list, err := c.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("listing the %s: %w", resource.GroupResource(), err)
	}
	if list == nil {
		return nil, nil
	}
	objects := make([]T, len(list.Items))
	for i, item := range list.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &objects[i]); err != nil {
			return nil, fmt.Errorf("decoding the %s %s: %w", item.GetKind(), item.GetName(), err)
		}
	}
	return objects, nil
}

// networkPlugin looks for a plugin that takes pods' packets past netfilter.
func (r *run) networkPlugin(ctx context.Context) []Result {
	cilium, err := r.cilium()
	if err != nil {
		return []Result{failed(NetworkPlugin, err)}
	}
	if cilium != nil {
		return []Result{judgeCilium(cilium)}
	}
	set, err := r.findDaemonSet("calico-node", "canal", "rke2-canal", "kube-flannel", "kube-flannel-ds", "kindnet", "aws-node")
	if err != nil {
		return []Result{failed(NetworkPlugin, err)}
	}
	if set.Name == "calico-node" {
		return []Result{r.judgeCalico(ctx)}
	}
	if set.Name != "" {
		return []Result{ok(NetworkPlugin, "%s leaves pods' packets to the kernel's routes and firewall", set.Name)}
	}
	nodes, err := r.nodes()
	if err != nil {
		return []Result{failed(NetworkPlugin, err)}
	}
	// k3s has flannel inside its own process.
	if slices.ContainsFunc(nodes, runsFlannel) {
		return []Result{ok(NetworkPlugin, "flannel leaves pods' packets to the kernel's routes and firewall")}
	}
	return []Result{unchecked(NetworkPlugin, "the network plugin is none that Skerry knows",
		"make sure that it takes pods' packets through netfilter, and that kube-proxy runs")}
}

func runsFlannel(node corev1.Node) bool {
	return node.Annotations["flannel.alpha.coreos.com/backend-type"] != ""
}

package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/tunnel/clusterset"
	"skerry.dev/skerry/internal/tunnel/corefile"
	"skerry.dev/skerry/internal/tunnel/engine"
)

var zone = strings.TrimSuffix(clusterset.Zone, ".")

func (r *run) dns(ctx context.Context) []Result {
	results := slices.Concat(r.coreDNS(ctx), r.nodeLocalDNS(ctx))
	return orElse(results, ok(DNS, "CoreDNS can forward %s, and no cache on the nodes is in the way", zone))
}

func (r *run) coreDNS(ctx context.Context) []Result {
	resource, err := r.resource()
	if err != nil {
		return []Result{failed(DNS, err)}
	}
	preview, err := engine.PreviewDNS(ctx, r, resource)
	if err != nil {
		return []Result{failed(DNS, err)}
	}
	byHand := fmt.Sprintf(`a server block for %s:53 with the line "forward . %s"`, zone, preview.Address)
	if !preview.Outcome.OK {
		return []Result{warning(DNS, preview.Outcome.Message, "give the cluster's DNS server "+byHand+", as the only one for that zone")}
	}
	if preview.Corefile == nil {
		return nil
	}
	manager := managerOf(preview.Corefile)
	if manager == "" {
		return nil
	}
	message := fmt.Sprintf("%s manages the Corefile, so its next update fails on Skerry's block, or takes that out for a while", manager)
	return []Result{warning(DNS, message, fmt.Sprintf("in the Corefile that it is given, add %s; Skerry then adds none", byHand))}
}

// managerOf names a tool that would put the ConfigMap back as it wants it. Its marks outlast an edit of the Corefile.
func managerOf(config *corev1.ConfigMap) string {
	if owner := metav1.GetControllerOf(config); owner != nil {
		return fmt.Sprintf("the %s %s", owner.Kind, owner.Name)
	}
	switch {
	case config.Labels["addonmanager.kubernetes.io/mode"] == "Reconcile":
		return "the add-on manager"
	case config.Annotations["argocd.argoproj.io/tracking-id"] != "":
		return "Argo CD"
	case config.Labels["app.kubernetes.io/managed-by"] == "Helm":
		return "Helm"
	}
	for _, entry := range config.ManagedFields {
		if entry.Manager == "eks" {
			return "EKS's CoreDNS add-on"
		}
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.Manager != "kubectl" {
			return "the field manager " + entry.Manager
		}
	}
	return ""
}

// clusterDNSPlaceholder is replaced by the cache itself, with an address of CoreDNS.
const clusterDNSPlaceholder = "__PILLAR__CLUSTER__DNS__"

// nodeLocalDNS finds a NodeLocal DNSCache that takes the set's names to the nodes' resolvers.
func (r *run) nodeLocalDNS(ctx context.Context) []Result {
	// The second name is Kubespray's. Each has a ConfigMap of the same name.
	key, err := r.findDaemonSet("node-local-dns", "nodelocaldns")
	if err != nil {
		return []Result{failed(DNS, err)}
	}
	if key.Name == "" {
		return nil
	}
	cure := fmt.Sprintf("in the ConfigMap %s, copy the block for the cluster's domain, name the copy %s:53, and take its health line out",
		key, zone)
	blocks, err := r.readCacheConfig(ctx, key)
	if err != nil {
		return []Result{unchecked(DNS, "the configuration of NodeLocal DNSCache cannot be read: "+err.Error(), cure)}
	}
	if _, served := corefile.Server(blocks, clusterset.Zone); served || sendsAllToCoreDNS(blocks) {
		return nil
	}
	message := fmt.Sprintf("NodeLocal DNSCache asks the nodes' resolvers for %s, and not CoreDNS, so those names do not resolve", zone)
	return []Result{warning(DNS, message, cure)}
}

func (r *run) readCacheConfig(ctx context.Context, key client.ObjectKey) ([]corefile.Block, error) {
	config := &corev1.ConfigMap{}
	if err := r.Get(ctx, key, config); err != nil {
		return nil, err
	}
	refuseImport := func(pattern string) ([]corefile.File, error) { return nil, fmt.Errorf("only its pods see %s", pattern) }
	file := corefile.File{Path: "/etc/Corefile", Origin: "the ConfigMap " + key.String(), Text: config.Data["Corefile"]}
	return corefile.Parse(file, corefile.Environment{Glob: refuseImport})
}

// sendsAllToCoreDNS is true if the root zone goes where the cluster's own does.
func sendsAllToCoreDNS(blocks []corefile.Block) bool {
	root := corefile.Upstream(blocks, ".")
	return root == clusterDNSPlaceholder || root != "" && root == corefile.Upstream(blocks, "cluster.local.")
}

package realnode

import (
	"context"
	"net/netip"
	"os"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// nodenet is the program that runs flannel and the NetworkPolicy controller. Its user and its role have the same name.
	nodenet           = "nodenet"
	nodenetKubeconfig = "nodenet.kubeconfig"
	flannelConfigFile = "/run/flannel.json"
	flannelSubnetFile = "/run/flannel/subnet.env"
)

// flannelConfig is flannel's net-conf.json.
type flannelConfig struct {
	Network     netip.Prefix
	EnableIPv6  bool
	IPv6Network netip.Prefix `json:",omitzero"`
	Backend     struct{ Type string }
}

// startNodenet starts those of flannel and the NetworkPolicy controller that the node has. It returns once flannel is up.
func (n Node) startNodenet(ctx context.Context, node daemons) error {
	if !n.Site.usesNodenet() {
		return nil
	}
	if err := os.Setenv("NODE_NAME", n.Name()); err != nil {
		return err
	}
	const kubeconfig = "--kubeconfig=" + nodenetKubeconfig
	if n.Site.NetworkPolicies {
		services := "--service-ranges=" + commaList(n.Site.ServiceRanges())
		if err := node.start("network-policies", nodenet, "policies", kubeconfig, services); err != nil {
			return err
		}
	}
	if !n.Site.usesFlannel() {
		return nil
	}
	if err := writeJSON(flannelConfigFile, n.Site.flannelConfiguration()); err != nil {
		return err
	}
	args := []string{"flannel", kubeconfig, "--device=eth0", "--config=" + flannelConfigFile, "--subnet-file=" + flannelSubnetFile}
	if err := node.start("flannel", nodenet, args...); err != nil {
		return err
	}
	return waitForFile(ctx, flannelSubnetFile)
}

func (s Site) flannelConfiguration() flannelConfig {
	config := flannelConfig{Network: s.PodRanges()[0], EnableIPv6: s.DualStack}
	if s.DualStack {
		config.IPv6Network = s.PodRanges()[1]
	}
	config.Backend.Type = "vxlan"
	return config
}

func nodenetObjects() []client.Object {
	read := []string{"get", "list", "watch"}
	return []client.Object{
		&rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: nodenet},
			Rules: []rbacv1.PolicyRule{
				{APIGroups: []string{""}, Resources: []string{"nodes", "pods", "namespaces"}, Verbs: read},
				{APIGroups: []string{""}, Resources: []string{"nodes/status"}, Verbs: []string{"patch"}},
				{APIGroups: []string{"networking.k8s.io"}, Resources: []string{"networkpolicies"}, Verbs: read},
			},
		},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: nodenet},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: nodenet},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: nodenet}},
		},
	}
}

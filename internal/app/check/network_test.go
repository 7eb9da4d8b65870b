package check_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/app/check"
	. "skerry.dev/skerry/test/labtest"
)

// daemonSet has no pods.
func daemonSet(name string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: %s, namespace: kube-system}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {nodeSelector: {no-such: node}, containers: [{name: main, image: none}]}
`, name)
}

func definition(group, version, kind, plural string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Cluster
  names: {kind: %[3]s, plural: %[4]s}
  versions:
  - {name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, version, kind, plural)
}

func kubeProxy(clusterCIDR string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-proxy, namespace: kube-system}
data: {config.conf: "clusterCIDR: %s"}
`, clusterCIDR)
}

const k3sNode = `---
apiVersion: v1
kind: Node
metadata: {name: k3s}
spec: {podCIDRs: [10.42.0.0/24], podCIDR: 10.42.0.0/24}
`

func TestCalicosOwnRangeIsAdvised(t *testing.T) {
	c := BareCluster(t)
	give(t, c, k3sNode+daemonSet("calico-node")+definition("crd.projectcalico.org", "v1", "IPPool", "ippools")+`---
{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: pods}, spec: {cidr: 192.168.0.0/16}}
---
{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: old}, spec: {cidr: 172.16.0.0/16, disabled: true}}
---
{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: public}, spec: {cidr: 172.17.0.0/16, allowedUses: [LoadBalancer]}}`)
	results := c.Check()
	Must(t, results.Has(check.Ranges, check.Warning, "Calico", "podCIDRs", "clusterCIDR to 192.168.0.0/16 in"))
	Must(t, results.Has(check.NetworkPlugin, check.OK, "Calico"))

	give(t, c, kubeProxy("192.168.0.0/16"))
	Must(t, c.Check().Has(check.Ranges, check.OK, "pods 192.168.0.0/16"))
}

func TestCiliumsRangeAndRoutingAreNamed(t *testing.T) {
	c := BareCluster(t)
	give(t, c, k3sNode+daemonSet("cilium")+definition("cilium.io", "v2", "CiliumNode", "ciliumnodes")+`---
apiVersion: v1
kind: ConfigMap
metadata: {name: cilium-config, namespace: kube-system}
data: {ipam: cluster-pool, cluster-pool-ipv4-cidr: 10.0.0.0/8, kube-proxy-replacement: "false", cluster-id: "0"}
---
{apiVersion: cilium.io/v2, kind: CiliumNode, metadata: {name: k3s}, spec: {ipam: {podCIDRs: [10.0.1.0/24]}}}`)
	results := c.Check()
	Must(t, results.Has(check.Ranges, check.Warning, "Cilium", "10.0.1.0/24", "clusterCIDR to 10.0.0.0/16 in"))
	Must(t, results.Has(check.NetworkPlugin, check.OK, "Cilium"))

	config := Named[corev1.ConfigMap]("kube-system/cilium-config")
	c.Merge(config, `{"data": {"kube-proxy-replacement": "true", "enable-bpf-masquerade": "true", "cluster-id": "3"}}`)
	results = c.Check()
	Must(t, results.Has(check.NetworkPlugin, check.Warning, "BPF host routing", "bpf.hostLegacyRouting=true"))
	Must(t, results.Has(check.Marks, check.Warning, "Cluster Mesh", "4096"))

	c.Merge(config, `{"data": {"enable-host-legacy-routing": "true", "cluster-pool-ipv4-cidr": "10.0.0.0/20 10.8.0.0/20"}}`)
	results = c.Check()
	Must(t, results.Has(check.NetworkPlugin, check.Unchecked, "replaces kube-proxy"))
	Must(t, results.Has(check.Ranges, check.Warning, "clusterCIDR to 10.0.0.0/20 in"))
}

func TestARunningPodShowsWhetherAnyPluginKeepsToTheRange(t *testing.T) {
	c := BareCluster(t)
	namespace := c.TestNamespace()
	give(t, c, k3sNode)
	Must(t, c.Check().Has(check.Ranges, check.Unchecked, "no running pod"))

	give(t, c, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: %s}
spec: {nodeName: k3s, containers: [{name: main, image: none}]}`, namespace))
	runAt := func(address string) {
		running := fmt.Appendf(nil, `{"status": {"phase": "Running", "podIP": %q, "podIPs": [{"ip": %[1]q}]}}`, address)
		Must(t, c.Status().Patch(t.Context(), Named[corev1.Pod](namespace+"/web"), client.RawPatch(client.Merge.Type(), running)))
	}
	runAt("10.42.0.7")
	Must(t, c.Check().Has(check.Ranges, check.OK, "pods 10.42.0.0/16"))
	runAt("10.42.77.1")
	Must(t, c.Check().Has(check.Ranges, check.Warning, "10.42.77.1", "clusterCIDR"))

	give(t, c, kubeProxy("10.0.0.0/8"))
	Must(t, c.Check().Has(check.Ranges, check.Warning, "overlaps another of its own"))
}

const coreDNS = `---
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data: {Corefile: ".:53 {\n  kubernetes cluster.local\n}\n"}
`

func TestAManagedCorefileIsNamed(t *testing.T) {
	c := BareCluster(t)
	give(t, c, coreDNS, client.FieldOwner("eks"))
	Must(t, c.Check().Has(check.DNS, check.Warning, "EKS's CoreDNS add-on", "clusterset.local:53", "forward . ", "skerry-clusterset-dns"))

	t.Log("a Corefile that imports additions is not edited, whoever manages it")
	config := Named[corev1.ConfigMap]("kube-system/coredns")
	c.Merge(config, `{"data": {"Corefile": ".:53 {\n}\nimport /etc/coredns/custom/*.server\n"}}`)
	Must(t, c.Check().Has(check.DNS, check.OK))

	c.Merge(config, `{"data": {"Corefile": "clusterset.local:53 {\n  forward . 10.9.9.9\n}\n"}}`)
	Must(t, c.Check().Has(check.DNS, check.Warning, "serves clusterset.local already", "line 1"))
}

func TestNodeLocalDNSCacheIsNamed(t *testing.T) {
	c := BareCluster(t)
	const (
		toCoreDNS = ` {\n  forward . __PILLAR__CLUSTER__DNS__ {\n    force_tcp\n  }\n}\n`
		upstream  = `cluster.local:53` + toCoreDNS + `.:53 {\n  forward . __PILLAR__UPSTREAM__SERVERS__\n}\n`
	)
	give(t, c, coreDNS+daemonSet("node-local-dns"))
	Must(t, c.Check().Has(check.DNS, check.Unchecked, "NodeLocal DNSCache"))

	give(t, c, `{apiVersion: v1, kind: ConfigMap, metadata: {name: node-local-dns, namespace: kube-system}}`)
	config := Named[corev1.ConfigMap]("kube-system/node-local-dns")
	c.Merge(config, `{"data": {"Corefile": "%s"}}`, upstream)
	Must(t, c.Check().Has(check.DNS, check.Warning, "NodeLocal DNSCache", "kube-system/node-local-dns"))
	for _, cured := range []string{upstream + "clusterset.local:53" + toCoreDNS, ".:53" + toCoreDNS} {
		c.Merge(config, `{"data": {"Corefile": "%s"}}`, cured)
		Must(t, c.Check().Has(check.DNS, check.OK))
	}
}

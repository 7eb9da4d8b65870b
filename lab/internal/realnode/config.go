package realnode

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"

	"skerry.dev/skerry/lab/internal/controlplane"
)

// Files in a node's folder, and in its own /run.
const (
	containerdConfig  = "containerd.toml"
	kubeletConfig     = "kubelet.json"
	kubeletKubeconfig = "kubelet.kubeconfig"
	proxyKubeconfig   = "kube-proxy.kubeconfig"
	containerdSocket  = "/run/containerd/containerd.sock"
)

// containerdTemplate restricts the OOM score, as a sandboxed root may not lower it and every pod would fail.
const containerdTemplate = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = %q
conf_dir = "/var/lib/cni-config"
[plugins."io.containerd.internal.v1.opt"]
path = "/var/lib/containerd-opt"
`

func (n Node) writeConfig(clusterDir, dir string) error {
	containerd := fmt.Appendf(nil, containerdTemplate, busyboxImage, cniPlugins())
	if err := os.WriteFile(filepath.Join(dir, containerdConfig), containerd, 0o600); err != nil {
		return err
	}
	if err := writeJSON(filepath.Join(dir, kubeletConfig), n.kubeletConfiguration(clusterDir)); err != nil {
		return err
	}
	cniDir := filepath.Join(dir, "lib", "cni-config")
	if err := os.MkdirAll(cniDir, 0o755); err != nil {
		return err
	}
	return writeJSON(filepath.Join(cniDir, "lab.conflist"), n.cniConfiguration())
}

func writeJSON(path string, value any) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding %s: %w", path, err)
	}
	return os.WriteFile(path, content, 0o600)
}

func (n Node) kubeletConfiguration(clusterDir string) kubeletv1.KubeletConfiguration {
	return kubeletv1.KubeletConfiguration{
		TypeMeta:                 metav1.TypeMeta{APIVersion: kubeletv1.SchemeGroupVersion.String(), Kind: "KubeletConfiguration"},
		ContainerRuntimeEndpoint: "unix://" + containerdSocket,
		Authentication: kubeletv1.KubeletAuthentication{
			X509: kubeletv1.KubeletX509Authentication{ClientCAFile: filepath.Join(clusterDir, controlplane.CACert)},
		},
		ClusterDomain:   clusterDomain,
		ClusterDNS:      []string{n.Site.dnsAddress()},
		CgroupDriver:    "cgroupfs",
		VolumePluginDir: "/var/lib/volume-plugins",
		// The machine's resolver, swap and disk are not the node's business.
		ResolverConfig:              ptr.To(""),
		OOMScoreAdj:                 ptr.To[int32](0),
		FailSwapOn:                  ptr.To(false),
		ImageGCHighThresholdPercent: ptr.To[int32](100),
		EvictionHard:                map[string]string{"memory.available": "100Mi"},
	}
}

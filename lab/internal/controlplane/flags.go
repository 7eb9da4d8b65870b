package controlplane

import (
	"net/netip"
	"strconv"
	"strings"
)

// Config describes one control plane.
type Config struct {
	// Address is where the API server listens.
	Address netip.AddrPort
	// ServiceRange is a CIDR, or two with a comma between them.
	ServiceRange string
}

// Process nodes have no kubelet to report on them and no proxy, and loopback addresses cannot be endpoints.
var idleControllers = []string{
	"node-lifecycle-controller", "taint-eviction-controller", "node-ipam-controller",
	"endpoints-controller", "endpointslice-controller", "endpointslice-mirroring-controller",
}

// Args returns the arguments for one of the programs. Paths are relative to the cluster's folder.
func (c Config) Args(program string) []string {
	client := []string{"--kubeconfig=" + AdminKubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400"}
	switch program {
	case APIServer:
		return []string{
			"--etcd-servers=unix://" + etcdSocket,
			"--bind-address=" + c.Address.Addr().String(), "--advertise-address=" + c.Address.Addr().String(),
			"--secure-port=" + strconv.Itoa(int(c.Address.Port())), "--permit-address-sharing",
			"--endpoint-reconciler-type=none",
			"--service-cluster-ip-range=" + c.ServiceRange,
			"--tls-cert-file=" + ServingCert, "--tls-private-key-file=" + ServingKey, "--client-ca-file=" + CACert,
			"--kubelet-client-certificate=" + adminCert, "--kubelet-client-key=" + adminKey, "--kubelet-preferred-address-types=InternalIP",
			"--authorization-mode=Node,RBAC", "--allow-privileged",
			"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--disable-admission-plugins=TaintNodesByCondition",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + accountKey, "--service-account-signing-key-file=" + accountKey,
		}
	case ControllerManager:
		return append(client,
			"--controllers=*,-"+strings.Join(idleControllers, ",-"),
			"--root-ca-file="+CACert, "--service-account-private-key-file="+accountKey,
			"--flex-volume-plugin-dir=volume-plugins")
	default:
		return client
	}
}

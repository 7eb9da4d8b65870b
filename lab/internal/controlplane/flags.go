package controlplane

import (
	"net/netip"
	"strconv"
	"strings"
)

// Config describes one control plane.
type Config struct {
	// Address is the API server's on loopback.
	Address netip.AddrPort
	// NodeAddresses are those of the real node that the control plane runs on. Process nodes have none.
	NodeAddresses []netip.Addr
	// PublicAddresses are where other clusters reach that node.
	PublicAddresses []netip.Addr
	ServiceRanges   []netip.Prefix
	// ExtraArgs are for the API server.
	ExtraArgs []string
}

// Process nodes have no kubelet to report on them and no proxy, and loopback addresses cannot be endpoints.
var idleOnProcessNodes = []string{
	"node-lifecycle-controller",
	"taint-eviction-controller",
	"endpoints-controller",
	"endpointslice-controller",
	"endpointslice-mirroring-controller",
}

// Args returns the arguments for one of the programs. Paths are relative to the cluster's folder.
func (c Config) Args(program string) []string {
	switch program {
	case APIServer:
		return append(c.apiServerArgs(), c.ExtraArgs...)
	case Scheduler:
		return clientArgs()
	default:
		return c.controllerManagerArgs()
	}
}

func (c Config) onRealNode() bool { return len(c.NodeAddresses) > 0 }

// clientArgs are those that the scheduler and the controller manager share.
func clientArgs() []string {
	return []string{
		"--kubeconfig=" + AdminKubeconfig,
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
	}
}

func (c Config) controllerManagerArgs() []string {
	args := clientArgs()
	if !c.onRealNode() {
		args = append(args, "--controllers=*,-"+strings.Join(idleOnProcessNodes, ",-"))
	}
	return append(args,
		"--root-ca-file="+CACert,
		"--service-account-private-key-file="+accountKey,
		"--flex-volume-plugin-dir=volume-plugins",
	)
}

func (c Config) apiServerArgs() []string {
	var ranges []string
	for _, services := range c.ServiceRanges {
		ranges = append(ranges, services.String())
	}
	args := []string{
		"--etcd-servers=unix://" + etcdSocket,
		"--secure-port=" + strconv.Itoa(int(c.Address.Port())),
		"--permit-address-sharing",
		"--service-cluster-ip-range=" + strings.Join(ranges, ","),
		"--tls-cert-file=" + ServingCert,
		"--tls-private-key-file=" + ServingKey,
		"--client-ca-file=" + CACert,
		"--kubelet-client-certificate=" + adminCert,
		"--kubelet-client-key=" + adminKey,
		"--kubelet-preferred-address-types=InternalIP",
		"--authorization-mode=Node,RBAC",
		"--allow-privileged",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + accountKey,
		"--service-account-signing-key-file=" + accountKey,
	}
	if c.onRealNode() {
		// It listens on all addresses, which are just those of its node's namespace.
		return append(args, "--advertise-address="+c.NodeAddresses[0].String())
	}
	loopback := c.Address.Addr().String()
	return append(args,
		"--bind-address="+loopback,
		"--advertise-address="+loopback,
		"--endpoint-reconciler-type=none",
		"--disable-admission-plugins=TaintNodesByCondition",
	)
}

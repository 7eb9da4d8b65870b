package realnode

// cniConfig is a CNI network configuration list.
type cniConfig struct {
	Version string      `json:"cniVersion"`
	Name    string      `json:"name"`
	Plugins []cniPlugin `json:"plugins"`
}

type cniPlugin struct {
	Type             string          `json:"type"`
	MTU              int             `json:"mtu,omitempty"`
	IsDefaultGateway bool            `json:"isDefaultGateway,omitempty"`
	HairpinMode      bool            `json:"hairpinMode,omitempty"`
	IPAM             *cniIPAM        `json:"ipam,omitempty"`
	Capabilities     map[string]bool `json:"capabilities,omitempty"`
}

type cniIPAM struct {
	Type    string       `json:"type"`
	Ranges  [][]cniRange `json:"ranges"`
	Routes  []cniRoute   `json:"routes,omitempty"`
	DataDir string       `json:"dataDir"`
}

type cniRange struct {
	Subnet string `json:"subnet"`
}

type cniRoute struct {
	Destination string `json:"dst"`
}

func (n Node) cniConfiguration() cniConfig {
	hostPorts := cniPlugin{Type: "portmap", Capabilities: map[string]bool{"portMappings": true}}
	return cniConfig{Version: "1.0.0", Name: "lab", Plugins: []cniPlugin{n.podPlugin(), hostPorts}}
}

// podPlugin gives each pod its device and its addresses.
func (n Node) podPlugin() cniPlugin {
	// Leases are kept in /run, as no pod survives the node.
	ipam := &cniIPAM{Type: "host-local", DataDir: "/run/cni-leases"}
	for _, pods := range n.podRanges() {
		ipam.Ranges = append(ipam.Ranges, []cniRange{{Subnet: pods.String()}})
	}
	mtu := n.Site.mtu()
	if n.Site.usesFlannel() {
		mtu -= vxlanOverhead
	}
	if n.Site.Profile != IPAM {
		return cniPlugin{Type: "bridge", MTU: mtu, IsDefaultGateway: true, HairpinMode: true, IPAM: ipam}
	}
	// As under Calico, there is no bridge: the node has a route to each pod.
	for _, everywhere := range families(n.Site.DualStack, "0.0.0.0/0", "::/0") {
		ipam.Routes = append(ipam.Routes, cniRoute{Destination: everywhere.String()})
	}
	return cniPlugin{Type: "ptp", MTU: mtu, IPAM: ipam}
}

package v1alpha1

// DefaultBedrockPort is the UDP port that a Bedrock client tries unless it is given another.
const DefaultBedrockPort = 19132

// BedrockServiceType says where the address for Bedrock players comes from.
//
// +kubebuilder:validation:Enum=Public;LoadBalancer;NodePort
type BedrockServiceType string

// The hub's address pools, the cluster's own load balancer, and the nodes' own addresses.
const (
	BedrockPublic       BedrockServiceType = "Public"
	BedrockLoadBalancer BedrockServiceType = "LoadBalancer"
	BedrockNodePort     BedrockServiceType = "NodePort"
)

// Bedrock lets players of Bedrock Edition in. It is atomic, as a server-side apply that takes its last field out would leave a null.
// +structType=atomic
// +kubebuilder:validation:XValidation:rule="!has(self.pool) || !has(self.serviceType) || self.serviceType == 'Public'",message="pool names one of the hub's pools: leave it out, or leave serviceType out"
// +kubebuilder:validation:XValidation:rule="!has(self.serviceType) || self.serviceType != 'NodePort' || has(self.port) && !has(self.ip)",message="serviceType NodePort uses the nodes' addresses: leave ip out, and set port to a free node port, such as 30132"
type Bedrock struct {
	// Port is the UDP port that players type. Unset, it is 19132.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
	// IP asks for one IPv4 address. Unset, any free one is taken.
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])$`
	// +optional
	IP string `json:"ip,omitempty"`
	// Pool limits the choice of addresses to one AddressPool.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	Pool string `json:"pool,omitempty"`
	// ServiceType is Public, the default, for an address of the hub. LoadBalancer and NodePort need no hub.
	// +optional
	ServiceType BedrockServiceType `json:"serviceType,omitempty"`
	// Geyser pins that plugin. Unset, the workload takes the newest build once, and keeps it.
	// +optional
	Geyser *BedrockJar `json:"geyser,omitempty"`
	// Floodgate pins that plugin. Unset, the workload takes the newest build once, and keeps it.
	// +optional
	Floodgate *BedrockJar `json:"floodgate,omitempty"`
}

// PublicPort is Port, or its default.
func (b *Bedrock) PublicPort() int32 {
	if b.Port == 0 {
		return DefaultBedrockPort
	}
	return b.Port
}

// BedrockJar is a build on download.geysermc.org, or a url with its sha256.
//
// +kubebuilder:validation:XValidation:rule="has(self.version) != has(self.url)",message="give either version or url"
// +kubebuilder:validation:XValidation:rule="has(self.url) == has(self.sha256)",message="pin a url with sha256, as sha256sum prints it; a version needs none"
type BedrockJar struct {
	// Version is a version with its build's number, such as "2.9.1-b999".
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]+([.][0-9]+)*-b[0-9]+$')",message="a restart must change nothing: give a version with its build's number, such as 2.9.1-b999"
	// +optional
	Version string `json:"version,omitempty"`
	// +optional
	URL DownloadURL `json:"url,omitempty"`
	// +optional
	SHA256 SHA256 `json:"sha256,omitempty"`
}

// BedrockBuilds are builds on download.geysermc.org. A jar from a url has none.
type BedrockBuilds struct {
	// Geyser is the build that the newest pod has. The next pod gets the same, unless the spec pins another.
	// +optional
	Geyser string `json:"geyser,omitempty"`
	// Floodgate is likewise kept.
	// +optional
	Floodgate string `json:"floodgate,omitempty"`
}

// BedrockStatus is a workload's side for Bedrock players. The condition BedrockReady says whether they can join.
type BedrockStatus struct {
	BedrockBuilds `json:",inline"`

	// Address is what players type, as HOST:PORT.
	// +optional
	Address string `json:"address,omitempty"`
}

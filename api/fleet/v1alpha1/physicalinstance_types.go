package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// PhysicalInstanceSpec is what the hub's administrator decides about an edge.
type PhysicalInstanceSpec struct {
	// Invitation lets one cluster join as this edge. "skerry invite" sets it.
	// +optional
	Invitation *Invitation `json:"invitation,omitempty"`
	// LeaseDurationSeconds is the time between heartbeats. An edge that misses five is unreachable.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	// +optional
	LeaseDurationSeconds int32 `json:"leaseDurationSeconds,omitempty"`
	// CredentialRotationHours is the age at which a connected edge's credential is replaced.
	// +kubebuilder:default=24
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=87600
	// +optional
	CredentialRotationHours int32 `json:"credentialRotationHours,omitempty"`
	// KeepImage leaves the edge at the Skerry that it runs when the hub is updated.
	// +optional
	KeepImage bool `json:"keepImage,omitempty"`
	// DenyAPIRelay opens no port for the edge's API, even if the edge opts in.
	// +optional
	DenyAPIRelay bool `json:"denyAPIRelay,omitempty"`
	// Hostnames are further names for which the hub's router may send players to this edge, as in "*.shop.example.com".
	// Those of the Minecraft workloads that are federated to it need no entry.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Hostnames []minecraftv1.Hostname `json:"hostnames,omitempty"`
	Ranges    `json:",inline"`
}

// Invitation identifies a token. It holds nothing secret.
type Invitation struct {
	// ID differs for each invitation. Changing it voids the earlier token.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`
	// ExpiresAt is when the token stops working.
	ExpiresAt metav1.Time `json:"expiresAt"`
}

// Credential names the service account that an edge signs in as.
type Credential struct {
	// Account is a service account in the edge's namespace on the hub.
	Account string `json:"account"`
	// Since is when the edge first used it.
	Since metav1.Time `json:"since"`
}

// PhysicalInstanceStatus is the state of an edge and of its access to the hub.
type PhysicalInstanceStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Credential is the one in use. It is unset before the edge joins and after it leaves.
	// +optional
	Credential *Credential `json:"credential,omitempty"`
	// NextAccount is the account that the edge has been offered and has not yet used.
	// +optional
	NextAccount string `json:"nextAccount,omitempty"`
	// UsedInvitation is the ID of the last invitation that a cluster joined with.
	// +optional
	UsedInvitation string `json:"usedInvitation,omitempty"`
	// KubernetesVersion is the version that the edge reports.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// AgentVersion is the version of Skerry that the edge reports.
	// +optional
	AgentVersion string `json:"agentVersion,omitempty"`
	// Image is the last of the hub's images that the edge has run.
	// +optional
	Image string `json:"image,omitempty"`
	// Tunnel is the link to the edge, while the tunnel is on.
	// +optional
	Tunnel *Link `json:"tunnel,omitempty"`
	// ConnectionURL leads through the tunnel to the edge's API server, if the edge has opted in.
	// +optional
	ConnectionURL string `json:"connectionURL,omitempty"`
	// Hostnames are the names that federation has placed on the edge, and those that it serves under spec.hostnames.
	// +listType=atomic
	// +optional
	Hostnames []PlacedHostname `json:"hostnames,omitempty"`
}

// PlacedHostname is a name that a Minecraft workload on an edge asks for.
type PlacedHostname struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Since is when it was first asked for. Of two namespaces that ask for a free name, the earlier gets it.
	Since metav1.Time `json:"since"`
	// HeldOnly marks a name that no other namespace can take, and that the hub's router leads here only if spec.hostnames covers it.
	// +optional
	HeldOnly bool `json:"heldOnly,omitempty"`
	// Member marks a name that comes from a stateful set's domain.
	// +optional
	Member bool `json:"member,omitempty"`
}

// PhysicalInstance is an edge as the hub sees it. Its labels are the edge's placement labels.
// Deleting it ends the edge's access and leaves the edge's workloads running.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=edge;edges,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="an edge's name must be a DNS label: at most 63 lower-case letters, digits and hyphens"
// +kubebuilder:printcolumn:name="Kubernetes",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Tunnel",type=string,JSONPath=`.status.conditions[?(@.type=="TunnelConnected")].status`
// +kubebuilder:printcolumn:name="Latency",type=string,JSONPath=`.status.tunnel.latency`
// +kubebuilder:printcolumn:name="Subnets",type=string,priority=1,JSONPath=`.status.tunnel.subnets`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PhysicalInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec PhysicalInstanceSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PhysicalInstanceStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *PhysicalInstance) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// PhysicalInstanceList is a list of PhysicalInstance objects.
//
// +kubebuilder:object:root=true
type PhysicalInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PhysicalInstance `json:"items"`
}

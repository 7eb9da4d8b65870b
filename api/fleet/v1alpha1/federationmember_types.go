package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FederationMemberSpec describes a member.
type FederationMemberSpec struct {
	// IsHost is true for the hub itself.
	// +optional
	IsHost bool `json:"isHost,omitempty"`
}

// FederationMemberStatus says whether deliveries reach the member.
type FederationMemberStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// KubernetesVersion is the version that the member reports.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
}

// FederationMember is a cluster that federated objects can be placed on.
// Placement selectors match its labels.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=fedmember,categories=skerry
// +kubebuilder:printcolumn:name="Host",type=boolean,JSONPath=`.spec.isHost`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type FederationMember struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec FederationMemberSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status FederationMemberStatus `json:"status,omitzero"`
}

// StatusConditions gives access to the object's conditions.
func (o *FederationMember) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// FederationMemberList is a list of FederationMember objects.
//
// +kubebuilder:object:root=true
type FederationMemberList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FederationMember `json:"items"`
}

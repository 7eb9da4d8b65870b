package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
)

// VirtualIPSpec asks for a whole public address.
type VirtualIPSpec struct {
	// +kubebuilder:default=Public
	// +kubebuilder:validation:Enum=Public
	// +optional
	Type Type `json:"type,omitempty"`
	// IPFamily is that of IP if it is unset, or else IPv4.
	// +kubebuilder:validation:Enum=IPv4;IPv6
	// +optional
	IPFamily corev1.IPFamily `json:"ipFamily,omitempty"`
	// IP asks for one address.
	// +optional
	IP apinetv1.IP `json:"ip,omitempty"`
	// Pool limits the choice to one AddressPool.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Pool string `json:"pool,omitempty"`
	// TargetRef names a NetworkInterface. Unset, it is the oldest that asks for this VirtualIP.
	// +optional
	TargetRef *Reference `json:"targetRef,omitempty"`

	apinetv1.Sources `json:",inline"`
}

// VirtualIPStatus has the address, and what it leads to.
type VirtualIPStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// +optional
	IP apinetv1.IP `json:"ip,omitempty"`
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// +optional
	TargetRef *Reference `json:"targetRef,omitempty"`
}

// VirtualIP maps a public address, one to one and both ways, to a NetworkInterface.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,shortName=vip,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name is at most 63 characters long"
// +kubebuilder:printcolumn:name="IP",type=string,JSONPath=`.status.ip`
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.status.targetRef.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type VirtualIP struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec VirtualIPSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status VirtualIPStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *VirtualIP) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// VirtualIPList is a list of VirtualIP objects.
//
// +kubebuilder:object:root=true
type VirtualIPList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []VirtualIP `json:"items"`
}

package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
)

// NetworkInterfaceSpec names an address that the cluster routes.
//
// +kubebuilder:validation:XValidation:rule="has(self.podRef) != has(self.ips)",message="give one of podRef and ips"
type NetworkInterfaceSpec struct {
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="networkRef cannot change"
	NetworkRef Reference `json:"networkRef"`
	// IPFamilies leaves the pod's other addresses out.
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=IPv4;IPv6
	// +listType=set
	// +optional
	IPFamilies []corev1.IPFamily `json:"ipFamilies,omitempty"`
	// PodRef follows a pod of this name, whichever addresses it has.
	// +optional
	PodRef *Reference `json:"podRef,omitempty"`
	// IPs are fixed, one for each family, and have to be in the namespace's annotation net.skerry.dev/allowed-cidrs.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2
	// +listType=atomic
	// +optional
	IPs []IPSource `json:"ips,omitempty"`
	// +optional
	VirtualIP *VirtualIPSource `json:"virtualIP,omitempty"`
}

// VirtualIPSource asks for a VirtualIP.
//
// +kubebuilder:validation:XValidation:rule="has(self.virtualIPRef) != has(self.ephemeral)",message="give one of virtualIPRef and ephemeral"
type VirtualIPSource struct {
	// +optional
	VirtualIPRef *Reference `json:"virtualIPRef,omitempty"`
	// Ephemeral makes a VirtualIP with the NetworkInterface's name, which goes with it.
	// +optional
	Ephemeral *EphemeralVirtualIP `json:"ephemeral,omitempty"`
}

// EphemeralVirtualIP describes the VirtualIP to make.
type EphemeralVirtualIP struct {
	// +optional
	VirtualIPTemplate VirtualIPTemplate `json:"virtualIPTemplate,omitzero"`
}

// VirtualIPTemplate is a VirtualIP without a name.
type VirtualIPTemplate struct {
	// +optional
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// +optional
	Spec VirtualIPSpec `json:"spec,omitzero"`
}

// NetworkInterfaceStatus has the addresses that are in use.
type NetworkInterfaceStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// State is Available once the Network is, and there is an address.
	// +optional
	State State `json:"state,omitempty"`
	// +optional
	NetworkHandle string `json:"networkHandle,omitempty"`
	// +listType=atomic
	// +optional
	IPs []apinetv1.IP `json:"ips,omitempty"`
	// Serving is false while the pod is not ready. A LoadBalancer then leaves it out.
	// +optional
	Serving bool `json:"serving,omitempty"`
	// +optional
	VirtualIP apinetv1.IP `json:"virtualIP,omitempty"`
	// VirtualIPRestricted is true if the VirtualIP has source ranges. The interface then stays closed to other clusters.
	// +optional
	VirtualIPRestricted bool `json:"virtualIPRestricted,omitempty"`
	// PublicIPs are what its own connections leave from: a VirtualIP's address, or a NATGateway's.
	// +listType=atomic
	// +optional
	PublicIPs []apinetv1.IP `json:"publicIPs,omitempty"`
}

// Address returns the interface's own of one family, or nothing.
func (o *NetworkInterface) Address(family corev1.IPFamily) apinetv1.IP {
	if o.Status.State != StateAvailable || o.DeletionTimestamp != nil {
		return ""
	}
	for _, ip := range o.Status.IPs {
		if ip.Family() == family {
			return ip
		}
	}
	return ""
}

// NetworkInterface is an address that the cluster routes: a pod's, or a fixed one.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,shortName=nic,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name is at most 63 characters long"
// +kubebuilder:printcolumn:name="IPs",type=string,JSONPath=`.status.ips`
// +kubebuilder:printcolumn:name="Public",type=string,JSONPath=`.status.publicIPs`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NetworkInterface struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NetworkInterfaceSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status NetworkInterfaceStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *NetworkInterface) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// NetworkInterfaceList is a list of NetworkInterface objects.
//
// +kubebuilder:object:root=true
type NetworkInterfaceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NetworkInterface `json:"items"`
}

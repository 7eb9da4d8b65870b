package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxBackends is the most that one port is balanced over.
const MaxBackends = 256

// ForwardingSpec says where an address leads. Backends are at their cluster's own addresses.
//
// +kubebuilder:validation:XValidation:rule="[has(self.target), has(self.ports), has(self.blocks), has(self.restricted)].filter(x, x).size() == 1",message="give one of target, ports and blocks, or restricted"
type ForwardingSpec struct {
	// IP is the address of the PublicIP that has this object's name.
	IP IP `json:"ip"`
	// Target gets all that arrives, and its own connections leave from the address.
	// +optional
	Target IP `json:"target,omitempty"`
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Ports []ForwardedPort `json:"ports,omitempty"`
	// Sticky sends all connections of one client to the same backend.
	// +optional
	Sticky bool `json:"sticky,omitempty"`
	// +kubebuilder:validation:MaxItems=4096
	// +listType=atomic
	// +optional
	Blocks []Block `json:"blocks,omitempty"`
	// Restricted is a target or ports with source ranges, or with a limit on new connections.
	// +optional
	Restricted *RestrictedForwarding `json:"restricted,omitempty"`
}

// ForwardedPort is balanced over its backends.
//
// +kubebuilder:validation:XValidation:rule="has(self.backends) && size(self.backends) > 0 || has(self.draining) && size(self.draining) > 0",message="give backends, draining or both"
type ForwardedPort struct {
	Port `json:",inline"`
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Backends []Backend `json:"backends,omitempty"`
	// Draining backends get no new flows, and keep the UDP flows that they have.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Draining []Backend `json:"draining,omitempty"`
}

// Backend is one destination.
type Backend struct {
	IP IP `json:"ip"`
	// Port is the public one if it is unset, and always in a range.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
}

// Block has the connections of one source leave from a range of ports.
type Block struct {
	Source IP `json:"source"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	EndPort int32 `json:"endPort"`
}

// ForwardingStatus is the word of the hub's gateway.
type ForwardingStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Forwarding tells the hub's gateway what to do with a PublicIP. The cluster's agent writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,shortName=fwd,categories=skerry
// +kubebuilder:printcolumn:name="IP",type=string,JSONPath=`.spec.ip`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Forwarding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ForwardingSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ForwardingStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *Forwarding) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// ForwardingList is a list of Forwarding objects.
//
// +kubebuilder:object:root=true
type ForwardingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Forwarding `json:"items"`
}

package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
)

// LoadBalancerSpec balances ports over NetworkInterfaces.
//
// +kubebuilder:validation:XValidation:rule="self.type != 'Internal' || !has(self.sourceRanges) && !has(self.newConnectionsPerMinute)",message="only a Public load balancer has sourceRanges or newConnectionsPerMinute: use a NetworkPolicy"
type LoadBalancerSpec struct {
	// +kubebuilder:default=Public
	// +kubebuilder:validation:Enum=Public;Internal
	// +optional
	Type Type `json:"type,omitempty"`
	// IPFamilies are those of IPs if they are unset, or else IPv4.
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=IPv4;IPv6
	// +listType=set
	// +optional
	IPFamilies []corev1.IPFamily `json:"ipFamilies,omitempty"`
	// IPs asks for addresses, one for each family.
	// +kubebuilder:validation:MaxItems=2
	// +listType=atomic
	// +optional
	IPs []IPSource `json:"ips,omitempty"`
	// Pool limits the choice to one AddressPool.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Pool string `json:"pool,omitempty"`
	// ShareAddress claims only the ports, as a Service does, so that the hub's own address can serve.
	// +optional
	ShareAddress bool `json:"shareAddress,omitempty"`
	Members      `json:",inline"`
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.protocol == b.protocol && a.port <= b.?endPort.orValue(b.port) && b.port <= a.?endPort.orValue(a.port)))",message="two ports of one protocol overlap"
	// +listType=atomic
	// +optional
	Ports []apinetv1.Port `json:"ports,omitempty"`

	apinetv1.Sources `json:",inline"`
}

// LoadBalancerStatus has the addresses.
type LoadBalancerStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// IPs are in the order of the families.
	// +listType=atomic
	// +optional
	IPs []apinetv1.IP `json:"ips,omitempty"`
	// Destinations counts the NetworkInterfaces that get connections.
	// +optional
	Destinations int32 `json:"destinations,omitempty"`
}

// LoadBalancer spreads connections to some ports over NetworkInterfaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,shortName=lb,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name is at most 63 characters long"
// +kubebuilder:printcolumn:name="IPs",type=string,JSONPath=`.status.ips`
// +kubebuilder:printcolumn:name="Destinations",type=integer,JSONPath=`.status.destinations`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LoadBalancer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LoadBalancerSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status LoadBalancerStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *LoadBalancer) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// LoadBalancerList is a list of LoadBalancer objects.
//
// +kubebuilder:object:root=true
type LoadBalancerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []LoadBalancer `json:"items"`
}

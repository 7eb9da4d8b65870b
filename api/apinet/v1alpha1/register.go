// Package v1alpha1 holds the hub's side of public networking: pools, and what clusters have asked of them.
//
// +kubebuilder:object:generate=true
// +groupName=apinet.skerry.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "apinet.skerry.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&AddressPool{}, &AddressPoolList{},
		&Allocation{}, &AllocationList{},
		&Forwarding{}, &ForwardingList{},
		&Network{}, &NetworkList{},
		&PublicIP{}, &PublicIPList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

// Package v1alpha1 holds the kinds by which a cluster's users borrow the hub's public addresses.
//
// +kubebuilder:object:generate=true
// +groupName=net.skerry.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "net.skerry.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&LoadBalancer{}, &LoadBalancerList{},
		&NATGateway{}, &NATGatewayList{},
		&Network{}, &NetworkList{},
		&NetworkInterface{}, &NetworkInterfaceList{},
		&VirtualIP{}, &VirtualIPList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

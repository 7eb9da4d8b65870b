// Package v1alpha1 holds the Submariner add-on's settings for one cluster.
//
// +kubebuilder:object:generate=true
// +groupName=submarineraddon.open-cluster-management.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "submarineraddon.open-cluster-management.io", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &SubmarinerConfig{}, &SubmarinerConfigList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

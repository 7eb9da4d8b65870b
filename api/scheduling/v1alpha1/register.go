// Package v1alpha1 holds ReplicaSchedulingPreference. The format is KubeFed's.
//
// +kubebuilder:object:generate=true
// +groupName=scheduling.kubefed.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "scheduling.kubefed.io", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &ReplicaSchedulingPreference{}, &ReplicaSchedulingPreferenceList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

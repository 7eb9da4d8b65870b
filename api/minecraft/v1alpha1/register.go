// Package v1alpha1 holds the kinds that run Minecraft servers.
//
// +kubebuilder:object:generate=true
// +groupName=minecraft.skerry.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "minecraft.skerry.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&MinecraftServer{}, &MinecraftServerList{},
		&MinecraftServerSet{}, &MinecraftServerSetList{},
		&MinecraftDeployment{}, &MinecraftDeploymentList{},
		&MinecraftStatefulSet{}, &MinecraftStatefulSetList{},
		&MinecraftServerAutoscaler{}, &MinecraftServerAutoscalerList{},
		&MinecraftServerClaim{}, &MinecraftServerClaimList{},
		&MinecraftBackup{}, &MinecraftBackupList{},
		&MinecraftCommand{}, &MinecraftCommandList{},
		&HostnameReservation{}, &HostnameReservationList{},
		&HostnameRecord{}, &HostnameRecordList{},
		&SharedBackend{}, &SharedBackendList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// VolumeClaimTemplate gives each member a claim named NAME-MEMBER, and a volume named NAME.
type VolumeClaimTemplate struct {
	Metadata VolumeClaimMetadata              `json:"metadata"`
	Spec     corev1.PersistentVolumeClaimSpec `json:"spec"`
}

// VolumeClaimMetadata names a volume.
type VolumeClaimMetadata struct {
	TemplateMetadata `json:",inline"`

	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
}

// Retention says what becomes of a volume claim. Unset, it is Retain.
//
// +kubebuilder:validation:Enum=Retain;Delete
type Retention string

// RetentionDelete is the opt-in to delete worlds.
const RetentionDelete Retention = "Delete"

// VolumeClaimRetentionPolicy says when the members' volume claims are deleted.
type VolumeClaimRetentionPolicy struct {
	// +optional
	WhenDeleted Retention `json:"whenDeleted,omitempty"`
	// +optional
	WhenScaled Retention `json:"whenScaled,omitempty"`
}

// MinecraftStatefulSetSpec asks for servers with lasting names and worlds.
type MinecraftStatefulSetSpec struct {
	// Replicas is the number of members, which are named NAME-1, NAME-2 and so on.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// Template describes each member. After an edit they restart one at a time, from the last, each once it is empty.
	Template MinecraftServerTemplate `json:"template"`
	// MinReadySeconds is how long an updated member has to be ready before the next is updated.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	VolumeClaimTemplates []VolumeClaimTemplate `json:"volumeClaimTemplates,omitempty"`
	// +optional
	PersistentVolumeClaimRetentionPolicy VolumeClaimRetentionPolicy `json:"persistentVolumeClaimRetentionPolicy,omitzero"`
	// Hostnames makes the router send players who ask for one of these names to any member that has room.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Hostnames []Hostname `json:"hostnames,omitempty"`
	// Domain gives each member a host name of its own: MEMBER.DOMAIN.
	// +kubebuilder:validation:MaxLength=190
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*\.?$`
	// +optional
	Domain string `json:"domain,omitempty"`
	// Sleep lets each member sleep by itself.
	// +optional
	Sleep *Sleep `json:"sleep,omitempty"`
	// StoppedMembers has the numbers of the members that drain and stay down, with their worlds.
	// +kubebuilder:validation:MaxItems=10000
	// +listType=set
	// +optional
	StoppedMembers []int32 `json:"stoppedMembers,omitempty"`
	// Share is set by the hub, on the copies of a set whose members are spread over clusters or have moved. Unset, all members are here.
	// +optional
	Share *Share `json:"share,omitempty"`
}

// MinecraftStatefulSetStatus sums up the members.
type MinecraftStatefulSetStatus struct {
	ServerCounts `json:",inline"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Updated counts the members that have restarted with the current template, or need not.
	// +optional
	Updated int32 `json:"updated"`
	// StoppedMembers is the spec.stoppedMembers that the members have been given, so that one which is taken out starts again.
	// +listType=atomic
	// +optional
	StoppedMembers []int32 `json:"stoppedMembers,omitempty"`
	// Moves has the status.move of the members that have one, by their numbers.
	// +optional
	Moves map[string]MoveReport `json:"moves,omitempty"`
	// Bedrock has the address for Bedrock players.
	// +optional
	Bedrock BedrockStatus `json:"bedrock,omitzero"`
	// Selector matches the members and their pods.
	// +optional
	Selector string `json:"selector,omitempty"`
}

// MinecraftStatefulSet is a group of servers that keep their names and their worlds.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mcsts,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 57",message="the name can have at most 57 characters, to leave room for its members' numbers"
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.updated`
// +kubebuilder:printcolumn:name="Players",type=integer,JSONPath=`.status.playerCount`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Bedrock",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="BedrockReady")].message`
type MinecraftStatefulSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MinecraftStatefulSetSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MinecraftStatefulSetStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *MinecraftStatefulSet) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// MinecraftStatefulSetList is a list of MinecraftStatefulSet objects.
//
// +kubebuilder:object:root=true
type MinecraftStatefulSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MinecraftStatefulSet `json:"items"`
}

// RoutedNames returns the host names that the object asks for.
func (o *MinecraftStatefulSet) RoutedNames() []Hostname { return o.Spec.Hostnames }

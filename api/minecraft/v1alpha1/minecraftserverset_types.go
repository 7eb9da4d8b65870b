package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MinecraftServerTemplate describes the servers of a set or a deployment.
type MinecraftServerTemplate struct {
	// +optional
	Metadata TemplateMetadata    `json:"metadata,omitzero"`
	Spec     MinecraftServerSpec `json:"spec"`
}

// TemplateMetadata is copied to each server.
type TemplateMetadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ServerCounts sums up a group of servers.
type ServerCounts struct {
	// Replicas counts all servers, retiring ones too.
	// +optional
	Replicas int32 `json:"replicas"`
	// Ready counts the servers that are ready and not retiring.
	// +optional
	Ready int32 `json:"ready"`
	// PlayerCount is the number of players on all servers.
	// +optional
	PlayerCount int32 `json:"playerCount"`
	// MaxPlayers is the number of players that the ready servers can hold.
	// +optional
	MaxPlayers int32 `json:"maxPlayers"`
}

// MinecraftServerSetSpec asks for a number of equal servers.
type MinecraftServerSetSpec struct {
	// Replicas is the number of servers.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// Template describes each server. After an edit, each restarts once it is empty.
	Template MinecraftServerTemplate `json:"template"`
}

// MinecraftServerSetStatus sums up the set's servers.
type MinecraftServerSetStatus struct {
	ServerCounts `json:",inline"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Selector matches the set's servers and their pods.
	// +optional
	Selector string `json:"selector,omitempty"`
}

// MinecraftServerSet keeps a number of servers running. It never stops one that has players.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mcset,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 57",message="the name can have at most 57 characters, to leave room for its servers' names"
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name="Players",type=integer,JSONPath=`.status.playerCount`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MinecraftServerSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MinecraftServerSetSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MinecraftServerSetStatus `json:"status,omitzero"`
}

// StatusConditions gives access to the object's conditions.
func (o *MinecraftServerSet) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// MinecraftServerSetList is a list of MinecraftServerSet objects.
//
// +kubebuilder:object:root=true
type MinecraftServerSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MinecraftServerSet `json:"items"`
}

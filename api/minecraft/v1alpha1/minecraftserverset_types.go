package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MinecraftServerTemplate describes the servers of a set, a deployment or a stateful set.
//
// +kubebuilder:validation:XValidation:rule="!has(self.spec.hostnames) && !has(self.spec.sleep)",message="hostnames and sleep go beside template, in the deployment or stateful set itself"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.stopped) && !has(self.spec.restoreFrom)",message="stopped and restoreFrom are set on one server, and not in a template"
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
	// Ready counts the servers that are ready, not retiring and not in game.
	// +optional
	Ready int32 `json:"ready"`
	// Ingame counts the claimed servers.
	// +optional
	Ingame int32 `json:"ingame"`
	// Occupied counts the servers that are in game, have players, or may have.
	// +optional
	Occupied int32 `json:"occupied"`
	// PlayerCount is the number of players on all servers.
	// +optional
	PlayerCount int32 `json:"playerCount"`
	// MaxPlayers is the number of players that the ready servers can hold.
	// +optional
	MaxPlayers int32 `json:"maxPlayers"`
}

// MinecraftServerSetSpec asks for a number of equal servers.
type MinecraftServerSetSpec struct {
	// Replicas is the number of servers that are not in game.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// Template describes each server. After an edit, each restarts once it is empty.
	// +kubebuilder:validation:XValidation:rule="!has(self.spec.storage)",message="these servers come and go: for worlds that last, use a MinecraftStatefulSet"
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
	// Proven is true once a server of the set has been ready.
	// +optional
	Proven bool `json:"proven,omitempty"`
	// Bedrock has the address for Bedrock players. For a set of a deployment, the deployment has it.
	// +optional
	Bedrock BedrockStatus `json:"bedrock,omitzero"`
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
// +kubebuilder:printcolumn:name="Ingame",type=integer,JSONPath=`.status.ingame`
// +kubebuilder:printcolumn:name="Players",type=integer,JSONPath=`.status.playerCount`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Bedrock",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="BedrockReady")].message`
type MinecraftServerSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MinecraftServerSetSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MinecraftServerSetStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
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

package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// RolloutStrategy bounds a rolling update. Servers that are in game or draining are outside both budgets.
type RolloutStrategy struct {
	// MaxSurge is how many servers may run above replicas: a number or a percentage, rounded up. Unset, it is 25%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 10000 : self.matches('^[0-9]{1,3}%$')",message="give a number from 0 to 10000, or a percentage"
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// MaxUnavailable is how many may be missing, rounded down. It is spent only once a new server is ready. Unset, it is 0.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 10000 : self.matches('^[0-9]{1,3}%$')",message="give a number from 0 to 10000, or a percentage"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// MinecraftDeploymentSpec asks for a fleet of servers.
type MinecraftDeploymentSpec struct {
	// Replicas is the number of servers that are not in game.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// Template describes each server. An edit starts new servers, and retires the old ones as
	// the new ones become ready.
	// +kubebuilder:validation:XValidation:rule="!has(self.spec.storage)",message="these servers come and go: for worlds that last, use a MinecraftStatefulSet"
	Template MinecraftServerTemplate `json:"template"`
	// Hostnames makes the router send players who ask for one of these names to a ready server
	// of this fleet that has room.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Hostnames []Hostname `json:"hostnames,omitempty"`
	// +optional
	Strategy RolloutStrategy `json:"strategy,omitzero"`
	// Paused holds a rollout where it is, and starts no new one. Scaling goes on.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// RevisionHistoryLimit is the number of empty old revisions that are kept for a rollback. Unset, it is 5.
	// +kubebuilder:validation:Minimum=0
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`
	// +optional
	Sleep *Sleep `json:"sleep,omitempty"`
}

// MinecraftDeploymentStatus sums up the servers of all revisions.
type MinecraftDeploymentStatus struct {
	ServerCounts `json:",inline"`
	SleepStatus  `json:",inline"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// TemplateHash identifies the newest revision.
	// +optional
	TemplateHash string `json:"templateHash,omitempty"`
	// Revision is its number.
	// +optional
	Revision int64 `json:"revision,omitempty"`
	// Updated counts its ready servers.
	// +optional
	Updated int32 `json:"updated"`
	// Bedrock has the address for Bedrock players.
	// +optional
	Bedrock BedrockStatus `json:"bedrock,omitzero"`
	// Selector matches the deployment's servers and their pods.
	// +optional
	Selector string `json:"selector,omitempty"`
}

// MinecraftDeployment is a fleet of servers that can be updated while players are on it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mcd,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 48",message="the name can have at most 48 characters, to leave room for its servers' names"
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.updated`
// +kubebuilder:printcolumn:name="Ingame",type=integer,JSONPath=`.status.ingame`
// +kubebuilder:printcolumn:name="Players",type=integer,JSONPath=`.status.playerCount`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Bedrock",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="BedrockReady")].message`
type MinecraftDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MinecraftDeploymentSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MinecraftDeploymentStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *MinecraftDeployment) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// MinecraftDeploymentList is a list of MinecraftDeployment objects.
//
// +kubebuilder:object:root=true
type MinecraftDeploymentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MinecraftDeployment `json:"items"`
}

// RoutedNames returns the host names that the object asks for.
func (o *MinecraftDeployment) RoutedNames() []Hostname { return o.Spec.Hostnames }

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MinecraftDeploymentSpec asks for a fleet of servers.
type MinecraftDeploymentSpec struct {
	// Replicas is the number of servers.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// Template describes each server. An edit starts new servers, and retires the old ones as
	// the new ones become ready.
	Template MinecraftServerTemplate `json:"template"`
	// Hostnames makes the router send players who ask for one of these names to a ready server
	// of this fleet that has room.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Hostnames []Hostname `json:"hostnames,omitempty"`
}

// MinecraftDeploymentStatus sums up the servers of all revisions.
type MinecraftDeploymentStatus struct {
	ServerCounts `json:",inline"`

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
// +kubebuilder:printcolumn:name="Players",type=integer,JSONPath=`.status.playerCount`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MinecraftDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MinecraftDeploymentSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MinecraftDeploymentStatus `json:"status,omitzero"`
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

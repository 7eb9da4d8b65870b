package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ServerType tells a game server from a proxy.
//
// +kubebuilder:validation:Enum=SERVER;PROXY
type ServerType string

// The server types.
const (
	ServerTypeServer ServerType = "SERVER"
	ServerTypeProxy  ServerType = "PROXY"
)

// MinecraftServerSpec describes one server.
type MinecraftServerSpec struct {
	// Template is the server's pod. The game port is the container port named "minecraft",
	// else the value of SERVER_PORT, else 25565.
	Template corev1.PodTemplateSpec `json:"template"`
	// Container names the game container. It is needed when the pod has more than one.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Container string `json:"container,omitempty"`
	// ServerType says whether this is a game server or a proxy. Both are run the same way.
	// +optional
	ServerType ServerType `json:"serverType,omitempty"`
	// MaxPlayers is how many players the router sends here. It is passed to the game as
	// MAX_PLAYERS. Unset, the limit is the one that the server reports.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxPlayers int32 `json:"maxPlayers,omitempty"`
	// Hostnames makes the router send players who ask for one of these names to this server.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Hostnames []Hostname `json:"hostnames,omitempty"`
}

// MinecraftServerStatus is what the pod and the status pings show.
type MinecraftServerStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Ready is true while the pod is ready and the server answers status pings.
	// +optional
	Ready bool `json:"ready"`
	// ReadyTime is when the running game first became ready.
	// +optional
	ReadyTime *metav1.Time `json:"readyTime,omitempty"`
	// PlayerCount is the last count that the server reported. A failed ping leaves it as it is.
	// +optional
	PlayerCount int32 `json:"playerCount"`
	// MaxPlayers is the limit in force.
	// +optional
	MaxPlayers int32 `json:"maxPlayers,omitempty"`
	// Version is the game version that the server reports.
	// +optional
	Version string `json:"version,omitempty"`
	// Run identifies the game's process: its pod's UID and its restart count.
	// +optional
	Run string `json:"run,omitempty"`
	// PodIP and Port are where the game listens.
	// +optional
	PodIP string `json:"podIP,omitempty"`
	// +optional
	Port int32 `json:"port,omitempty"`
}

// MinecraftServer is one Minecraft server or proxy, in a pod of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mcs,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name can have at most 63 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Players",type=integer,JSONPath=`.status.playerCount`
// +kubebuilder:printcolumn:name="Max",type=integer,JSONPath=`.status.maxPlayers`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MinecraftServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MinecraftServerSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MinecraftServerStatus `json:"status,omitzero"`
}

// StatusConditions gives access to the object's conditions.
func (o *MinecraftServer) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// MinecraftServerList is a list of MinecraftServer objects.
//
// +kubebuilder:object:root=true
type MinecraftServerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MinecraftServer `json:"items"`
}

// Retiring is true for a server that is on its way out for good.
func (o *MinecraftServer) Retiring() bool {
	return o.DeletionTimestamp != nil || metav1.HasAnnotation(o.ObjectMeta, RetireAnnotation)
}

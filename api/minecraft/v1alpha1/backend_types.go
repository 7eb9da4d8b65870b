package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BackendGroup is some of the servers behind a proxy.
type BackendGroup struct {
	// Selector picks workloads of the proxy's namespace by their own labels. It takes only those with the configurationMode that
	// fits the proxy. A deployment, a claim and a single server are each listed under their name, and a stateful set by its members.
	Selector metav1.LabelSelector `json:"selector"`
	// Fallback has the proxy try these servers for a player who joins, or who loses their server. The order is that of the groups,
	// and then that of the names.
	// +optional
	Fallback bool `json:"fallback,omitempty"`
	// ForcedHosts sends a player who joins by one of these names to these servers first.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(name, !name.contains('*'))",message="a proxy's forced hosts are exact names: list each one"
	// +listType=atomic
	// +optional
	ForcedHosts []Hostname `json:"forcedHosts,omitempty"`
}

// Mode returns the configuration mode in force: the one that is set, or else the one that a proxy's type implies.
func (s *MinecraftServerSpec) Mode() ConfigurationMode {
	if s.ConfigurationMode != "" {
		return s.ConfigurationMode
	}
	switch strings.ToUpper(s.Type) {
	case "VELOCITY":
		return ModeVelocity
	case "BUNGEECORD", "WATERFALL":
		return ModeBungeeCord
	}
	return ""
}

// FollowBackends takes another spec's backends, unless that would add or remove the field, which needs a restart.
func (s *MinecraftServerSpec) FollowBackends(other *MinecraftServerSpec) {
	if len(s.Backends) > 0 && len(other.Backends) > 0 {
		s.Backends = other.DeepCopy().Backends
	}
}

// BlankBackends leaves of backends only what needs a restart: that the field is there.
func (s *MinecraftServerSpec) BlankBackends() {
	if len(s.Backends) > 0 {
		s.Backends = []BackendGroup{{}}
	}
}

// SharedBackendSpec says where a backend runs, and where its proxies do.
type SharedBackendSpec struct {
	// Labels are those of the backend's workload, which proxies select by.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// ConfigurationMode is the backend's.
	ConfigurationMode ConfigurationMode `json:"configurationMode"`
	// Clusters are the members that it is placed on.
	// +listType=atomic
	// +optional
	Clusters []string `json:"clusters,omitempty"`
	// ProxyClusters are the members with a proxy that selects it.
	// +listType=atomic
	// +optional
	ProxyClusters []string `json:"proxyClusters,omitempty"`
	// ForwardingID identifies the namespace's forwarding secret. Only a proxy that has that secret wakes the backend.
	// +optional
	ForwardingID string `json:"forwardingID,omitempty"`
	// HubRouters are the IP addresses at which the edges reach the hub's ready routers.
	// +listType=atomic
	// +optional
	HubRouters []string `json:"hubRouters,omitempty"`
}

// SharedBackendStatus says whether the proxies can reach the backend. Only the hub's own object has one.
type SharedBackendStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// CutOff are the federated proxies that have a cluster from which they cannot reach the backend.
	// +listType=atomic
	// +optional
	CutOff []CutOffProxy `json:"cutOff,omitempty"`
}

// CutOffProxy is a federated proxy that cannot reach a backend which it selects.
type CutOffProxy struct {
	// Kind and Name are those of the federated object.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Message names the clusters, the cause and the cure.
	Message string `json:"message"`
}

// SharedBackend is a federated backend that a federated proxy on another cluster selects. It has the name that the proxy lists.
// Only the hub writes it: in its own namespace, and on each cluster that has the backend or such a proxy.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mcbackend,categories=skerry
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=`.spec.clusters`
// +kubebuilder:printcolumn:name="Proxies",type=string,JSONPath=`.spec.proxyClusters`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SharedBackend struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SharedBackendSpec `json:"spec"`
	// +optional
	Status SharedBackendStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *SharedBackend) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// SharedBackendList is a list of SharedBackend objects.
//
// +kubebuilder:object:root=true
type SharedBackendList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SharedBackend `json:"items"`
}

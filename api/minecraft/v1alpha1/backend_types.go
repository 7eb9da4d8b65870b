package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
}

// SharedBackend is a federated backend that a federated proxy on another cluster selects. It has the name that the proxy lists.
// Only the hub writes it: in its own namespace, and on each cluster that has the backend or such a proxy.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mcbackend,categories=skerry
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=`.spec.clusters`
// +kubebuilder:printcolumn:name="Proxies",type=string,JSONPath=`.spec.proxyClusters`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SharedBackend struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SharedBackendSpec `json:"spec"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// SharedBackendList is a list of SharedBackend objects.
//
// +kubebuilder:object:root=true
type SharedBackendList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SharedBackend `json:"items"`
}

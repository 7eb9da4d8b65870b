// Package kubefed holds the shape that every Federated<Kind> shares. The format is KubeFed's.
//
// +kubebuilder:object:generate=true
// +groupName=types.kubefed.io
// +versionName=v1beta1
package kubefed

import (
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// GroupVersion is where federated kinds are served.
var GroupVersion = schema.GroupVersion{Group: "types.kubefed.io", Version: "v1beta1"}

// Spec is an object to copy, and where to.
type Spec struct {
	// Template is the object to copy. Its kind, name and namespace follow from this object's.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Template runtime.RawExtension `json:"template,omitzero"`
	// +optional
	Placement Placement `json:"placement,omitzero"`
	// Overrides change the copy for single clusters.
	// +optional
	Overrides []Override `json:"overrides,omitempty"`
	// RetainReplicas leaves spec.replicas of an existing copy to the member.
	// +optional
	RetainReplicas bool `json:"retainReplicas,omitempty"`
}

// Placement chooses clusters. With neither field set, it chooses none.
type Placement struct {
	// Clusters names the clusters. It wins over clusterSelector, even as an empty list.
	// +optional
	Clusters []ClusterReference `json:"clusters,omitzero"`
	// ClusterSelector matches the labels of FederationMembers. An empty one matches all.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`
}

// ClusterReference names a member.
type ClusterReference struct {
	Name string `json:"name"`
}

// Override is a list of changes for one cluster.
type Override struct {
	ClusterName string `json:"clusterName"`
	// +optional
	ClusterOverrides []Patch `json:"clusterOverrides,omitempty"`
}

// Patch is one JSON Patch operation.
type Patch struct {
	// Op is replace, which is the default, add or remove.
	// +kubebuilder:validation:Pattern=`^(add|remove|replace)?$`
	// +optional
	Op   string `json:"op,omitempty"`
	Path string `json:"path"`
	// +nullable
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`
}

// UnmarshalJSON tells a value of null from none, which a pointer does not by itself.
func (p *Patch) UnmarshalJSON(data []byte) error {
	var fields struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*p = Patch{Op: fields.Op, Path: fields.Path}
	if fields.Value != nil {
		p.Value = &apiextensionsv1.JSON{Raw: fields.Value}
	}
	return nil
}

// Status reports on the copies.
type Status struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// +optional
	Clusters []ClusterStatus `json:"clusters,omitempty"`
	// Worlds says where a Minecraft workload's lasting worlds are.
	// +optional
	Worlds []WorldStatus `json:"worlds,omitempty"`
}

// WorldStatus reports on the world of one server.
type WorldStatus struct {
	Server string `json:"server"`
	// Cluster is its home.
	Cluster string `json:"cluster"`
	// Epoch rises at each move and recovery.
	Epoch int64 `json:"epoch"`
	// +optional
	Recovered *minecraftv1.Recovered `json:"recovered,omitempty"`
	// LostTime is set while its cluster is unreachable. It is about when the hub last heard from it.
	// +optional
	LostTime *metav1.Time `json:"lostTime,omitempty"`
	// Move is set from when another cluster is chosen until the server is ready there.
	// +optional
	Move *MoveStatus `json:"move,omitempty"`
	// LeftBehind lists its copies that are kept, and do not run.
	// +optional
	LeftBehind []LeftBehindStatus `json:"leftBehind,omitempty"`
}

// MoveStatus says how far a move or a recovery has come.
type MoveStatus struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Phase is Preparing, Refused, Copying, Draining, Finishing, Restoring or Starting. Until Starting, the move can be cancelled.
	Phase string `json:"phase"`
	// +optional
	Message string `json:"message,omitempty"`
	// Copied is how many of the world's Total bytes have arrived.
	// +optional
	Copied int64 `json:"copied,omitempty"`
	// +optional
	Total int64 `json:"total,omitempty"`
}

// LeftBehindStatus reports on a copy of a world that does not run.
type LeftBehindStatus struct {
	Cluster string `json:"cluster"`
	// Message says whether it has stopped, and whether it was played on after its cluster was lost.
	Message string `json:"message"`
	// +optional
	PlayedUntil *metav1.Time `json:"playedUntil,omitempty"`
}

// ClusterStatus reports on one copy.
type ClusterStatus struct {
	Name string `json:"name"`
	// Status is empty when the cluster has the current copy, and otherwise says why not.
	// +optional
	Status string `json:"status,omitempty"`
	// Ready is true when the current copy is healthy.
	// +optional
	Ready bool `json:"ready"`
	// Message gives the cause when the copy is not ready.
	// +optional
	Message string `json:"message,omitempty"`
	// Revision is a hash of the copy that the cluster was last sent, apart from replicas that were scheduled.
	// +optional
	Revision string `json:"revision,omitempty"`
	// StartTime is when a staged rollout sent that revision.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// ReplicaLimit is how many replicas the cluster has capacity for. It is set while that limits the cluster's share.
	// +optional
	ReplicaLimit *int64 `json:"replicaLimit,omitempty"`
	// RemoteStatus is the copy's own status, or the counts in it.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	RemoteStatus *runtime.RawExtension `json:"remoteStatus,omitempty"`
}

// Object is copied to the clusters that its placement chooses.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status Status `json:"status,omitzero"`
}

// StatusConditions gives access to the object's conditions.
func (o *Object) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

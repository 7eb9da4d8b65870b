package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// FederatedReference names a federated object.
type FederatedReference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Home is where a world is, or was.
type Home struct {
	// Cluster names a member.
	Cluster string `json:"cluster"`
	// Claims are the volume claims there that hold the world. For a stateful set they are those of its first member.
	// There are none if the workload has given up its storage.
	// +listType=atomic
	// +optional
	Claims []string `json:"claims,omitempty"`
	// Hostnames are the names that players reach the world by.
	// +listType=atomic
	// +optional
	Hostnames []string `json:"hostnames,omitempty"`
	// Epoch rises each time that a home takes the place of another. One with a lower epoch has been left behind.
	// +kubebuilder:validation:Minimum=1
	Epoch int64 `json:"epoch"`
	// Pending is true until the copy has been made, or, if it takes the place of another, until it works.
	// +optional
	Pending bool `json:"pending,omitempty"`
}

// World is the lasting world of a server, or of one member of a stateful set.
type World struct {
	// Server names the MinecraftServer.
	Server string `json:"server"`
	// Cluster is the only one that may run it.
	Cluster string `json:"cluster"`
	// Epoch rises at each move and recovery.
	Epoch int64 `json:"epoch"`
	// +optional
	Recovered *minecraftv1.Recovered `json:"recovered,omitempty"`
	// Move is set from when another cluster is chosen until the server is ready there.
	// +optional
	Move *Move `json:"move,omitempty"`
	// CancelledRecovery is a hash of an entry of skerry.dev/recover that no longer counts, as the world has stayed.
	// +optional
	CancelledRecovery string `json:"cancelledRecovery,omitempty"`
}

// Move is a world's way to another cluster. The world's cluster becomes To at the switch.
type Move struct {
	// ID is new for each attempt.
	ID   string `json:"id"`
	From string `json:"from"`
	To   string `json:"to"`
	// Epoch is the world's after the switch.
	Epoch     int64       `json:"epoch"`
	StartTime metav1.Time `json:"startTime"`
	// Final is true once the source has been told to stop.
	// +optional
	Final bool `json:"final,omitempty"`
	// RestoreFrom is set for a recovery, which does without the source.
	// +optional
	RestoreFrom *minecraftv1.RestoreSource `json:"restoreFrom,omitempty"`
}

// Recovery is an entry of the annotation skerry.dev/recover.
type Recovery struct {
	Server string `json:"server"`
	// Epoch is the world's present one. So an entry that is left in a manifest does not cover the next move.
	Epoch       int64                     `json:"epoch"`
	RestoreFrom minecraftv1.RestoreSource `json:"restoreFrom"`
}

// LeftBehind is a copy of a world that is kept on a cluster, and does not run. A move that was cancelled leaves one too.
type LeftBehind struct {
	Server  string `json:"server"`
	Cluster string `json:"cluster"`
	// Claims are the volume claims there.
	// +listType=atomic
	// +optional
	Claims []string `json:"claims,omitempty"`
	// Epoch is the copy's own.
	Epoch int64 `json:"epoch"`
	// MoveID is that of the move which left it behind.
	MoveID string `json:"moveID"`
	// Time is when that was.
	Time metav1.Time `json:"time"`
	// Incomplete is true for what a cancelled move had copied.
	// +optional
	Incomplete bool `json:"incomplete,omitempty"`
	// LostTime is set by a recovery. It is about when the hub last heard from the cluster.
	// +optional
	LostTime *metav1.Time `json:"lostTime,omitempty"`
	// Stopped is true once the cluster has confirmed that the copy is down.
	// +optional
	Stopped bool `json:"stopped,omitempty"`
	// PlayedUntil is set if the copy had players after LostTime. That play is not in the recovered world.
	// +optional
	PlayedUntil *metav1.Time `json:"playedUntil,omitempty"`
}

// WorldHomeSpec is all that the hub knows of one workload's worlds.
type WorldHomeSpec struct {
	// Workload need not exist any more.
	Workload FederatedReference `json:"workload"`
	// LastEpoch is the highest epoch that has been given out.
	// +optional
	LastEpoch int64 `json:"lastEpoch,omitempty"`
	// Homes has the current ones first.
	// +listType=atomic
	// +optional
	Homes []Home `json:"homes,omitempty"`
	// Worlds has an entry for each world that follows the placement. There are none if each cluster has worlds of its own.
	// +listType=atomic
	// +optional
	Worlds []World `json:"worlds,omitempty"`
	// LeftBehind lists the copies that moves and recoveries have left, until they are released.
	// +listType=atomic
	// +optional
	LeftBehind []LeftBehind `json:"leftBehind,omitempty"`
}

// WorldHome is the hub's record of the clusters and volume claims that hold a federated workload's worlds.
// Like those claims, it outlives the workload and its namespace on the hub. Delete it to make the hub forget them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=whome,categories=skerry
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.homes[0].cluster`
// +kubebuilder:printcolumn:name="Claim",type=string,JSONPath=`.spec.homes[0].claims[0]`
// +kubebuilder:printcolumn:name="Epoch",type=integer,JSONPath=`.spec.homes[0].epoch`
// +kubebuilder:printcolumn:name="Moving to",type=string,JSONPath=`.spec.worlds[*].move.to`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WorldHome struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WorldHomeSpec `json:"spec"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// WorldHomeList is a list of WorldHome objects.
//
// +kubebuilder:object:root=true
type WorldHomeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorldHome `json:"items"`
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorldRole is what one cluster's copy of a server is to the server's world.
//
// +kubebuilder:validation:Enum=Home;Source;Target;Arriving;LeftBehind
type WorldRole string

// The roles of a copy.
const (
	// RoleHome has the world, and runs it.
	RoleHome WorldRole = "Home"
	// RoleSource has the world, and sends it to another cluster. It runs until the move is final.
	RoleSource WorldRole = "Source"
	// RoleTarget receives the world, and does not run.
	RoleTarget WorldRole = "Target"
	// RoleArriving has just become the home, and starts. Players who join are held until it is ready.
	RoleArriving WorldRole = "Arriving"
	// RoleLeftBehind has a world that goes on elsewhere. It stops, and its volume claims are kept.
	RoleLeftBehind WorldRole = "LeftBehind"
)

// WorldPlace is what the hub tells a cluster about a world that has moved, or is moving.
type WorldPlace struct {
	Role WorldRole `json:"role"`
	// Epoch is the world's in its home. For a target, it is the one that the world will have there.
	// +kubebuilder:validation:Minimum=1
	Epoch int64 `json:"epoch"`
	// Move is set for every role but Home.
	// +optional
	Move *MoveOrder `json:"move,omitempty"`
	// +optional
	Recovered *Recovered `json:"recovered,omitempty"`
}

// Recovered is a world's last recovery. A later archive of an earlier epoch is of the copy that was cut off, and is never the newest.
type Recovered struct {
	// Epoch is the one that the recovery began.
	Epoch int64 `json:"epoch"`
	// ArchiveTime is the time of the archive that it restored.
	ArchiveTime metav1.Time `json:"archiveTime"`
}

// MoveOrder is one side's part in a move.
type MoveOrder struct {
	// ID is new for each attempt. A report with another ID is about an earlier one.
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`
	// To names the target's cluster.
	// +kubebuilder:validation:MaxLength=63
	To string `json:"to"`
	// Final is true once the bulk has been copied. The source then drains, stops, and sends the rest.
	// +optional
	Final bool `json:"final,omitempty"`
	// Cancelled is true for a copy that is left behind without ever having had the world.
	// +optional
	Cancelled bool `json:"cancelled,omitempty"`
	// PeerKey is the public key of the other side.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	PeerKey string `json:"peerKey,omitempty"`
	// Routers are the addresses through which the source reaches the target, to be tried in turn.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=64
	// +listType=atomic
	// +optional
	Routers []string `json:"routers,omitempty"`
	// BytesPerSecond limits the source. Unset, there is no limit.
	// +kubebuilder:validation:Minimum=0
	// +optional
	BytesPerSecond int64 `json:"bytesPerSecond,omitempty"`
	// RestoreFrom makes a target take the world from a backup, as its source is gone.
	// +optional
	RestoreFrom *RestoreSource `json:"restoreFrom,omitempty"`
}

// MovePhase is how far one side of a move has come.
type MovePhase string

// The phases of a move.
const (
	// MovePreparing means that the copy has not begun.
	MovePreparing MovePhase = "Preparing"
	// MoveRefused means that the move cannot go on until its cause is mended. The source runs.
	MoveRefused MovePhase = "Refused"
	// MoveCopying means that the bulk is being copied, while people play.
	MoveCopying MovePhase = "Copying"
	// MoveCopied means that the source has sent the bulk.
	MoveCopied MovePhase = "Copied"
	// MoveDraining means that the source waits for its players, or for its game to stop.
	MoveDraining MovePhase = "Draining"
	// MoveFinishing means that the source has stopped, and sends the rest.
	MoveFinishing MovePhase = "Finishing"
	// MoveStalled means that the source has stopped, and has long been unable to send the rest.
	MoveStalled MovePhase = "Stalled"
	// MoveRestoring means that the target restores a backup.
	MoveRestoring MovePhase = "Restoring"
	// MoveVerified means that the target has the whole world.
	MoveVerified MovePhase = "Verified"
	// MoveStarting means that the target is the home, and its game is not ready yet.
	MoveStarting MovePhase = "Starting"
	// MoveDone means that the new home is ready, asleep or stopped, or that the copy which is left behind has stopped.
	MoveDone MovePhase = "Done"
)

// MoveReport is how one side's part in a move stands. It goes back to the hub.
type MoveReport struct {
	// ID is that of the order.
	ID    string    `json:"id"`
	Phase MovePhase `json:"phase"`
	// Message says what is waited for, or what is wrong.
	// +optional
	Message string `json:"message,omitempty"`
	// Key is this side's public key.
	// +optional
	Key string `json:"key,omitempty"`
	// Address is where this side's pod listens. The router leads the move's stream to that of a target.
	// +optional
	Address string `json:"address,omitempty"`
	// Copied is how many of the world's Total bytes the target has.
	// +optional
	Copied int64 `json:"copied,omitempty"`
	// +optional
	Total int64 `json:"total,omitempty"`
	// LastPlayedTime is when a copy that is left behind last had a player.
	// +optional
	LastPlayedTime *metav1.Time `json:"lastPlayedTime,omitempty"`
}

// Share is the part of a stateful set that is on one cluster.
type Share struct {
	// +kubebuilder:validation:MaxItems=10000
	// +listType=atomic
	// +optional
	Members []SharedMember `json:"members,omitempty"`
}

// SharedMember is a member that is on this cluster.
type SharedMember struct {
	// Ordinal is the number in its name.
	// +kubebuilder:validation:Minimum=1
	Ordinal int32 `json:"ordinal"`
	// Home becomes the member's spec.home.
	// +optional
	Home *WorldPlace `json:"home,omitempty"`
}

// Role is RoleHome unless the hub has said otherwise.
func (o *MinecraftServer) Role() WorldRole {
	if o.Spec.Home == nil {
		return RoleHome
	}
	return o.Spec.Home.Role
}

// MoveOrder is nil unless the server has a part in a move.
func (o *MinecraftServer) MoveOrder() *MoveOrder {
	if o.Spec.Home == nil {
		return nil
	}
	return o.Spec.Home.Move
}

// HasWorld is false for a copy whose world is on another cluster.
func (o *MinecraftServer) HasWorld() bool { return o.Spec.Home.HasWorld() }

// HasWorld is true for nil, too.
func (p *WorldPlace) HasWorld() bool {
	return p == nil || p.Role != RoleTarget && p.Role != RoleLeftBehind
}

// Switching is true from when a move closes its source until its target is ready. Players who join meanwhile are held.
func (o *MinecraftServer) Switching() bool {
	order := o.MoveOrder()
	return order != nil && order.Final && !o.Spec.Stopped && !o.Open()
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CommandAction is what a MinecraftCommand does.
//
// +kubebuilder:validation:Enum=Players;RCON;Console;Logs;Archives;Import;Export;Volumes;Wake;Backup;Restore;Release;Stop;Start;Move;Recover
type CommandAction string

// The actions whose texts and data go by a stream.
const (
	ActionPlayers  CommandAction = "Players"
	ActionRCON     CommandAction = "RCON"
	ActionConsole  CommandAction = "Console"
	ActionLogs     CommandAction = "Logs"
	ActionArchives CommandAction = "Archives"
	ActionImport   CommandAction = "Import"
	ActionExport   CommandAction = "Export"
)

// The actions whose result is in the status.
const (
	ActionWake    CommandAction = "Wake"
	ActionBackup  CommandAction = "Backup"
	ActionRestore CommandAction = "Restore"
	ActionVolumes CommandAction = "Volumes"
	ActionRelease CommandAction = "Release"
	// ActionStop and ActionStart wait for the user's edit of spec.stopped to take effect.
	ActionStop  CommandAction = "Stop"
	ActionStart CommandAction = "Start"
)

// The actions that only leave an event, as the user edits their own object.
const (
	ActionMove    CommandAction = "Move"
	ActionRecover CommandAction = "Recover"
)

// NeedsStream is true for an action that begins once its user has connected.
func (a CommandAction) NeedsStream() bool {
	switch a {
	case ActionPlayers, ActionRCON, ActionConsole, ActionLogs, ActionArchives, ActionImport, ActionExport:
		return true
	}
	return false
}

// OnlyRecords is true for an action that only leaves an event.
func (a CommandAction) OnlyRecords() bool {
	return a == ActionMove || a == ActionRecover
}

// MinecraftCommandSpec is one request. It cannot be edited.
//
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a command cannot be edited: make another"
// +kubebuilder:validation:XValidation:rule="has(self.server) || self.action in ['Archives', 'Volumes', 'Release']",message="this action needs server"
// +kubebuilder:validation:XValidation:rule="!has(self.cluster) || has(self.remote) && self.remote",message="cluster needs remote: true"
// +kubebuilder:validation:XValidation:rule="self.action != 'Restore' || has(self.backup) != has(self.storage)",message="give either backup or storage"
type MinecraftCommandSpec struct {
	// User is who asks. An admission policy refuses any name but the caller's own.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	User   string        `json:"user"`
	Action CommandAction `json:"action"`
	// Server names a MinecraftServer, or a workload of servers, in the same namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	Server string `json:"server,omitempty"`
	// Remote has the hub deliver the command to the server's cluster. Without it, this cluster's agent carries it out.
	// +optional
	Remote bool `json:"remote,omitempty"`
	// Cluster names a member. It is needed if the server is on several, or was not made by a federated object.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// ClientKey is the public key of the one who may open the stream.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ClientKey string `json:"clientKey,omitempty"`
	// Timeout ends each wait of the command, but for those of a restore. Unset, it is 1h.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// Backup names the MinecraftBackup to run, to list or to restore.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Backup string `json:"backup,omitempty"`
	// FirstRun waits for the run that a new MinecraftBackup begins by itself, and starts none.
	// +optional
	FirstRun bool `json:"firstRun,omitempty"`
	// Storage is listed or restored from, in place of a MinecraftBackup's.
	// +optional
	Storage *BackupStorage `json:"storage,omitempty"`
	// Archive is the one to restore. Unset, it is the world's newest.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Archive string `json:"archive,omitempty"`
	// Image is Skerry's, for the pod that lists a storage. Unset, it is the agent's.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Image string `json:"image,omitempty"`
	// Stop lets a restore or an import drain a running server. The server starts again afterwards.
	// +optional
	Stop bool `json:"stop,omitempty"`
	// NewServer says that the server was made for this restore. If the restore fails, the server stays down, as it has no world.
	// +optional
	NewServer bool `json:"newServer,omitempty"`
	// Claims names the volume claims to release.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	Claims []string `json:"claims,omitempty"`
	// To names the cluster that a move or a recovery leads to, for the event.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	To string `json:"to,omitempty"`
}

// CommandPhase is how far a command has come.
type CommandPhase string

// The phases of a command. Each is also the reason of its Ready condition.
const (
	// CommandPending means that the command has not begun.
	CommandPending CommandPhase = "Pending"
	// CommandListening means that the agent waits for the command's one stream.
	CommandListening CommandPhase = "Listening"
	// CommandRunning means that the command is being carried out.
	CommandRunning CommandPhase = "Running"
	// CommandSucceeded means that the command has been carried out.
	CommandSucceeded CommandPhase = "Succeeded"
	// CommandFailed means that the command was refused, or has failed. It is not tried again.
	CommandFailed CommandPhase = "Failed"
)

// MinecraftCommandStatus says how a command stands. The message is in the Ready condition.
type MinecraftCommandStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// +optional
	Phase CommandPhase `json:"phase,omitempty"`
	// Cluster is the member that a remote command is delivered to.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// Copy is the name of a remote command's copy there, which its stream asks for.
	// +optional
	Copy string `json:"copy,omitempty"`
	// Key is the agent's public key for the stream.
	// +optional
	Key string `json:"key,omitempty"`
	// Address is where the agent listens. This cluster's router leads the stream there. A remote command has none.
	// +optional
	Address string `json:"address,omitempty"`
	// Routers are the addresses at which the stream can be opened, to be tried in turn.
	// +listType=atomic
	// +optional
	Routers []string `json:"routers,omitempty"`
	// Holding is true while the command keeps its server down.
	// +optional
	Holding bool `json:"holding,omitempty"`
	// Backup is the MinecraftBackup that is run.
	// +optional
	Backup string `json:"backup,omitempty"`
	// Archive is the one that was stored or restored.
	// +optional
	Archive *Archive `json:"archive,omitempty"`
	// Volumes is the answer to the action Volumes.
	// +listType=atomic
	// +optional
	Volumes []LeftVolume `json:"volumes,omitempty"`
	// FinishTime is when the command succeeded or failed. It is deleted a little later.
	// +optional
	FinishTime *metav1.Time `json:"finishTime,omitempty"`
}

// LeftVolume is a copy of a world that a move or a recovery has left behind.
type LeftVolume struct {
	Server string `json:"server"`
	// Cluster is set if a hub has answered.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// Claims are the volume claims that hold it.
	// +listType=atomic
	// +optional
	Claims []string `json:"claims,omitempty"`
	// Epoch is the copy's own.
	// +optional
	Epoch int64 `json:"epoch,omitempty"`
	// Since is when it was left behind. Only a hub knows that.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// Stopped is true once the copy is known to be down.
	// +optional
	Stopped bool `json:"stopped"`
	// Incomplete is true for what a cancelled move had copied.
	// +optional
	Incomplete bool `json:"incomplete,omitempty"`
	// PlayedUntil is set if it had players after its cluster was lost. That play is not in the recovered world.
	// +optional
	PlayedUntil *metav1.Time `json:"playedUntil,omitempty"`
}

// Hold is a server's record of the command that keeps it down. It outlasts the command until the world is whole.
type Hold struct {
	// Command names the MinecraftCommand.
	Command string `json:"command"`
	// UID is the command's.
	UID string `json:"uid"`
	// Down is true once the game has stopped, so that the world may be replaced.
	// +optional
	Down bool `json:"down,omitempty"`
	// Whole is true once the world is known to be all old or all new.
	// +optional
	Whole bool `json:"whole,omitempty"`
	// Empty is true while a server that was made for a restore has got no world. The hold then lasts until the user starts it.
	// +optional
	Empty bool `json:"empty,omitempty"`
	// Restored is the archive that the command has restored.
	// +optional
	Restored *RestoredArchive `json:"restored,omitempty"`
	// Failure is why its restore has failed.
	// +optional
	Failure string `json:"failure,omitempty"`
}

// MinecraftCommand is one run of a "skerry mc" command. The right to create it is the right to operate the namespace's servers.
// Deleting it ends it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mccommand,categories=skerry
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name="Server",type=string,JSONPath=`.spec.server`
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.status.cluster`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MinecraftCommand struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MinecraftCommandSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MinecraftCommandStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
}

// StatusConditions gives access to the object's conditions.
func (o *MinecraftCommand) StatusConditions() *[]metav1.Condition { return &o.Status.Conditions }

// Finished is true once the command has succeeded or failed.
func (o *MinecraftCommand) Finished() bool {
	return o.Status.Phase == CommandSucceeded || o.Status.Phase == CommandFailed
}

// MinecraftCommandList is a list of MinecraftCommand objects.
//
// +kubebuilder:object:root=true
type MinecraftCommandList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MinecraftCommand `json:"items"`
}

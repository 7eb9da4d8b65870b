package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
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

// ConfigurationMode says which part a server plays in player forwarding.
//
// +kubebuilder:validation:Enum=BUNGEECORD;VELOCITY;PAPER_VELOCITY;SPIGOT_BUNGEECORD
type ConfigurationMode string

// The configuration modes: two for proxies, and two for the servers behind them.
const (
	ModeBungeeCord       ConfigurationMode = "BUNGEECORD"
	ModeVelocity         ConfigurationMode = "VELOCITY"
	ModePaperVelocity    ConfigurationMode = "PAPER_VELOCITY"
	ModeSpigotBungeeCord ConfigurationMode = "SPIGOT_BUNGEECORD"
)

// IsBackend is true for the modes of a server behind a proxy. It is in offline mode, and leaves it to the proxy to check who a player is.
func (m ConfigurationMode) IsBackend() bool {
	return m == ModePaperVelocity || m == ModeSpigotBungeeCord
}

// PropertyValue is a value in server.properties.
//
// +kubebuilder:validation:MaxLength=4096
// +kubebuilder:validation:Pattern=`^[^\r\n]*$`
type PropertyValue string

// ShortForm describes a server that runs the itzg/minecraft-server image, or itzg/mc-proxy for a proxy.
type ShortForm struct {
	// Version is the game's or the proxy's, in quotes: "1.21.4". Setting it turns the short form on.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-.A-Za-z0-9]*$`
	// +optional
	Version string `json:"version,omitempty"`
	// Type is the image's TYPE, such as VANILLA (the default), PAPER, FABRIC, FORGE, VELOCITY or BUNGEECORD.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[A-Za-z_]+$`
	// +optional
	Type string `json:"type,omitempty"`
	// Memory is the Java heap. The container gets more. Unset, it is 1Gi.
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
	// EULA accepts the Minecraft End User License Agreement.
	// +optional
	EULA bool `json:"eula,omitempty"`
	// Properties go into server.properties.
	// +kubebuilder:validation:MaxProperties=128
	// +optional
	Properties map[string]PropertyValue `json:"properties,omitempty"`
}

// Drain says how a server stops while players are on it. An edit restarts nothing.
type Drain struct {
	// DrainTimeout is how long a server that is to stop waits for its players. Unset, it waits until they have left.
	// +optional
	DrainTimeout Duration `json:"drainTimeout,omitempty"`
	// DrainSettle is how long it waits even if it looks empty: a player who came past the router is not counted while logging in. Unset, it is 15s.
	// +optional
	DrainSettle Duration `json:"drainSettle,omitempty"`
	// DrainMessage is what its players are told.
	// +kubebuilder:validation:MaxLength=200
	// +optional
	DrainMessage string `json:"drainMessage,omitempty"`
	// DrainTransferTo is the workload's address as players type it, HOST or HOST:PORT. A draining game of 1.20.5 or later sends its
	// players there once the workload's other servers have room. The router lets transferred players into a server that has this field.
	// +kubebuilder:validation:MaxLength=259
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_]([-.A-Za-z0-9_]*[A-Za-z0-9_])?(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$`
	// +optional
	DrainTransferTo string `json:"drainTransferTo,omitempty"`
}

// Storage describes the volume claim "data-SERVER", which is never deleted with its server.
type Storage struct {
	// Size is 5Gi if unset.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`
	// +kubebuilder:validation:MaxLength=253
	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`
}

// MinecraftServerSpec describes one server, by a pod template, the short form, or both.
//
// +kubebuilder:validation:XValidation:rule="has(self.version) || has(self.template)",message="give version, for the short form, or a pod template"
// +kubebuilder:validation:XValidation:rule="has(self.version) || !(has(self.type) || has(self.memory) || has(self.properties))",message="type, memory and properties belong to the short form, which needs version"
// +kubebuilder:validation:XValidation:rule="!has(self.version) || has(self.eula) && self.eula || has(self.type) && self.type.upperAscii() in ['VELOCITY', 'BUNGEECORD', 'WATERFALL']",message="set eula: true to accept the Minecraft EULA (https://aka.ms/MinecraftEULA)"
// +kubebuilder:validation:XValidation:rule="!has(self.bedrock) || !has(self.configurationMode) || !(self.configurationMode in ['PAPER_VELOCITY', 'SPIGOT_BUNGEECORD'])",message="a backend is open to its proxies alone: move bedrock to the proxy"
// +kubebuilder:validation:XValidation:rule="!has(self.bedrock) || has(self.version) && has(self.type) && self.type.upperAscii() in ['PAPER', 'PURPUR', 'FOLIA', 'PUFFERFISH', 'LEAF', 'SPIGOT', 'VELOCITY', 'BUNGEECORD', 'WATERFALL']",message="bedrock adds plugins: set version and type: PAPER, or give bedrock to a VELOCITY proxy in front of this server"
// +kubebuilder:validation:XValidation:rule="!has(self.bedrock) || !has(self.version) || has(self.type) && self.type.upperAscii() in ['VELOCITY', 'BUNGEECORD', 'WATERFALL'] || !self.version.matches('^1[.](1?[0-9]([.-].*)?|20([.][0-4])?(-.*)?)$')",message="Geyser runs on 1.20.5 and later: raise version, or give bedrock to a VELOCITY proxy in front of this server"
// +kubebuilder:validation:XValidation:rule="!has(self.bedrock) || has(self.bedrock.geyser) || !has(self.version) || !self.version.startsWith('1.') || has(self.type) && self.type.upperAscii() in ['VELOCITY', 'BUNGEECORD', 'WATERFALL'] || has(self.plugins) && self.plugins.exists(plugin, plugin.name.lowerAscii() == 'viaversion')",message="the newest Geyser joins as the newest Java client, which this version turns away: add a plugin named ViaVersion, raise version, or pin bedrock.geyser"
// +kubebuilder:validation:XValidation:rule="!has(self.bedrock) || !has(self.plugins) || !self.plugins.exists(plugin, plugin.name.matches('(?i)^(geyser|floodgate)(-spigot|-velocity|-bungee|-bungeecord)?$'))",message="bedrock adds Geyser and Floodgate itself: take them out of plugins, and pin them under bedrock"
// +kubebuilder:validation:XValidation:rule="!has(self.backends) || (has(self.configurationMode) ? self.configurationMode in ['VELOCITY', 'BUNGEECORD'] : has(self.type) && self.type.upperAscii() in ['VELOCITY', 'BUNGEECORD', 'WATERFALL'])",message="backends belongs on a proxy: set type or configurationMode to VELOCITY or BUNGEECORD, and give the servers behind it only labels and their own mode"
type MinecraftServerSpec struct {
	ShortForm `json:",inline"`
	Content   `json:",inline"`
	Drain     `json:",inline"`
	Access    `json:",inline"`

	// Template is the server's pod. The short form fills in what it leaves out. The game port is the
	// container port named "minecraft", else the value of SERVER_PORT, else 25565.
	// +optional
	Template corev1.PodTemplateSpec `json:"template,omitzero"`
	// Container names the game container. It is needed when the pod has more than one.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Container string `json:"container,omitempty"`
	// ServerType says whether this is a game server or a proxy. A proxy gets no RCON, and keeps its files in /server.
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
	// ProxyProtocol makes every connection from the router, and every ping, begin with a PROXY header.
	// +optional
	ProxyProtocol bool `json:"proxyProtocol,omitempty"`
	// ConfigurationMode sets up player forwarding in ConfigDir before each start, and keeps all other settings.
	// +optional
	ConfigurationMode ConfigurationMode `json:"configurationMode,omitempty"`
	// ForwardingMod says that a mod, a plugin or a custom jar does for this server what ConfigurationMode and ProxyProtocol ask for.
	// Without it, they are refused for a type or a version that cannot use them. An edit restarts nothing.
	// +optional
	ForwardingMod bool `json:"forwardingMod,omitempty"`
	// Backends gives a proxy its servers. Its server list, fallback order and forced hosts follow the workloads that are selected,
	// with no restart. Only adding or removing the whole field restarts the proxy.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Backends []BackendGroup `json:"backends,omitempty"`
	// Bedrock adds Geyser and Floodgate, and gives the workload a public UDP port for players of Bedrock Edition. {} is enough.
	// +optional
	Bedrock *Bedrock `json:"bedrock,omitempty"`
	// ConfigDir is the game's working folder. Unset, it is /data, or /server for a proxy.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^/[^/]`
	// +optional
	ConfigDir string `json:"configDir,omitempty"`
	// Storage keeps the working folder on a volume claim. A short-form game server that is in no set has one by default.
	// +optional
	Storage *Storage `json:"storage,omitempty"`
	// +optional
	Sleep *Sleep `json:"sleep,omitempty"`
	// Stopped drains the server and keeps it down, with its world.
	// +optional
	Stopped bool `json:"stopped,omitempty"`
	// RestoreFrom replaces the world with a backup, once. It can be set on a new or a stopped server. An archive that is not the world's newest needs insteadOf.
	// +optional
	RestoreFrom *RestoreSource `json:"restoreFrom,omitempty"`
	// Home is set by the hub, on the copies of a server whose world has moved or is moving. An edit restarts nothing.
	// +optional
	Home *WorldPlace `json:"home,omitempty"`
}

// MinecraftServerStatus is what the pod and the status pings show.
type MinecraftServerStatus struct {
	SleepStatus `json:",inline"`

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
	// PlayersUnknown is true while a game that has been ready does not answer, or hides its count.
	// +optional
	PlayersUnknown bool `json:"playersUnknown,omitempty"`
	// Routers has an entry for each router with a player's connection to the server, which is then occupied.
	// The value is when the router last renewed it, in Unix time. That of a dead router is removed.
	// +optional
	Routers map[string]int64 `json:"routers,omitempty"`
	// Claim is the MinecraftServerClaim that holds the server. Whoever writes the status has to keep it.
	// +optional
	Claim *ClaimReference `json:"claim,omitempty"`
	// Ingame is true while a MinecraftServerClaim holds the server, and IngameTime is since when.
	// +optional
	Ingame bool `json:"ingame,omitempty"`
	// +optional
	IngameTime *metav1.Time `json:"ingameTime,omitempty"`
	// Cordoned is true while the server's node takes no new pods. The router then prefers other servers.
	// +optional
	Cordoned bool `json:"cordoned,omitempty"`
	// Failures counts the pods in a row that ended by themselves. Each doubles the wait for the next.
	// +optional
	Failures int32 `json:"failures,omitempty"`
	// Restored identifies the last spec.restoreFrom that was carried out.
	// +optional
	Restored string `json:"restored,omitempty"`
	// LastRestore is the archive of that restore.
	// +optional
	LastRestore *RestoredArchive `json:"lastRestore,omitempty"`
	// NewerArchive is set while spec.restoreFrom waits for consent, because the world has this newer archive.
	// +optional
	NewerArchive string `json:"newerArchive,omitempty"`
	// Hold is set while a restore or an import by a MinecraftCommand keeps the server down.
	// +optional
	Hold *Hold `json:"hold,omitempty"`
	// Move is how the server's part in a move stands.
	// +optional
	Move *MoveReport `json:"move,omitempty"`
	// LastPlayedTime is when the last player left a server with a lasting world.
	// +optional
	LastPlayedTime *metav1.Time `json:"lastPlayedTime,omitempty"`
	// ProxyProtocol is true if the running game was started with spec.proxyProtocol.
	// +optional
	ProxyProtocol bool `json:"proxyProtocol,omitempty"`
	// Backend is true if the running game was started as a proxy's backend. The router sends nobody to it.
	// +optional
	Backend bool `json:"backend,omitempty"`
	// Backends are the names that the running proxy has been given.
	// +listType=atomic
	// +optional
	Backends []string `json:"backends,omitempty"`
	// ForwardingID identifies the forwarding secret that the running game was started with. The secret cannot be had from it.
	// +optional
	ForwardingID string `json:"forwardingID,omitempty"`
	// Configured lists the fields that have ever been written into the files on the server's volume, so that one which is removed can be undone.
	// +listType=atomic
	// +optional
	Configured []string `json:"configured,omitempty"`
	// Access is what has been done to the game's whitelist and ops.
	// +optional
	Access AccessRecord `json:"access,omitzero"`
	// Bedrock has the address for Bedrock players. For a server of a group, the group has it.
	// +optional
	Bedrock BedrockStatus `json:"bedrock,omitzero"`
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
// +kubebuilder:validation:XValidation:rule="!has(self.spec.restoreFrom) || has(oldSelf.spec.restoreFrom) && (has(self.spec.restoreFrom.backup) ? has(oldSelf.spec.restoreFrom.backup) && self.spec.restoreFrom.backup == oldSelf.spec.restoreFrom.backup : !has(oldSelf.spec.restoreFrom.backup)) && (has(self.spec.restoreFrom.storage) ? has(oldSelf.spec.restoreFrom.storage) && self.spec.restoreFrom.storage == oldSelf.spec.restoreFrom.storage : !has(oldSelf.spec.restoreFrom.storage)) && (has(self.spec.restoreFrom.archive) ? has(oldSelf.spec.restoreFrom.archive) && self.spec.restoreFrom.archive == oldSelf.spec.restoreFrom.archive : !has(oldSelf.spec.restoreFrom.archive)) && (has(self.spec.restoreFrom.id) ? has(oldSelf.spec.restoreFrom.id) && self.spec.restoreFrom.id == oldSelf.spec.restoreFrom.id : !has(oldSelf.spec.restoreFrom.id)) || has(oldSelf.status) && has(oldSelf.status.newerArchive) || has(self.spec.stopped) && self.spec.stopped || has(oldSelf.spec.stopped) && oldSelf.spec.stopped",message="a restore replaces the world: set stopped: true first"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Players",type=integer,JSONPath=`.status.playerCount`
// +kubebuilder:printcolumn:name="Max",type=integer,JSONPath=`.status.maxPlayers`
// +kubebuilder:printcolumn:name="Ingame",type=boolean,JSONPath=`.status.ingame`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Bedrock",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="BedrockReady")].message`
type MinecraftServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MinecraftServerSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MinecraftServerStatus `json:"status,omitzero"`

	// Unreadable names a value that Go could not decode, and that this struct therefore lacks.
	Unreadable string `json:"-"`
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

// Claimed is true for a server that is in game.
func (o *MinecraftServer) Claimed() bool { return o.Claim() != nil }

// Occupied is true unless the server is known to be of use to nobody.
func (o *MinecraftServer) Occupied() bool {
	return o.Claimed() || o.CountsPlayers() || o.Connected()
}

// Draining is true for a server that takes no new players because it is about to stop.
func (o *MinecraftServer) Draining() bool {
	return o.Retiring() || meta.IsStatusConditionTrue(o.Status.Conditions, ConditionDraining)
}

// Open is true for a server that takes new players.
func (o *MinecraftServer) Open() bool { return o.Status.Ready && !o.Status.Asleep && !o.Draining() }

// RoutedNames returns the host names that the object asks for.
func (o *MinecraftServer) RoutedNames() []Hostname { return o.Spec.Hostnames }

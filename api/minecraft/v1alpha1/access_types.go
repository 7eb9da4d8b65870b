package v1alpha1

import "strings"

// FloodgatePrefix is what Floodgate puts before the name of a Bedrock player, unless it is told otherwise.
const FloodgatePrefix = "."

// PlayerName is a Java player's name, or a Bedrock player's with Floodgate's "." before it. Names that differ only in letter case are one.
//
// +kubebuilder:validation:MaxLength=17
// +kubebuilder:validation:Pattern=`^\.?[A-Za-z0-9_]{1,16}$`
type PlayerName string

// Canonical returns the form in which names are compared.
func (n PlayerName) Canonical() string { return strings.ToLower(string(n)) }

// Access says who may play on a server, and who runs it. It is applied by RCON, so an edit restarts nothing.
//
// +kubebuilder:validation:XValidation:rule="!has(self.whitelist) || !has(self.openToAll) || !self.openToAll",message="give either whitelist or openToAll"
type Access struct {
	// Whitelist turns the game's whitelist on, and puts these names on it. Only they and the ops wake a server that sleeps.
	// It cannot be left empty, and only openToAll can take its place.
	// It is nullable so that admission sees, and refuses, a "whitelist:" with nothing after it.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:XValidation:rule="self.size() > 0",message="list at least one name, or replace whitelist with openToAll: true to let everyone in"
	// +listType=atomic
	// +nullable
	// +optional
	Whitelist []PlayerName `json:"whitelist,omitempty"`
	// OpenToAll turns the game's whitelist off. Nothing else does.
	// +optional
	OpenToAll bool `json:"openToAll,omitempty"`
	// Ops are made operators. The game lets an operator in without a place on the whitelist.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Ops []PlayerName `json:"ops,omitempty"`
}

// AccessRecord has the names that a server's spec has had on the game's lists, until they are removed there.
// A lasting world has a copy on its scoreboard.
type AccessRecord struct {
	// +listType=atomic
	// +optional
	Whitelisted []string `json:"whitelisted,omitempty"`
	// +listType=atomic
	// +optional
	Opped []string `json:"opped,omitempty"`
}

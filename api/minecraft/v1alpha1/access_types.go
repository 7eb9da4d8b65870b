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
type Access struct {
	// Whitelist turns the game's whitelist on, and puts these names on it. Only they and the ops wake a server that sleeps.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:XValidation:rule="self.size() > 0",message="list at least one name, or remove whitelist to let everyone in"
	// +listType=atomic
	// +optional
	Whitelist []PlayerName `json:"whitelist,omitempty"`
	// Ops are made operators. The game lets an operator in without a place on the whitelist.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Ops []PlayerName `json:"ops,omitempty"`
}

// AccessRecord is what Skerry has done to a game's lists, so that it can be undone.
type AccessRecord struct {
	// TurnedOn is true if Skerry has turned the whitelist on.
	// +optional
	TurnedOn bool `json:"turnedOn,omitempty"`
	// +optional
	Whitelist ListRecord `json:"whitelist,omitzero"`
	// +optional
	Ops ListRecord `json:"ops,omitzero"`
}

// ListRecord has the names that a server's spec has had on one of the game's lists, until they are removed.
type ListRecord struct {
	// Added are those that Skerry has put there.
	// +listType=atomic
	// +optional
	Added []string `json:"added,omitempty"`
	// Found are those that were there already. They stay if the whole field is removed.
	// +listType=atomic
	// +optional
	Found []string `json:"found,omitempty"`
}

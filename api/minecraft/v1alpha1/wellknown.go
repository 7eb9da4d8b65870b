package v1alpha1

import "strings"

// Labels that tie pods, servers and sets to their owners.
const (
	ServerLabel       = "minecraft.skerry.dev/server"
	ServerSetLabel    = "minecraft.skerry.dev/server-set"
	DeploymentLabel   = "minecraft.skerry.dev/deployment"
	TemplateHashLabel = "minecraft.skerry.dev/template-hash"
)

// RetireAnnotation with any value takes a server out of service: it gets no new players,
// and is deleted once it is empty.
const RetireAnnotation = "minecraft.skerry.dev/retire"

// Condition types.
const (
	// ConditionReady is true while players can join.
	ConditionReady = "Ready"
	// ConditionDraining is true while a server gets no new players because it is about to stop.
	ConditionDraining = "Draining"
)

// DefaultPort is the port that Minecraft servers listen on unless told otherwise.
const DefaultPort = 25565

// Hostname is a name or an address that players type to reach a workload.
// Letter case and a trailing dot make no difference.
//
// +kubebuilder:validation:MaxLength=254
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?(\.[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)*\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$`
type Hostname string

// Canonical returns the form in which host names are compared.
func (h Hostname) Canonical() string {
	return strings.ToLower(strings.TrimSuffix(string(h), "."))
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Sleep stops an idle workload's servers. The router then answers list pings for it, and a join wakes it.
type Sleep struct {
	// IdleTimeout is how long the workload has to be ready and empty. Unset, it is 10m.
	// +optional
	IdleTimeout Duration `json:"idleTimeout,omitempty"`
	// MOTD is shown in the server list while it sleeps.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	MOTD string `json:"motd,omitempty"`
	// StartingMessage is shown to a player who could not be held until it was ready.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	StartingMessage string `json:"startingMessage,omitempty"`
}

// SleepStatus is kept out of the spec, so that nothing which applies the spec can undo it.
type SleepStatus struct {
	// Asleep is true while the servers are stopped for being idle. Clearing it and IdleSince wakes them.
	// +optional
	Asleep bool `json:"asleep,omitempty"`
	// IdleSince is when a workload that can sleep was last found ready and empty.
	// +optional
	IdleSince *metav1.Time `json:"idleSince,omitempty"`
}

// WakePatch is the merge patch of the status that wakes a MinecraftServer or a MinecraftDeployment.
const WakePatch = `{"status":{"asleep":null,"idleSince":null}}`

// Package sidecar gives a proxy its backends: it has the container beside the proxy, and the agent's side of talking to both.
//
// A proxy's handshake does not say which server it wants, so the sidecar has a loopback port for each name.
// It gets its orders on its standard input, which only those who may attach to the pod reach.
package sidecar

// Orders are a proxy's list. They are one line of JSON.
type Orders struct {
	// ID comes back in the answer.
	ID string `json:"id"`
	// Namespace and Proxy name the proxy's MinecraftServer.
	Namespace string `json:"namespace"`
	Proxy     string `json:"proxy"`
	// Run is its status.run.
	Run string `json:"run"`
	// Token is a backends.Token, and a secret. If it is empty, the sidecar keeps the one that it has.
	Token   string   `json:"token,omitempty"`
	Routers []string `json:"routers"`

	Names       []string            `json:"names"`
	Fallback    []string            `json:"fallback,omitempty"`
	ForcedHosts map[string][]string `json:"forcedHosts,omitempty"`
}

// answer is one line of JSON on the standard output, and so in the container's log.
type answer struct {
	ID    string `json:"id"`
	Error string `json:"error,omitempty"`
	Receipt
}

// Receipt says how the proxy's file differs from the orders.
type Receipt struct {
	// Kept are the names that are no longer ordered, and have open connections. Later orders drop them once they have none.
	Kept []string `json:"kept,omitempty"`
	// Shadowed has a sentence for each entry that gave way to one of the user's.
	Shadowed []string `json:"shadowed,omitempty"`
}

package v1alpha1

// The bounds of Sources.
const (
	MaxSourceRanges            = 128
	MaxNewConnectionsPerMinute = 10000
)

// Sources says who may open connections to a public address, and how often. The hub's gateway drops the rest.
type Sources struct {
	// SourceRanges are the CIDRs that connections may come from. Unset, all may. If only one family is listed, the other is closed.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=49
	// +kubebuilder:validation:items:Pattern=`^[0-9a-fA-F.:]+/[0-9]+$`
	// +listType=atomic
	// +optional
	SourceRanges []string `json:"sourceRanges,omitempty"`
	// NewConnectionsPerMinute limits each IPv4 address and each IPv6 /64. It is rounded down to its first digit, so 25 counts as 20.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	NewConnectionsPerMinute int32 `json:"newConnectionsPerMinute,omitempty"`
}

// RestrictedForwarding has a target or ports of its own, so that a hub which does not know it finds nothing to forward.
//
// +kubebuilder:validation:XValidation:rule="has(self.target) != has(self.ports)",message="give one of target and ports"
type RestrictedForwarding struct {
	Sources `json:",inline"`
	// Target gets what the sources send, and its own connections leave from the address.
	// +optional
	Target IP `json:"target,omitempty"`
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Ports []ForwardedPort `json:"ports,omitempty"`
}

// Restrict returns the spec with its target or ports open only to the sources. If those restrict nothing, it stays as it is.
func (s ForwardingSpec) Restrict(sources Sources) ForwardingSpec {
	if len(sources.SourceRanges) == 0 && sources.NewConnectionsPerMinute == 0 {
		return s
	}
	restricted := &RestrictedForwarding{Sources: sources, Target: s.Target, Ports: s.Ports}
	return ForwardingSpec{IP: s.IP, Sticky: s.Sticky, Restricted: restricted}
}

// Split is the inverse of Restrict.
func (s ForwardingSpec) Split() (ForwardingSpec, Sources) {
	if s.Restricted == nil {
		return s, Sources{}
	}
	open := ForwardingSpec{IP: s.IP, Sticky: s.Sticky, Target: s.Restricted.Target, Ports: s.Restricted.Ports}
	return open, s.Restricted.Sources
}

package hostnames

import (
	"cmp"
	"fmt"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// Holder is who has a host name.
type Holder struct {
	Name      string
	Namespace string
	// Workload is empty if only workloads on edges ask for the name. It can be a stateful set's member that does not exist yet.
	Workload minecraftv1.WorkloadReference
	// Routed is false for a name that the hub's router takes only by a PhysicalInstance's spec.hostnames.
	Routed bool
}

// Decision says whose each canonical host name is.
type Decision struct {
	Holders  map[string]Holder
	Reserved map[string]*minecraftv1.HostnameReservation

	// refused is by namespace.
	refused map[string][]minecraftv1.RefusedHostname
}

// Decide leaves each name with the namespace that is recorded as its holder, and gives a free one to the first that asks.
func (s State) Decide() Decision {
	d := Decision{
		Holders:  map[string]Holder{},
		Reserved: reservedBy(s.Reservations),
		refused:  map[string][]minecraftv1.RefusedHostname{},
	}
	for _, r := range rank(s.requests(), s.Records) {
		if message := d.refusal(r); message != "" {
			refused := minecraftv1.RefusedHostname{Hostname: r.name, Workload: r.asker, Message: message}
			d.refused[r.namespace] = append(d.refused[r.namespace], refused)
			continue
		}
		earlier := d.Holders[r.name]
		d.Holders[r.name] = Holder{
			Name:      r.name,
			Namespace: r.namespace,
			Workload:  cmp.Or(earlier.Workload, r.workload),
			Routed:    earlier.Routed || !r.heldOnly,
		}
	}
	return d
}

// Gives says whether a workload has a name.
func (d Decision) Gives(name string, w Workload) bool {
	holder := d.Holders[name]
	return holder.Namespace == w.GetNamespace() && holder.Workload == referenceTo(w)
}

// Allows says whether a workload on an edge would get a name if it asked now.
func (d Decision) Allows(name, namespace string) bool {
	r := rankedRequest{request: request{name: name, namespace: namespace}, standing: newcomer}
	return d.refusal(r) == ""
}

// refusal is empty if the request can have its name.
func (d Decision) refusal(r rankedRequest) string {
	reservation, reserved := Closest(d.Reserved, r.name)
	if reserved && reservation.Spec.Namespace != r.namespace {
		return fmt.Sprintf("the host name %s is reserved for the namespace %s by the HostnameReservation %s: use another, or ask an administrator",
			r.name, reservation.Spec.Namespace, reservation.Name)
	}
	holder, held := Closest(d.Holders, r.name)
	if !held {
		return ""
	}
	sameNamespace := holder.Namespace == r.namespace
	underWildcard := holder.Name != r.name
	if underWildcard {
		if sameNamespace || reserved || r.standing != newcomer {
			return ""
		}
		return fmt.Sprintf("the host name %s is under %s, which belongs to %s: use another, or have an administrator reserve it for this namespace",
			r.name, holder.Name, holder)
	}
	// One namespace can serve a name on the hub and on any number of edges.
	compatible := r.onEdge() || holder.Workload.Kind == "" || holder.Workload == r.workload
	if sameNamespace && compatible {
		return ""
	}
	return fmt.Sprintf("the host name %s belongs to %s, which asked first: take it out of one of the two", r.name, holder)
}

func (h Holder) String() string {
	if h.Workload.Kind == "" {
		return "a workload of the namespace " + h.Namespace + " on an edge"
	}
	return fmt.Sprintf("the %s %s/%s", h.Workload.Kind, h.Namespace, h.Workload.Name)
}

// reservedBy gives a name that is reserved twice to the older reservation.
func reservedBy(reservations []minecraftv1.HostnameReservation) map[string]*minecraftv1.HostnameReservation {
	reserved := map[string]*minecraftv1.HostnameReservation{}
	for i := range reservations {
		reservation := &reservations[i]
		if reservation.DeletionTimestamp != nil {
			continue
		}
		for _, name := range reservation.Spec.Hostnames {
			other := reserved[name.Canonical()]
			if other == nil || isOlder(reservation, other) {
				reserved[name.Canonical()] = reservation
			}
		}
	}
	return reserved
}

func isOlder(a, b *minecraftv1.HostnameReservation) bool {
	order := cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	return order < 0
}

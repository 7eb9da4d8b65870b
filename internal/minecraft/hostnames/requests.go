package hostnames

import (
	"time"

	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// maxMembers bounds the names that a stateful set asks for itself. Further members hold theirs while they exist.
const maxMembers = 1000

// request is a wish for one canonical name.
type request struct {
	name      string
	namespace string
	// workload would get the players. It is empty for one on an edge.
	workload minecraftv1.WorkloadReference
	// asker is told of a refusal. It differs from workload where a stateful set asks for a member.
	asker minecraftv1.WorkloadReference
	// firstMember is the name of that set's first member. Whoever holds it is senior for the others too.
	firstMember string
	// indirect is true for a name that no spec.hostnames on this cluster, and none of a federated workload, lists.
	indirect bool
	// heldOnly is true for an edge's name that the hub's router takes only by a PhysicalInstance's spec.hostnames.
	heldOnly bool

	since time.Time
	// edited is true if the name may have been added at any time since.
	edited bool
}

func (r request) onEdge() bool { return r.workload == minecraftv1.WorkloadReference{} }

func referenceTo(w Workload) minecraftv1.WorkloadReference {
	return minecraftv1.WorkloadReference{Kind: KindOf(w), Name: w.GetName()}
}

func (s State) requests() []request {
	var requests []request
	for _, w := range s.Workloads {
		requests = append(requests, requestsOf(w)...)
	}
	for i := range s.Edges {
		for _, placed := range s.Edges[i].Status.Hostnames {
			requests = append(requests, request{
				name:      placed.Name,
				namespace: placed.Namespace,
				indirect:  placed.HeldOnly || placed.Member,
				heldOnly:  placed.HeldOnly,
				since:     placed.Since.Time,
			})
		}
	}
	return requests
}

// requestsOf has none for a workload that is being deleted, though that may wait for its players for hours.
func requestsOf(w Workload) []request {
	if w.GetDeletionTimestamp() != nil {
		return nil
	}
	var requests []request
	for _, name := range w.RoutedNames() {
		requests = append(requests, newRequest(w, name))
	}
	set, isSet := w.(*minecraftv1.MinecraftStatefulSet)
	if !isSet || set.Spec.Domain == "" {
		return requests
	}

	// The set asks too, so that a member that is made again finds its name free.
	_, firstMember := minecraftv1.StatefulSetMember(set.Name, 1, set.Spec.Domain)
	members := min(int(ptr.Deref(set.Spec.Replicas, 1)), maxMembers)
	for ordinal := 1; ordinal <= members; ordinal++ {
		server, name := minecraftv1.StatefulSetMember(set.Name, ordinal, set.Spec.Domain)
		r := newRequest(set, name)
		r.workload = minecraftv1.WorkloadReference{Kind: KindOf(&minecraftv1.MinecraftServer{}), Name: server}
		r.firstMember = firstMember.Canonical()
		r.indirect = true
		requests = append(requests, r)
	}
	return requests
}

func newRequest(w Workload, name minecraftv1.Hostname) request {
	return request{
		name:      name.Canonical(),
		namespace: w.GetNamespace(),
		workload:  referenceTo(w),
		asker:     referenceTo(w),
		since:     w.GetCreationTimestamp().Time,
		edited:    w.GetGeneration() > 1,
	}
}

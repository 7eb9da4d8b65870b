package minecraft

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// noMember is the index that names none.
const noMember = -1

// member is one of the servers that a stateful set is to have on this cluster.
type member struct {
	name     string
	template serverTemplate
	// server is nil if it has yet to be made.
	server *minecraftv1.MinecraftServer
	// current is true if the server's spec needs no restart to match the template.
	current bool
	// restarted is true once its game has that spec too.
	restarted bool
	// working is true for a member that is ready or asleep.
	working bool
	// settling is what is left of its minReadySeconds.
	settling time.Duration
	// down is true for one that is stopped or asleep, and so can show nothing about a template.
	down bool
	// away is true for one whose world is on another cluster.
	away bool
	// stops is true while spec.stoppedMembers lists it, and starts when it has just been taken out.
	stops, starts bool
}

func (m *member) available() bool { return m.restarted && m.working && m.settling <= 0 }

// ordinal returns 0 for a name that is no member's.
func ordinal(set, name string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(name, set+"-"))
	return number
}

// isScaledAway is true for the name of a member beyond the set's replicas.
func isScaledAway(set *minecraftv1.MinecraftStatefulSet, name string) bool {
	return ordinal(set.Name, name) > int(ptr.Deref(set.Spec.Replicas, 1))
}

// shareOf returns the members that are to be on this cluster.
func shareOf(set *minecraftv1.MinecraftStatefulSet) []minecraftv1.SharedMember {
	if set.Spec.Share != nil {
		return set.Spec.Share.Members
	}
	all := make([]minecraftv1.SharedMember, ptr.Deref(set.Spec.Replicas, 1))
	for i := range all {
		all[i].Ordinal = int32(i + 1)
	}
	return all
}

func membersOf(set *minecraftv1.MinecraftStatefulSet, servers []*minecraftv1.MinecraftServer, now time.Time) []member {
	byName := map[string]*minecraftv1.MinecraftServer{}
	for _, server := range servers {
		byName[server.Name] = server
	}
	toStop := sets.New(set.Spec.StoppedMembers...)
	wereStopped := sets.New(set.Status.StoppedMembers...)
	minReady := time.Duration(set.Spec.MinReadySeconds) * time.Second
	var members []member
	for _, shared := range shareOf(set) {
		m := member{stops: toStop.Has(shared.Ordinal)}
		m.name, _ = minecraftv1.StatefulSetMember(set.Name, int(shared.Ordinal), "")
		m.starts = !m.stops && wereStopped.Has(shared.Ordinal)
		m.template = memberTemplate(set, m.name, shared.Home)
		m.template.startsStopped = m.stops
		m.away = !shared.Home.HasWorld()
		if server := byName[m.name]; server != nil {
			m.observe(server, minReady, now)
		}
		members = append(members, m)
	}
	return members
}

func (m *member) observe(server *minecraftv1.MinecraftServer, minReady time.Duration, now time.Time) {
	s := &server.Status
	m.server = server
	m.current = gamepod.Hash(server.Spec) == gamepod.Hash(m.template.Spec)
	m.down = server.Spec.Stopped || s.Asleep

	specObserved := s.ObservedGeneration == server.Generation
	restartPending := !m.down && meta.FindStatusCondition(s.Conditions, minecraftv1.ConditionDraining) != nil
	m.restarted = m.current && specObserved && !restartPending

	// A spec that no pod can be made from leaves the old pod running, and ready.
	refused := status.ReadyOf(server).Reason == skerrymeta.ReasonInvalidSpec
	m.working = (s.Ready || s.Asleep) && !refused
	if s.Ready && s.ReadyTime != nil {
		m.settling = s.ReadyTime.Add(minReady).Sub(now)
	}
}

// memberTemplate is the set's template, with the member's own host name and volume claims.
func memberTemplate(set *minecraftv1.MinecraftStatefulSet, name string, home *minecraftv1.WorldPlace) serverTemplate {
	template := set.Spec.Template.DeepCopy()
	template.Spec.Home = home
	template.Spec.Sleep = set.Spec.Sleep
	if set.Spec.Domain != "" {
		template.Spec.Hostnames = []minecraftv1.Hostname{minecraftv1.Hostname(name + "." + set.Spec.Domain)}
	}
	pod := &template.Spec.Template.Spec
	for _, claim := range set.Spec.VolumeClaimTemplates {
		volume := corev1.Volume{Name: claim.Metadata.Name}
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: memberClaimName(volume.Name, name)}
		pod.Volumes = slices.DeleteFunc(pod.Volumes, func(other corev1.Volume) bool { return other.Name == volume.Name })
		pod.Volumes = append(pod.Volumes, volume)
	}
	return newServerTemplate(*template, labels.Set{minecraftv1.StatefulSetLabel: set.Name})
}

// nextUpdate returns the index of the member that gets the new template now, or noMember. It is the last one,
// once all before it have come back. One that does not work goes first, unless the template itself is in doubt,
// and those that are down go last.
func nextUpdate(members []member) int {
	lastWorking := noMember
	lastBroken := noMember
	lastDown := noMember
	// waiting is true if an updated member is not back yet, and proven if one is.
	var waiting, proven bool
	for i, m := range members {
		updated := m.server == nil || m.current
		switch {
		case m.away:
		case m.down && !m.current:
			lastDown = i
		case m.down:
			if !m.working && !m.server.Spec.Stopped {
				waiting = true
			}
		case updated && m.available():
			proven = true
		case updated:
			waiting = true
		case !m.working:
			lastBroken = i
		default:
			lastWorking = i
		}
	}
	switch {
	case lastBroken != noMember && (proven || !waiting):
		return lastBroken
	case waiting:
		return noMember
	case lastWorking != noMember:
		return lastWorking
	}
	return lastDown
}

// summarizeMembers counts the updated members in the set's status, and says whether the set is ready.
func summarizeMembers(set *minecraftv1.MinecraftStatefulSet, members []member, servers []*minecraftv1.MinecraftServer) status.Condition {
	var wanted, working, updated int32
	updating := ""
	for _, m := range members {
		if m.away {
			continue
		}
		wanted++
		if m.working || m.stops {
			working++
		}
		switch {
		case m.restarted:
			updated++
		case m.current:
			updating = "; " + m.name + " restarts once it is empty"
		}
	}
	set.Status.Updated = updated
	ready := groupCondition(working, wanted, servers)
	if ready.OK && updated < wanted {
		return status.False(minecraftv1.ReasonUpdating, "%d of %d members are updated%s", updated, wanted, updating)
	}
	return ready
}

// moveReports is for the set's status. It is nil while no member has a part in a move.
func moveReports(set *minecraftv1.MinecraftStatefulSet, servers []*minecraftv1.MinecraftServer) map[string]minecraftv1.MoveReport {
	var reports map[string]minecraftv1.MoveReport
	for _, server := range servers {
		if server.Status.Move == nil {
			continue
		}
		if reports == nil {
			reports = map[string]minecraftv1.MoveReport{}
		}
		reports[strconv.Itoa(ordinal(set.Name, server.Name))] = *server.Status.Move
	}
	return reports
}

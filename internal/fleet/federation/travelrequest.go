package federation

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/fleet/streamroute"
	"skerry.dev/skerry/internal/fleet/worldmove"
	"skerry.dev/skerry/internal/kube/status"
)

// silenceBeforeLost is how long an edge has usually been silent by the time that it counts as unreachable.
const silenceBeforeLost = 5 * registration.DefaultLeaseSeconds * time.Second

// worldsTravel is true for the kinds whose worlds follow their placement.
func worldsTravel(target fleetv1.TargetType) bool {
	return target.Group == minecraftv1.GroupVersion.Group && (target.Kind == serverKind || target.Kind == statefulSetKind)
}

// readTravel returns nil for an object whose worlds cannot move. An annotation that cannot be read is left in s.travelFault.
func (s *scope) readTravel(ctx context.Context, desired desiredCopies, request worldRequest) *travel {
	if !worldsTravel(*s.kind.Target) {
		return nil
	}
	wanted := map[string]gameCopy{}
	for cluster := range request.wanted {
		wanted[cluster] = gameCopyOf(desired[cluster].manifest)
	}
	present := map[string]gameCopy{}
	for cluster := range s.works {
		if w := s.activeWork(cluster); w != nil {
			present[cluster] = gameCopyOf(manifestIn(w))
		}
	}

	t := &travel{
		severalWorlds: request.severalWorlds,
		sizedByOthers: s.assignments != nil || s.obj.Spec.RetainReplicas,
		present:       present,
	}
	t.Now = s.now
	t.Chosen = sets.List(request.chosen)
	t.Route = func(from, to string) ([]string, error) { return streamroute.Between(ctx, s.client, from, to) }
	t.Claims = func(cluster, server string) []string {
		if game, found := present[cluster]; found {
			return game.claimsOf(server)
		}
		return gameCopyOf(s.anyManifest(desired)).claimsOf(server)
	}
	t.Clusters = map[string]worldmove.Cluster{}
	for cluster := range sets.KeySet(s.members).Union(request.chosen) {
		t.Clusters[cluster] = s.observeCluster(cluster, desired[cluster], wanted[cluster], present[cluster])
	}
	// A home that is no longer a member is lost too, since the time that the status has.
	for _, world := range s.obj.Status.Worlds {
		if cluster := t.Clusters[world.Cluster]; !cluster.Joined {
			cluster.LostTime = cmp.Or(world.LostTime, &metav1.Time{Time: s.now.Truncate(time.Second)})
			t.Clusters[world.Cluster] = cluster
		}
	}
	s.readServers(t, wanted, present)
	if err := t.ReadAnnotations(s.obj.Annotations, copyName(s.obj)); err != nil {
		s.travelFault = newFault(fleetv1.ReasonInvalidAnnotation, "%v", err)
	}
	return t
}

// readServers goes by the copies that are wanted, or by the present ones while none can be made.
func (s *scope) readServers(t *travel, wanted, present map[string]gameCopy) {
	copies := wanted
	if len(copies) == 0 {
		copies = present
	}
	_, asksToSpread := s.obj.Annotations[fleetv1.MembersAnnotation]
	for _, game := range copies {
		if servers := game.servers(); len(servers) > len(t.Servers) {
			t.Servers = servers
		}
		itsWorld := worldOf(game.Unstructured)
		hasNames := len(itsWorld.hostnames) > 0
		if game.isSet() && len(itsWorld.claims) > 0 && (hasNames || asksToSpread) {
			t.Spreads = true
		}
		t.DeletesScaled = t.DeletesScaled || game.deletesScaled()
	}
}

func (s *scope) anyManifest(desired desiredCopies) *renderedManifest {
	for _, cluster := range sets.List(sets.KeySet(desired)) {
		if manifest := desired[cluster].manifest; manifest != nil {
			return manifest
		}
	}
	return nil
}

func (s *scope) observeCluster(name string, desired desiredCopy, wanted, present gameCopy) worldmove.Cluster {
	member := s.members[name]
	if member == nil {
		return worldmove.Cluster{Unfit: fmt.Sprintf("no cluster named %s has joined", name)}
	}
	cluster := worldmove.Cluster{Joined: true, Version: present.version(), WantedVersion: wanted.version()}
	if since := awaySince(member); !since.IsZero() {
		cluster.LostTime = &metav1.Time{Time: since.Add(-silenceBeforeLost)}
	}
	switch {
	case desired.err != nil:
		cluster.Unfit = fmt.Sprintf("no copy can be made for %s: %v", name, desired.err)
	case desired.manifest != nil && len(worldOf(wanted.Unstructured).claims) == 0:
		cluster.Unfit = fmt.Sprintf("the copy for %s has no volume claim to keep the world on", name)
	}

	w := s.activeWork(name)
	if w == nil {
		cluster.Withdrawing = s.works[name] != nil
		return cluster
	}
	cluster.HasWork = true
	cluster.HasCopy = hasCopy(w)
	cluster.Reports = moveReports(w)
	applied, reported := status.Find(w.Status.Conditions, workv1.WorkApplied, w.Generation)
	if reported && !applied.OK {
		cluster.Failure = applied.Message
	}
	cluster.MayRun = func(server string) bool {
		asked := present.serversHere()
		hasSurplus := !reported || feedbackNumbers(w)["replicas"] > int64(len(asked))
		return hasSurplus || slices.Contains(asked, server)
	}
	return cluster
}

// moveReports returns what has come back of each server's status.move. One that cannot be read counts as none.
func moveReports(w *workv1.ManifestWork) map[string]minecraftv1.MoveReport {
	reports := map[string]minecraftv1.MoveReport{}
	for _, manifest := range w.Status.ResourceStatus.Manifests {
		for _, v := range manifest.StatusFeedbacks.Values {
			server, isReport := strings.CutPrefix(v.Name, moveFeedback)
			if !isReport || v.Value.JsonRaw == nil {
				continue
			}
			var report minecraftv1.MoveReport
			if err := json.Unmarshal([]byte(*v.Value.JsonRaw), &report); err == nil {
				reports[server] = report
			}
		}
	}
	return reports
}

// hasMoveOrders is true if any cluster has been given a part in a move.
func (s *scope) hasMoveOrders() bool {
	asksForReport := func(path workv1.JsonPath) bool { return strings.HasPrefix(path.Name, moveFeedback) }
	for _, w := range s.works {
		for _, config := range w.Spec.ManifestConfigs {
			for _, rule := range config.FeedbackRules {
				if slices.ContainsFunc(rule.JsonPaths, asksForReport) {
					return true
				}
			}
		}
	}
	return false
}

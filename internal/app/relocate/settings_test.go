package relocate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/fleet/worldmove"
	"skerry.dev/skerry/internal/minecraft/world"
)

var clusters = []string{"a", "b", "c", "d"}

// drawSet returns a stateful set at rest, placed by a list or by a selector, with some members pinned.
func drawSet(t *rapid.T) *kubefed.Object {
	chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(clusters), 1, 3, rapid.ID).Draw(t, "chosen")
	set := &kubefed.Object{TypeMeta: metav1.TypeMeta{Kind: "FederatedMinecraftStatefulSet"}}
	set.Name = "isles"
	set.Spec.Placement.Clusters = referencesTo(chosen)
	if rapid.Bool().Draw(t, "by selector") {
		set.Spec.Placement = kubefed.Placement{ClusterSelector: &metav1.LabelSelector{}}
	}
	for _, cluster := range chosen {
		set.Status.Clusters = append(set.Status.Clusters, kubefed.ClusterStatus{Name: cluster})
	}
	var pins []string
	for i, home := range rapid.SliceOfN(rapid.SampledFrom(chosen), 1, 12).Draw(t, "homes") {
		set.Status.Worlds = append(set.Status.Worlds, kubefed.WorldStatus{Server: fmt.Sprint("isles-", i+1), Cluster: home, Epoch: 1})
		if rapid.Bool().Draw(t, "pinned") {
			pins = append(pins, fmt.Sprintf(" %d = %s", i+1, home))
		}
	}
	set.Annotations = map[string]string{fleetv1.MembersAnnotation: strings.Join(pins, ",")}
	return set
}

func applyRoute(t *rapid.T, set *kubefed.Object, r route) {
	next, err := r.settingsFor(set)
	if err != nil {
		t.Fatal(err)
	}
	set.Spec.Placement = next.Placement
	set.Annotations = map[string]string{fleetv1.MembersAnnotation: next.Members, fleetv1.RecoverAnnotation: next.Recover}
}

// decide has the hub's own logic act on a set, and puts the result into its status.
func decide(t *rapid.T, set *kubefed.Object, record *fleetv1.WorldHomeSpec) {
	request := worldmove.Request{
		Chosen:   sets.List(chosenClusters(set)),
		Spreads:  true,
		Clusters: map[string]worldmove.Cluster{},
		Route:    func(string, string) ([]string, error) { return nil, nil },
		Claims:   func(string, string) []string { return nil },
	}
	for _, cluster := range clusters {
		request.Clusters[cluster] = worldmove.Cluster{Joined: true, IsHome: true, HasWork: true, HasCopy: true}
	}
	for _, world := range record.Worlds {
		request.Servers = append(request.Servers, world.Server)
	}
	if err := request.ReadAnnotations(set.Annotations, set.Name); err != nil {
		t.Fatal(err)
	}
	set.Status.Worlds = worldmove.Decide(record, request).Statuses
}

func recordOf(set *kubefed.Object) *fleetv1.WorldHomeSpec {
	record := &fleetv1.WorldHomeSpec{}
	for _, world := range set.Status.Worlds {
		record.Worlds = append(record.Worlds, fleetv1.World{Server: world.Server, Cluster: world.Cluster, Epoch: world.Epoch})
	}
	return record
}

func TestTheHubMovesJustTheWorldsOfARouteAndACancelEndsThat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := drawSet(t)
		record := recordOf(set)
		to := rapid.SampledFrom(clusters).Draw(t, "to")
		r := route{destinations: destinations{}, vacate: sets.New(rapid.SliceOf(rapid.SampledFrom(clusters)).Draw(t, "vacate")...)}
		for _, world := range rapid.SliceOfN(rapid.SampledFrom(set.Status.Worlds), 1, 12).Draw(t, "moved") {
			r.destinations[world.Server] = to
		}
		applyRoute(t, set, r)
		decide(t, set, record)
		for _, world := range set.Status.Worlds {
			want := world.Cluster
			if r.destinations[world.Server] != "" {
				want = to
			}
			if courseOf(world) != want {
				t.Fatalf("%s goes to %s, want %s, with %+v", world.Server, courseOf(world), want, settingsOf(set))
			}
		}

		back, tooLate := (&Workload{source: &federated{Object: set}}).routeBack()
		if tooLate != nil {
			t.Fatal(tooLate)
		}
		if len(back.destinations) > 0 {
			applyRoute(t, set, back)
		}
		decide(t, set, record)
		if slices.ContainsFunc(set.Status.Worlds, func(world kubefed.WorldStatus) bool { return world.Move != nil }) {
			t.Fatalf("a world still moves, with %+v", settingsOf(set))
		}
	})
}

func TestACancelledRecoveryDoesNotTurnTheNextMoveIntoARestore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := drawSet(t)
		record := recordOf(set)
		lost := set.Status.Worlds[0]
		to := rapid.SampledFrom(clusters).Filter(func(name string) bool { return name != lost.Cluster }).Draw(t, "to")
		move := route{destinations: destinations{lost.Server: to}}
		recovery := move
		recovery.recoveries = []fleetv1.Recovery{{Server: lost.Server, Epoch: lost.Epoch, RestoreFrom: minecraftv1.RestoreSource{Archive: "x"}}}
		applyRoute(t, set, recovery)
		decide(t, set, record)
		if record.Worlds[0].Move.RestoreFrom == nil {
			t.Fatal("the hub has begun no recovery")
		}
		// The placement is put back by hand, so the annotation stays.
		annotation := set.Annotations[fleetv1.RecoverAnnotation]
		applyRoute(t, set, route{destinations: destinations{lost.Server: lost.Cluster}})
		set.Annotations[fleetv1.RecoverAnnotation] = annotation
		decide(t, set, record)
		applyRoute(t, set, move)
		decide(t, set, record)
		if record.Worlds[0].Move.RestoreFrom != nil {
			t.Fatal("the move restores an archive")
		}
	})
}

func TestARecoveryTakesOnlyItsOwnWorldsArchiveUnlessOneIsNamed(t *testing.T) {
	entry := func(folder, server string, day int) world.Entry {
		made := time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC)
		return world.Entry{Name: world.ArchiveName(folder, made, "1a"), Time: made, Server: server, Snapshot: fmt.Sprint("0000000", day)}
	}
	others := entry("ns/b", "ns/isles-2", 3)
	newest := entry("ns/a", "ns/isles-1", 2)
	older := entry("ns/a", "ns/isles-1", 1)
	all := []world.Entry{others, newest, older}
	for name, test := range map[string]struct {
		entries                []world.Entry
		named, want, insteadOf string
	}{
		"the newest":              {entries: all, want: newest.Name},
		"only another member's":   {entries: all[:1]},
		"another member's, named": {entries: all, named: others.Name, want: others.Name},
		"an older one":            {entries: all, named: older.Name, want: older.Name, insteadOf: newest.Name},
		"a snapshot's long ID":    {entries: all, named: newest.Snapshot + "ff", want: newest.Name},
		"a part of an ID":         {entries: all, named: "0000"},
	} {
		found, err := Recovery{Archive: test.named}.pick(test.entries, place{}, "ns/isles-1")
		if (err != nil) != (test.want == "") || found.source.Archive != test.want || found.source.InsteadOf != test.insteadOf {
			t.Errorf("%s: got %+v and %v", name, found.source, err)
		}
	}
}

func TestASecondRecoveryPassesOverTheCopyThatWasCutOff(t *testing.T) {
	entry := func(day int) world.Entry {
		made := time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC)
		return world.Entry{Name: world.ArchiveName("ns/a", made, "1a"), Time: made, Server: "ns/s"}
	}
	restored := entry(1)
	cutOff := entry(2)
	lost := kubefed.WorldStatus{Server: "s", Recovered: &minecraftv1.Recovered{Epoch: 2, ArchiveTime: metav1.NewTime(restored.Time)}}
	for named, want := range map[string]string{"": restored.Name, cutOff.Name: cutOff.Name} {
		finder := archiveFinder{
			Workload: &Workload{source: &federated{Object: &kubefed.Object{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}}}},
			request:  Recovery{Storage: &minecraftv1.BackupStorage{}, Archive: named},
			listings: []listing{{entries: []world.Entry{cutOff, restored}}},
		}
		if found, err := finder.find(t.Context(), lost); err != nil || found.Name != want {
			t.Errorf("with the name %q, got %s and %v", named, found.Name, err)
		}
	}
}

func TestTheLossIsTheTimeFromTheArchiveToTheLastContact(t *testing.T) {
	archive := world.Entry{Name: "x", Time: time.Date(2026, 3, 8, 3, 0, 0, 0, time.UTC)}
	after := func(d time.Duration) *metav1.Time { return new(metav1.NewTime(archive.Time.Add(d))) }
	for want, lostTime := range map[string]*metav1.Time{
		"Up to 5h12m of play is lost, and any play there since": after(5*time.Hour + 12*time.Minute),
		"only later play is lost":                               after(-time.Minute),
		"Up to 3d of play is lost, although a is reachable":     nil,
	} {
		lines := describeLoss(kubefed.WorldStatus{Server: "s", Cluster: "a", LostTime: lostTime}, archive, after(72*time.Hour).Time)
		if got := strings.Join(lines, "\n"); !strings.Contains(got, want) {
			t.Errorf("%q is missing from %q", want, got)
		}
	}
}

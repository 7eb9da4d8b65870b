package worldmove

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	archives "skerry.dev/skerry/internal/minecraft/world"
)

var edgeNames = []string{"a", "b", "c"}

// copyModel is one server on one edge. Its data is the number of changes that have been played into it.
type copyModel struct {
	place   *minecraftv1.WorldPlace
	running bool
	data    int
	report  minecraftv1.MoveReport
}

// fleetModel has edges that hear from the hub, act and report back each at a time of their own.
type fleetModel struct {
	record  fleetv1.WorldHomeSpec
	request Request
	plan    Plan
	copies  map[string]map[string]*copyModel
	played  map[string]int
}

func newFleetModel(servers ...string) *fleetModel {
	m := &fleetModel{copies: map[string]map[string]*copyModel{}, played: map[string]int{}}
	m.request = Request{
		Now:      time.Unix(1000, 0),
		Servers:  servers,
		Chosen:   []string{"a"},
		Spreads:  len(servers) > 1,
		Clusters: map[string]Cluster{},
		Route:    func(string, string) ([]string, error) { return []string{"router"}, nil },
		Claims:   func(_, server string) []string { return []string{"data-" + server} },
	}
	for _, edge := range edgeNames {
		m.request.Clusters[edge] = Cluster{Joined: true, IsHome: true, HasWork: true, HasCopy: true}
		m.copies[edge] = map[string]*copyModel{}
		for _, server := range servers {
			m.copies[edge][server] = &copyModel{}
		}
	}
	m.decide()
	return m
}

func (m *fleetModel) decide() { m.plan = Decide(&m.record, m.request) }

func (m *fleetModel) change(edge string, change func(*Cluster)) {
	cluster := m.request.Clusters[edge]
	change(&cluster)
	m.request.Clusters[edge] = cluster
}

func (m *fleetModel) deliver(edge string) {
	for server, c := range m.copies[edge] {
		c.place = nil
		if place, found := m.plan.Places[edge][server]; found {
			c.place = &place
		}
	}
}

func (m *fleetModel) reportBack(edge string) {
	reports := map[string]minecraftv1.MoveReport{}
	for server, c := range m.copies[edge] {
		reports[server] = c.report
	}
	m.change(edge, func(cluster *Cluster) { cluster.Reports = reports })
}

// act takes each of an edge's servers as far as its orders allow. With stall, a stopped source cannot send.
func (m *fleetModel) act(edge string, stall bool) {
	for server, c := range m.copies[edge] {
		if c.place == nil {
			c.running = false
			continue
		}
		order := c.place.Move
		isFinalSource := c.place.Role == minecraftv1.RoleSource && order.Final
		c.running = c.place.HasWorld() && !isFinalSource
		if c.running {
			c.data++
			m.played[server]++
		}
		if order == nil || c.report.ID == order.ID && c.report.Phase == minecraftv1.MoveVerified && !c.running {
			continue
		}
		c.report = minecraftv1.MoveReport{ID: order.ID, Phase: minecraftv1.MoveDone}
		switch {
		case c.place.Role == minecraftv1.RoleTarget:
			c.report.Phase = minecraftv1.MoveCopying
		case isFinalSource && stall:
			c.report.Phase = minecraftv1.MoveStalled
		case isFinalSource:
			c.report.Phase = minecraftv1.MoveFinishing
			c.sendTo(m.copies[order.To][server])
		case c.place.Role == minecraftv1.RoleSource:
			c.report.Phase = minecraftv1.MoveCopied
		}
	}
}

func (c *copyModel) sendTo(target *copyModel) {
	listens := target.place != nil && target.place.Role == minecraftv1.RoleTarget && target.report.ID == c.place.Move.ID
	if listens && target.report.Phase == minecraftv1.MoveCopying {
		target.data = c.data
		target.report.Phase = minecraftv1.MoveVerified
	}
}

func (m *fleetModel) settle() {
	for range 20 {
		m.decide()
		for _, edge := range edgeNames {
			m.deliver(edge)
			m.act(edge, false)
			m.reportBack(edge)
		}
	}
}

// runningOn fails unless each running copy of a server has all that was ever played.
func (m *fleetModel) runningOn(t interface{ Fatalf(string, ...any) }, server string) (edges []string) {
	for _, edge := range edgeNames {
		c := m.copies[edge][server]
		if !c.running {
			continue
		}
		edges = append(edges, edge)
		if c.data != m.played[server] {
			t.Fatalf("%s runs on %s with %d of %d changes", server, edge, c.data, m.played[server])
		}
	}
	return edges
}

func TestNoOrderOfEventsForksAWorldOrLosesAChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		servers := rapid.SampledFrom([][]string{{"w"}, {"w-1", "w-2", "w-3"}}).Draw(t, "servers")
		m := newFleetModel(servers...)
		// The races need long runs of evenly drawn events, and rapid's own draws favour the first choices.
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		anyOf := func(choices []string) string { return choices[random.IntN(len(choices))] }
		events := []string{"place", "lose", "stall"}
		events = append(events, slices.Repeat([]string{"return", "decide", "deliver", "act", "report", "all"}, 4)...)
		for range 2000 {
			edge := anyOf(edgeNames)
			switch anyOf(events) {
			case "place":
				m.request.Chosen = slices.Compact(slices.Sorted(slices.Values([]string{edge, anyOf(edgeNames)})))
			case "lose":
				m.change(edge, func(cluster *Cluster) { cluster.LostTime = &metav1.Time{Time: m.request.Now} })
			case "return":
				m.change(edge, func(cluster *Cluster) { cluster.LostTime = nil })
			case "stall":
				m.act(edge, true)
			case "decide":
				m.decide()
			case "deliver":
				m.deliver(edge)
			case "act":
				m.act(edge, false)
			case "report":
				m.reportBack(edge)
			case "all":
				m.deliver(edge)
				m.act(edge, false)
				m.reportBack(edge)
				m.decide()
			}
			for _, server := range servers {
				if edges := m.runningOn(t, server); len(edges) > 1 {
					t.Fatalf("%s runs on %v", server, edges)
				}
			}
		}

		last := anyOf(edgeNames)
		m.request.Chosen = []string{last}
		for _, edge := range edgeNames {
			m.change(edge, func(cluster *Cluster) { cluster.LostTime = nil })
		}
		m.settle()
		for _, server := range servers {
			if edges := m.runningOn(t, server); !slices.Equal(edges, []string{last}) || UnderWay(&m.record) {
				t.Fatalf("%s is to be at rest on %s, and runs on %v: %+v", server, last, edges, m.record)
			}
		}
	})
}

func TestMembersAreSpreadEvenlyAndStayWhereTheyAre(t *testing.T) {
	m := newFleetModel("w-1", "w-2", "w-3", "w-4", "w-5")
	m.record = fleetv1.WorldHomeSpec{}
	check := func(chosen []string, want string) {
		t.Helper()
		m.request.Chosen = chosen
		m.settle()
		got := ""
		for _, world := range m.record.Worlds {
			got += world.Cluster
		}
		if got != want {
			t.Errorf("on %v, the members are on %s, want %s", chosen, got, want)
		}
	}
	check([]string{"a", "b"}, "ababa")
	check([]string{"a", "b", "c"}, "ababa")
	check([]string{"b", "c"}, "cbcbb")
	m.request.Pins = map[string]string{"w-2": "c", "w-4": "a"}
	check([]string{"b", "c"}, "cccbb")
}

func TestTheHubRefusesAMoveBeforeAnyClusterIsTold(t *testing.T) {
	lost := &metav1.Time{Time: time.Unix(900, 0)}
	for want, spoil := range map[string]func(m *fleetModel){
		"1.9.4, which is older than the world's 1.12": func(m *fleetModel) {
			m.change("a", func(c *Cluster) { c.Version = "1.12" })
			m.change("b", func(c *Cluster) { c.WantedVersion = "1.9.4" })
		},
		"b is unreachable":  func(m *fleetModel) { m.change("b", func(c *Cluster) { c.LostTime = lost }) },
		"skerry mc recover": func(m *fleetModel) { m.change("a", func(c *Cluster) { c.LostTime = lost }) },
		"b has no tunnel": func(m *fleetModel) {
			m.request.Route = func(string, string) ([]string, error) { return nil, errors.New("b has no tunnel") }
		},
	} {
		m := newFleetModel("w")
		spoil(m)
		m.request.Chosen = []string{"b"}
		m.settle()
		move := m.plan.Statuses[0].Move
		if move.Phase != "Refused" || !strings.Contains(move.Message, want) {
			t.Errorf("want a refusal with %q, got %+v", want, move)
		}
		if told := slices.Collect(maps.Keys(m.plan.Places)); len(told) != 1 || m.plan.Places["a"]["w"].Role != minecraftv1.RoleHome {
			t.Errorf("%s: the clusters are told %+v", want, m.plan.Places)
		}
	}
}

func TestARecoveryCountsOnceAndTellsOfLaterPlay(t *testing.T) {
	lost := metav1.Unix(900, 0)
	for lastPlayed, want := range map[int64]string{800: "was not played on", 950: "was played on"} {
		m := newFleetModel("w")
		m.change("a", func(c *Cluster) { c.LostTime = &lost })
		m.request.Chosen = []string{"b"}
		m.request.Recoveries = []fleetv1.Recovery{{Server: "w", Epoch: 1, RestoreFrom: minecraftv1.RestoreSource{Archive: "newest"}}}
		m.decide()
		order := m.plan.Places["b"]["w"].Move
		m.change("b", func(c *Cluster) {
			c.Reports = map[string]minecraftv1.MoveReport{"w": {ID: order.ID, Phase: minecraftv1.MoveVerified}}
		})
		m.decide()
		if world := m.record.Worlds[0]; order.RestoreFrom.Archive != "newest" || world.Cluster != "b" || world.Epoch != 2 {
			t.Fatalf("after the order %+v, the world is %+v", order, world)
		}

		old := m.plan.Places["a"]["w"]
		m.change("a", func(c *Cluster) {
			c.LostTime = nil
			c.Reports = map[string]minecraftv1.MoveReport{
				"w": {ID: old.Move.ID, Phase: minecraftv1.MoveDone, LastPlayedTime: new(metav1.Unix(lastPlayed, 0))},
			}
		})
		m.decide()
		if got := m.plan.Statuses[0].LeftBehind[0].Message; old.Role != minecraftv1.RoleLeftBehind || !strings.Contains(got, want) {
			t.Errorf("the old copy had the role %s, and the status says %q, want %q", old.Role, got, want)
		}

		m.request.Chosen = []string{"c"}
		m.decide()
		if next := m.plan.Places["c"]["w"].Move; next.RestoreFrom != nil {
			t.Error("the next move is a recovery too")
		}
	}
}

func TestAWorldRemembersItsRecoveryThroughLaterMoves(t *testing.T) {
	made := time.Date(2026, 3, 8, 3, 0, 0, 0, time.UTC)
	m := newFleetModel("w")
	source := minecraftv1.RestoreSource{Archive: archives.ArchiveName("ns/nightly", made, "1a")}
	m.request.Recoveries = []fleetv1.Recovery{{Server: "w", Epoch: 1, RestoreFrom: source}}
	want := minecraftv1.Recovered{Epoch: 2, ArchiveTime: metav1.NewTime(made)}
	for _, cluster := range []string{"b", "c"} {
		m.request.Chosen = []string{cluster}
		m.decide()
		verified := minecraftv1.MoveReport{ID: m.record.Worlds[0].Move.ID, Phase: minecraftv1.MoveVerified}
		m.change(cluster, func(c *Cluster) {
			c.HasWork = true
			c.HasCopy = true
			c.Reports = map[string]minecraftv1.MoveReport{"w": verified}
		})
		m.decide()
		told := m.plan.Places[cluster]["w"]
		shown := m.plan.Statuses[0]
		if shown.Cluster != cluster || told.Recovered == nil || *told.Recovered != want || *shown.Recovered != want {
			t.Fatalf("%s is told %+v, and the status is %+v", cluster, told, shown)
		}
	}
}

func TestACancelledRecoveryDoesNotTurnTheNextMoveIntoOne(t *testing.T) {
	m := newFleetModel("w")
	m.request.Recoveries = []fleetv1.Recovery{{Server: "w", Epoch: 1, RestoreFrom: minecraftv1.RestoreSource{Archive: "old"}}}
	for _, cluster := range []string{"b", "a", "b"} {
		m.request.Chosen = []string{cluster}
		m.decide()
	}
	if move := m.record.Worlds[0].Move; move == nil || move.RestoreFrom != nil {
		t.Errorf("want a plain move, got %+v", move)
	}
}

func TestAMemberThatIsScaledAwayKeepsItsClusterUntilItHasGone(t *testing.T) {
	m := newFleetModel("w-1", "w-2")
	m.request.DeletesScaled = true
	m.request.Chosen = []string{"a", "b"}
	for draining, want := range map[bool]string{true: "a", false: "b"} {
		m.record.Worlds = []fleetv1.World{{Server: "w-1", Cluster: "a", Epoch: 1}, {Server: "w-2", Cluster: "a", Epoch: 1}}
		m.change("a", func(c *Cluster) { c.MayRun = func(string) bool { return draining } })
		m.request.Servers = []string{"w-1"}
		m.decide()
		m.request.Servers = []string{"w-1", "w-2"}
		m.decide()
		if got := m.record.Worlds[1].Cluster; got != want {
			t.Errorf("with draining %t, the member comes back on %s, want %s", draining, got, want)
		}
	}
}

func TestAnnotationsThatCannotBeReadAreNamed(t *testing.T) {
	for annotation, values := range map[string][]string{
		fleetv1.MembersAnnotation:  {"a", "0=a", "1=", "1=a,1=b"},
		fleetv1.MoveRateAnnotation: {"fast", "-1", "1e99999999", "5m"},
		fleetv1.RecoverAnnotation:  {"true"},
	} {
		for _, value := range values {
			err := (&Request{}).ReadAnnotations(map[string]string{annotation: value}, "w")
			if err == nil || !strings.Contains(err.Error(), annotation) {
				t.Errorf("%s=%s: got %v", annotation, value, err)
			}
		}
	}
	var r Request
	err := r.ReadAnnotations(map[string]string{fleetv1.MembersAnnotation: " 1=a, 3 = b\n", fleetv1.MoveRateAnnotation: "5M"}, "w")
	if err != nil || r.BytesPerSecond != 5_000_000 || !maps.Equal(r.Pins, map[string]string{"w-1": "a", "w-3": "b"}) {
		t.Errorf("got %+v, %v", r, err)
	}
}

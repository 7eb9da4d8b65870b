package router

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

type replica struct {
	*Router
	players string
	links   *peerLinks
}

// startReplicas returns routers that do not know of each other yet. With an ackTimeout of zero, they have the real one.
func startReplicas(ctx context.Context, t testing.TB, count int, ackTimeout time.Duration, table Table) []replica {
	var replicas []replica
	for _, listener := range listenApart(t, count) {
		r := &Router{}
		r.seats.ackTimeout = ackTimeout
		r.SetTable(table)
		players := listenApart(t, 1)[0]
		links := &peerLinks{router: r, own: addrPortOf(listener)}
		go r.Serve(ctx, players)
		go links.serve(ctx, listener)
		replicas = append(replicas, replica{Router: r, players: players.Addr().String(), links: links})
	}
	return replicas
}

func introduce(t testing.TB, replicas ...replica) {
	var addresses []netip.Addr
	for _, r := range replicas {
		addresses = append(addresses, r.links.own.Addr())
	}
	// Those that are dialled come first, so that no dial is refused.
	for i := range replicas {
		replicas[len(replicas)-1-i].links.set(t.Context(), addresses)
	}
	for _, r := range replicas {
		r.await(t, func(s *seats) bool { return len(s.peers) == len(replicas)-1 })
	}
}

func (r *Router) await(t testing.TB, holds func(*seats) bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		r.seats.mu.Lock()
		held := holds(&r.seats)
		r.seats.mu.Unlock()
		if held {
			return
		}
	}
	t.Fatal("the router's seats never came to be as expected")
}

func knowsOf(server string, players int32) func(*seats) bool {
	return func(s *seats) bool { return s.servers[seat{address: server}].load(0, time.Now()) == players }
}

// burst has as many players as there are seats join at once, each at a random replica. The servers enforce no limit,
// and their counts do not reach the routers in time.
type burst struct {
	replicas, servers int
	slots             int32
	pack, shared      bool
	ackTimeout        time.Duration
}

func (b burst) run(t testing.TB, random *rand.Rand) (overfilled, turnedAway int32) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	route := &Route{Pack: b.pack}
	online := make([]atomic.Int32, b.servers)
	for i, listener := range listenApart(t, b.servers) {
		route.Backends = append(route.Backends, Backend{Address: listener.Addr().String(), MaxPlayers: b.slots})
		go relay.Serve(ctx, listener, 0, func(_ context.Context, conn net.Conn) {
			handshake, _, _ := mcproto.ReadHandshake(bufio.NewReader(conn))
			if handshake.Intent == mcproto.IntentLogin {
				online[i].Add(1)
				askToEncrypt(conn, "")
			}
		})
	}
	replicas := startReplicas(ctx, t, b.replicas, b.ackTimeout, Table{"play": route})
	if b.shared {
		introduce(t, replicas...)
	}

	var refused atomic.Int32
	var players sync.WaitGroup
	start := make(chan struct{})
	for i := range b.servers * int(b.slots) {
		var dialer net.Dialer
		conn, err := dialer.DialContext(ctx, "tcp", replicas[random.IntN(b.replicas)].players)
		if err != nil {
			t.Fatal(err)
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		players.Go(func() {
			<-start
			_, _ = conn.Write(login("play", fmt.Sprint("player", i))) // The read fails too.
			answer, err := mcproto.Read(bufio.NewReader(conn), 1<<16)
			if err != nil || answer.ID == 0 {
				refused.Add(1)
			}
		})
	}
	close(start)
	players.Wait()
	for i := range online {
		overfilled += max(online[i].Load()-b.slots, 0)
	}
	return overfilled, refused.Load()
}

func TestABurstOverSeveralReplicasFillsEverySeatAndNoMore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, b := range []burst{{replicas: 2, pack: true}, {replicas: 3, pack: true}, {replicas: 3}} {
		b.servers = 5
		b.slots = 4
		b.shared = true
		b.ackTimeout = time.Minute
		if overfilled, turnedAway := b.run(t, random); overfilled+turnedAway > 0 {
			t.Errorf("%+v: %d players too many, and %d turned away", b, overfilled, turnedAway)
		}
	}
}

// BenchmarkBurstOverReplicas gives the figures of docs/router.md.
func BenchmarkBurstOverReplicas(b *testing.B) {
	for _, replicas := range []int{2, 3} {
		for _, pack := range []bool{false, true} {
			for _, shared := range []bool{false, true} {
				b.Run(fmt.Sprintf("replicas=%d/pack=%t/shared=%t", replicas, pack, shared), func(b *testing.B) {
					measureBursts(b, burst{replicas: replicas, servers: 20, slots: 10, pack: pack, shared: shared})
				})
			}
		}
	}
}

func measureBursts(b *testing.B, scenario burst) {
	random := rand.New(rand.NewPCG(1, 1))
	var allOverfilled, allTurnedAway int32
	for b.Loop() {
		overfilled, turnedAway := scenario.run(b, random)
		allOverfilled += overfilled
		allTurnedAway += turnedAway
	}
	b.ReportMetric(float64(allOverfilled)/float64(b.N), "overfilled/op")
	b.ReportMetric(float64(allTurnedAway)/float64(b.N), "turned-away/op")
}

// The messages of three routers arrive in any order that their links allow.
func TestEachSeatGoesToExactlyOneOfThoseWhoWantIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		server := []Backend{{Address: "a", MaxPlayers: rapid.Int32Range(1, 4).Draw(t, "limit")}}
		now := time.Unix(0, 0)
		var routers [3]seats
		var links [3][3]*peer
		for from := range routers {
			for to := range routers {
				if from != to {
					links[from][to] = routers[from].attach(netip.AddrFrom4([4]byte{3: byte(to)}), to < from, func() {})
				}
			}
		}
		deliver := func(from, to int) bool {
			if from == to || len(links[from][to].unsent) == 0 {
				return false
			}
			routers[to].receive(links[to][from], <-links[from][to].unsent, now)
			return true
		}
		joins := rapid.IntRange(1, 8).Draw(t, "joins")
		contests := map[*contest]*seats{}
		for range joins {
			for _, link := range rapid.SliceOfN(rapid.IntRange(0, 8), 0, 8).Draw(t, "deliveries") {
				deliver(link/3, link%3)
			}
			router := &routers[rapid.IntRange(0, 2).Draw(t, "router")]
			if _, found, c := router.pick(server, true, false, now); found {
				contests[c] = router
			}
		}
		// The second round brings the acknowledgements.
		for link := range 2 * 9 {
			for more := true; more; {
				more = deliver(link%9/3, link%3)
			}
		}
		seated := 0
		for c, router := range contests {
			if router.wins(c) {
				seated++
			}
		}
		if seated != min(joins, int(server[0].MaxPlayers)) {
			t.Fatalf("%d of %d players have one of %d seats", seated, joins, server[0].MaxPlayers)
		}
	})
}

func TestANewRouterLearnsOfTheOldOnesPlayersAndOfTheirLeaving(t *testing.T) {
	server := startLobby(t, "", 1)
	replicas := startReplicas(t.Context(), t, 2, time.Minute, seatsAt(server, 1))
	old := replicas[0]
	successor := replicas[1]
	alex := send(t, old.players, login("play", "alex"))
	if got := readRefusal(t, alex); got != "" {
		t.Fatal(got)
	}
	introduce(t, replicas...)
	successor.await(t, knowsOf(server, 1))
	if got := readRefusal(t, send(t, successor.players, login("play", "sam"))); !strings.Contains(got, "is full") {
		t.Fatalf("got %q", got)
	}
	alex.Close()
	successor.await(t, knowsOf(server, 0))
	mustJoin(t, successor.players, login("play", "sam"))
}

func TestAPeersPlayersAreCountedOnceWhenItsLinkComesAndGoes(t *testing.T) {
	var s seats
	now := time.Unix(0, 0)
	expect := func(counted, want int32, when string) {
		t.Helper()
		s.update(Table{"": {Backends: []Backend{{Address: "a", Players: counted}}}}, now)
		if got := s.servers[seat{address: "a"}].load(counted, now); got != want {
			t.Errorf("%s: the load is %d, and not %d", when, got, want)
		}
	}
	expect(3, 3, "at first")
	p := s.attach(netip.IPv6Loopback(), false, func() {})
	s.receive(p, peerMessage{Opening: &peerOpening{Held: []peerSeat{{Address: "a", Count: 2}}}}, now)
	expect(3, 3, "with the link")
	s.receive(p, peerMessage{Join: &peerSeat{Address: "a", Stamp: 1}}, now)
	expect(3, 4, "after a join")
	s.detach(p)
	expect(4, 4, "without the link")
	expect(1, 1, "once its players are gone")
}

func TestASilentPeerIsWaitedForOnce(t *testing.T) {
	var s seats
	s.ackTimeout = time.Millisecond
	now := time.Unix(0, 0)
	server := []Backend{{Address: "a", MaxPlayers: 9}}
	p := s.attach(netip.IPv6Loopback(), false, func() {})
	if _, found := s.take(server, true, false, now); !found {
		t.Fatal("the player got no seat")
	}
	if _, _, c := s.pick(server, true, false, now); c != nil {
		t.Error("a peer that is behind is waited for")
	}
	s.receive(p, peerMessage{Ack: 1}, now)
	if _, _, c := s.pick(server, true, false, now); c == nil {
		t.Error("a peer that has caught up is not waited for")
	}
}

func TestAPeerThatReadsNothingLosesItsLink(t *testing.T) {
	var s seats
	hungUp := false
	s.attach(netip.IPv6Loopback(), false, func() { hungUp = true })
	for range maxUnsent {
		s.take([]Backend{{Address: "a"}}, true, false, time.Unix(0, 0))
	}
	if !hungUp {
		t.Error("the link stays, though messages have been dropped")
	}
}

func TestOnlyARoutersAddressIsBelieved(t *testing.T) {
	server := startLobby(t, "", 1)
	replicas := startReplicas(t.Context(), t, 2, time.Minute, seatsAt(server, 1))
	introduce(t, replicas...)
	lie := fmt.Appendf(nil, `{"opening": {"held": [{"address": %q, "count": 1}]}}`, server)
	expectHangUp(t, send(t, replicas[1].links.own.String(), lie))
	replicas[1].await(t, knowsOf(server, 0))

	replicas[1].links.set(t.Context(), nil)
	replicas[0].await(t, func(s *seats) bool { return len(s.peers) == 0 })
	mustJoin(t, replicas[0].players, login("play", "alex"))
}

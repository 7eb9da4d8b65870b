//go:build e2e

package soak

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/rcon"
	. "skerry.dev/skerry/test/labtest"
)

const (
	rconPassword = "moves"
	// At slowRate, the ballast takes longer to copy than any fault lasts.
	ballastSize = 1 << 20
	slowRate    = "8Ki"
	// worldSpots is how many blocks of air a lobby has.
	worldSpots = 16 * 16 * 15
)

// world is a federated server whose moves are held at one step. A writer builds in it all the time.
type world struct {
	*round
	name string
	step minecraftv1.MovePhase
	// ballast is a file on its volume, which is new for each move.
	ballast []byte

	// A move is held by a player, by a target's pod that is frozen, or by a scheduling gate that stays shut on a cluster.
	player *Player
	frozen *podProcess
	gated  atomic.Pointer[Cluster]

	mu sync.Mutex
	// saved has each block that a game has said is saved, by its position.
	saved  map[string]string
	writes int
}

func newWorld(r *round, step minecraftv1.MovePhase, home *Cluster) *world {
	w := &world{round: r, name: strings.ToLower(string(step)), step: step, saved: map[string]string{}}
	gates := ""
	if step == minecraftv1.MoveStarting {
		gates = "{name: example.com/held}"
	}
	r.hub.ApplyYAML(`
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftServer
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  placement: {clusters: [{name: %[3]s}]}
  template:
    spec:
      hostnames: [%[1]s.localhost]
      storage: {size: 1Gi}
      drainSettle: 0s
      template:
        spec:
          schedulingGates: [%[4]s]
          containers: [{name: game, image: skerry-lobby, env: [{name: RCON_PASSWORD, value: %[5]s}]}]`,
		w.name, r.namespace, home.Name, gates, rconPassword)
	return w
}

func (w *world) key() string { return w.namespace + "/" + w.name }

func (w *world) federated() *unstructured.Unstructured { return Federated("MinecraftServer", w.key()) }

func (w *world) movePod() string { return gamepod.HelperName(w.name, gamepod.RoleMove) }

func (w *world) place(c *Cluster) {
	w.hub.Merge(w.federated(), `{"spec": {"placement": {"clusters": [{"name": %q}]}}}`, c.Name)
}

// awaitGame returns the world's one running game, wherever that is.
func (w *world) awaitGame() podProcess {
	w.Helper()
	var games []podProcess
	Eventually(w.T, func() error {
		games = ofPod(w.podProcesses(), w.name)
		if len(games) != 1 {
			return fmt.Errorf("the world %s has %d running games", w.name, len(games))
		}
		return nil
	})
	return games[0]
}

// renewBallast gives the next move something to copy that no volume left behind has.
func (w *world) renewBallast(seed uint64) {
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], seed)
	copy(key[8:], w.name)
	w.ballast = make([]byte, ballastSize)
	_, _ = rand.NewChaCha8(key).Read(w.ballast) // It never fails.
	Must(w.T, os.WriteFile(w.awaitGame().ballastFile(), w.ballast, 0o600))
}

func (w *world) prepareHold(source, target *Cluster) {
	switch w.step {
	case minecraftv1.MoveCopying:
		w.hub.Merge(w.federated(), `{"metadata": {"annotations": {%q: %q}}}`, fleetv1.MoveRateAnnotation, slowRate)
	case minecraftv1.MoveDraining, minecraftv1.MoveFinishing:
		// At the game's own address, only the game's end can drop the player.
		address := gamepod.Address(w.awaitProcess(source, w.name).address(), minecraftv1.DefaultPort)
		w.player = Join(w.T, address, "localhost", "guest")
	case minecraftv1.MoveStarting:
		w.gated.Store(target)
	}
}

// begin makes the edit, once Skerry has seen the player.
func (w *world) begin(source, target *Cluster) {
	if w.player != nil {
		server := Named[minecraftv1.MinecraftServer](w.key())
		source.Await(server, func() error { return Equal(server.Status.PlayerCount, 1) })
	}
	w.place(target)
}

// tightenHold lets the source of the world that is to be finishing stop, with a target that takes nothing more.
func (w *world) tightenHold(target *Cluster) {
	if w.step != minecraftv1.MoveFinishing {
		return
	}
	w.hub.AwaitMove(w.federated(), w.name, minecraftv1.MoveDraining)
	w.frozen = new(w.awaitProcess(target, w.movePod()))
	w.frozen.signal(syscall.SIGSTOP)
	w.Cleanup(w.release)
	w.player.Leave()
}

func (w *world) awaitBegun() {
	w.hub.AwaitWorld(w.federated(), w.name, func(world kubefed.WorldStatus) error {
		if world.Move == nil {
			return fmt.Errorf("%s is not moving", w.name)
		}
		w.Logf("  the last move to begin is in the phase %s", world.Move.Phase)
		return nil
	})
}

func (w *world) release() {
	if w.player != nil {
		w.player.Leave()
	}
	if w.frozen != nil {
		w.frozen.signal(syscall.SIGCONT)
	}
	w.player = nil
	w.frozen = nil
	w.gated.Store(nil)
}

func (w *world) liftRate() {
	if w.step == minecraftv1.MoveCopying {
		w.hub.Merge(w.federated(), `{"metadata": {"annotations": {%q: null}}}`, fleetv1.MoveRateAnnotation)
	}
}

// openGates lets the game's pods start, except where it is held.
func (w *world) openGates(ctx context.Context) {
	if w.step != minecraftv1.MoveStarting {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, edge := range w.edges {
		pod := Named[corev1.Pod](w.key())
		err := edge.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		if err == nil && w.gated.Load() != edge {
			_ = patch.Merge(ctx, edge, pod, func() { pod.Spec.SchedulingGates = nil }) // The next call tries again.
		}
	}
}

func dialConsole(ctx context.Context, game podProcess) (*rcon.Client, error) {
	return rcon.Dial(ctx, net.JoinHostPort(game.address(), "25575"), rconPassword)
}

// write sets the next block in whichever game runs, and saves it. It counts only if that game has confirmed both.
func (w *world) write(ctx context.Context) {
	games := ofPod(w.podProcesses(), w.name)
	if len(games) == 0 || games[0].address() == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	console, err := dialConsole(ctx, games[0])
	if err != nil {
		return
	}
	defer console.Close()

	w.mu.Lock()
	defer w.mu.Unlock()
	spot := w.writes % worldSpots
	at := fmt.Sprint(spot%16, 65+spot/256, spot/16%16)
	block := []string{"gold_block", "glass", "stone"}[w.writes/worldSpots%3]
	w.writes++
	delete(w.saved, at)
	placed, err := console.Run(ctx, "setblock "+at+" "+block)
	if err != nil || placed != "Block placed" {
		return
	}
	saved, err := console.Run(ctx, "save-all")
	if err == nil && strings.Contains(saved, "Saved the world") {
		w.saved[at] = block
	}
}

// checkWhole waits until the move is over. The one game then has to be on the cluster, with every saved block and the ballast.
func (w *world) checkWhole(home *Cluster) {
	w.Helper()
	w.hub.AwaitHome(w.federated(), w.name, home.Name)
	w.hub.AwaitFederated(w.federated(), true, map[string]string{home.Name: ""})
	game := w.awaitGame()
	Must(w.T, Equal(game.cluster, home.Name))
	ballast, err := os.ReadFile(game.ballastFile())
	Must(w.T, err)
	if !bytes.Equal(ballast, w.ballast) {
		w.Errorf("the ballast of %s is not what was written before the move", w.name)
	}
	w.checkBlocks(game)
	for _, edge := range w.edges {
		edge.AwaitGone(Named[corev1.Pod](w.namespace + "/" + w.movePod()))
	}
}

func (w *world) checkBlocks(game podProcess) {
	var console *rcon.Client
	Eventually(w.T, func() (err error) {
		console, err = dialConsole(w.Context(), game)
		return err
	})
	defer console.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.saved) == 0 {
		w.Errorf("no block has been saved in %s", w.name)
	}
	var lost []string
	for at, block := range w.saved {
		answer, err := console.Run(w.Context(), "testforblock "+at+" "+block)
		Must(w.T, err)
		if !strings.HasPrefix(answer, "Successfully") {
			lost = append(lost, at)
		}
	}
	if len(lost) > 0 {
		w.Errorf("%s has lost %d of %d saved blocks, at %q", w.name, len(lost), len(w.saved), lost)
	}
}

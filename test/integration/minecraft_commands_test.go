package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/operate"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/stream"
	. "skerry.dev/skerry/test/labtest"
)

const (
	federatedGame = `{apiVersion: types.kubefed.io/v1beta1, kind: FederatedMinecraft%s, metadata: {name: %s, namespace: %s},
  spec: {placement: %s, template: {spec: %s}}}`
	quickLobby  = `drainSettle: 0s, template: {spec: {containers: [{name: game, image: skerry-lobby}]}}`
	backupClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: backups, namespace: %s},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
)

// operator is a tenant on the hub, with no other kubeconfig.
type operator struct {
	*Cluster
	t        *testing.T
	ns, user string
}

func newOperator(t *testing.T, hub *Cluster, ns string) operator {
	return operator{Cluster: hub.Tenant(ns), t: t, ns: ns, user: "system:serviceaccount:" + ns + ":tenant"}
}

func (o operator) line(words string) []string {
	return append([]string{"mc", "-n", o.ns}, strings.Fields(words)...)
}

func (o operator) mc(words string) string {
	o.t.Helper()
	return strings.TrimSpace(o.Skerry(o.line(words)...))
}

func (o operator) fails(words, cause string) {
	o.t.Helper()
	o.Refuses(cause, o.line(words)...)
}

func (o operator) checkBlock(server, block string) {
	o.t.Helper()
	Must(o.t, Contains(o.mc("rcon "+server+" testforblock 8 65 12 "+block), "Successfully found"))
}

// awaitCommand waits until the namespace has one command that a user has made, and that passes check.
func (o operator) awaitCommand(check func(*minecraftv1.MinecraftCommand) error) *minecraftv1.MinecraftCommand {
	o.t.Helper()
	var commands minecraftv1.MinecraftCommandList
	Eventually(o.t, func() error {
		commands = minecraftv1.MinecraftCommandList{}
		err := o.List(o.t.Context(), &commands, client.InNamespace(o.ns))
		if err := errors.Join(err, Equal(len(commands.Items), 1)); err != nil {
			return err
		}
		return check(&commands.Items[0])
	})
	return &commands.Items[0]
}

// interruptRestore interrupts a restore that waits for a player, and returns its command.
func (o operator) interruptRestore(words string) *minecraftv1.MinecraftCommand {
	o.t.Helper()
	var stderr bytes.Buffer
	restore := Command(o.Program, append([]string{"--kubeconfig", o.Kubeconfig}, o.line(words)...)...)
	restore.Stderr = &stderr
	Must(o.t, restore.Start())
	held := o.awaitCommand(func(held *minecraftv1.MinecraftCommand) error {
		return errors.Join(Equal(held.Status.Holding, true), Contains(status.ReadyOf(held).Message, "it has 1 players"))
	})
	Must(o.t, restore.Process.Signal(os.Interrupt))
	Must(o.t, errorContains(restore.Wait(), "exit status 1"))
	Must(o.t, Contains(stderr.String(), "the restore goes on", "delete minecraftcommand "+held.Name))
	return held
}

func awaitNoCommands(t *testing.T, ns string, hub *Cluster, edges ...*Cluster) {
	t.Helper()
	Eventually(t, func() error {
		var works workv1.ManifestWorkList
		errs := []error{hub.List(t.Context(), &works, client.HasLabels{minecraftv1.CommandLabel})}
		for _, work := range works.Items {
			errs = append(errs, Equal(strings.HasPrefix(work.Annotations[minecraftv1.CommandAnnotation], ns+"/"), false))
		}
		for _, c := range append(edges, hub) {
			var commands minecraftv1.MinecraftCommandList
			errs = append(errs, c.List(t.Context(), &commands, client.InNamespace(ns)), Equal(len(commands.Items), 0))
		}
		return errors.Join(errs...)
	})
}

func TestATenantRunsEveryCommandOnTheHub(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdge1)
	tenant := newOperator(t, f.hub, f.ns)
	tenant.ApplyYAML(federatedGame, "Server", "garden", f.ns, onEdge1, `{hostnames: [`+f.ns+`], storage: {}, `+quickLobby+`}`)
	tenant.ApplyYAML(federatedGame, "Server", "nap", f.ns, onEdge1, `{sleep: {idleTimeout: 2s}, `+quickLobby+`}`)
	garden := Named[minecraftv1.MinecraftServer](f.ns + "/garden")
	f.edge1.AwaitReady(garden, true)
	f.edge1.ApplyYAML(backupClaim, f.ns)
	alex := Join(t, f.edge1.Router, f.ns, "alex")

	t.Log("players, the console and the log")
	Must(t, Contains(tenant.mc("players garden"), "garden   1         alex"))
	Must(t, Equal(tenant.mc("rcon garden setblock 8 65 12 gold_block"), "Block placed"))
	console := Command(tenant.Program, "--kubeconfig", tenant.Kubeconfig, "mc", "-n", f.ns, "console", "garden")
	console.Stdin = strings.NewReader("list\n\nkick nobody\n")
	answers, err := console.Output()
	Must(t, errors.Join(err, Equal(string(answers), "There are 1/20 players online:alex\nThat player cannot be found\n")))
	Must(t, Contains(tenant.mc("logs garden"), "lobby listening"))
	Must(t, Equal(tenant.mc("logs garden --tail 0"), ""))

	t.Log("a backup is an object on the hub")
	archive := tenant.mc("backup garden --name golden --volume backups")
	tenant.Await(Federated("MinecraftBackup", f.ns+"/golden"))
	var listed []command.ListedArchive
	Must(t, json.Unmarshal([]byte(tenant.mc("archives -o json")), &listed))
	Must(t, Equal(len(listed), 1))
	Must(t, Equal(listed[0].Name+" "+listed[0].Backup, archive+" golden"))
	tenant.mc("rcon garden setblock 8 65 12 dirt")

	t.Log("the hub sees an interrupted restore, and deleting it there opens the server again")
	tenant.fails("restore garden --from golden", "give --stop")
	held := tenant.interruptRestore("restore garden --from golden --stop")
	f.edge1.Await(garden, func() error { return Equal(garden.Draining(), true) })
	tenant.Remove(held)
	f.edge1.Await(garden, func() error { return Equal(garden.Open() && garden.Status.Hold == nil, true) })
	Must(t, alex.Connected())
	alex.Leave()

	t.Log("a restore ends the log that is followed, and leaves the spec alone")
	followed := make(chan error, 1)
	go func() {
		stdout, stderr, err := tenant.TrySkerry(tenant.line("logs -f garden")...)
		followed <- errors.Join(errorContains(err, "exit status 1"), Contains(stdout, "lobby listening"), Contains(stderr, "has ended"))
	}()
	tenant.awaitCommand(func(logs *minecraftv1.MinecraftCommand) error {
		return Equal(logs.Status.Phase, minecraftv1.CommandRunning)
	})
	generation := garden.Generation
	tenant.mc("restore garden --from golden --stop")
	Must(t, <-followed)
	tenant.checkBlock("garden", "gold_block")
	Must(t, f.edge1.Read(garden))
	Must(t, Equal(garden.Generation, generation))
	tenant.mc("restore copy --from golden")
	f.edge1.AwaitReady(Named[minecraftv1.MinecraftServer](f.ns+"/copy"), true)
	tenant.checkBlock("copy", "gold_block")

	t.Log("stop, start and wake return once that is so")
	tenant.mc("stop garden")
	Must(t, Equal(len(f.edge1.Pods(f.ns, client.MatchingLabels{minecraftv1.ServerLabel: "garden"})), 0))
	tenant.fails("rcon garden list", "skerry mc start garden")
	f.edge1.Refuses("run this on the hub", tenant.line("start garden")...)
	tenant.mc("start garden")
	Must(t, f.edge1.Read(garden))
	Must(t, Equal(garden.Open(), true))
	nap := Named[minecraftv1.MinecraftServer](f.ns + "/nap")
	f.edge1.AwaitReady(nap, true, "Asleep")
	Must(t, Contains(tenant.mc("players nap"), "skerry mc wake nap"))
	_, progress, err := tenant.TrySkerry(tenant.line("wake nap")...)
	Must(t, errors.Join(err, Contains(progress, "nap is ready")))

	t.Log("each has left an event, and none reaches another namespace")
	other := tenant
	other.ns = f.ns + "-other"
	federateNamespace(f.hub, other.ns, onEdge1)
	f.hub.ApplyYAML(federatedGame, "Server", "garden", other.ns, `{clusters: []}`, `{`+quickLobby+`}`)
	for _, words := range []string{
		"players garden", "rcon garden list", "console garden", "logs garden -f", "backup garden", "archives",
		"restore garden --from golden", "wake nap", "stop garden", "start garden",
	} {
		action := strings.Fields(words)[0]
		tenant.AwaitCommandEvent(f.ns, tenant.user+` ran "`+action, "on edge-1")
		other.fails(words, "forbidden")
		other.fails(words+" --cluster edge-1", "forbidden")
	}
	tenant.AwaitCommandEvent(f.ns, "FederatedMinecraftServer/garden: "+tenant.user+` ran "rcon garden" on edge-1`)
	tenant.fails("players garden --cluster edge-2", "is not federated to edge-2")
	tenant.fails("players nobody", `"nobody" not found`)
	checkStreamIsForOneUser(tenant)
	awaitNoCommands(t, f.ns, f.hub, f.edge1)
}

func checkStreamIsForOneUser(tenant operator) {
	t := tenant.t
	key := stream.NewKey()
	console := Named[minecraftv1.MinecraftCommand](tenant.ns + "/by-hand")
	console.Spec = minecraftv1.MinecraftCommandSpec{
		User: "admin", Action: minecraftv1.ActionConsole, Server: "garden", Remote: true, ClientKey: key.Public(),
	}
	Must(t, errorContains(tenant.Create(t.Context(), console), "spec.user must be your own name"))
	console.Spec.User = tenant.user
	Must(t, tenant.Create(t.Context(), console))
	defer tenant.Remove(console)
	tenant.Await(console, func() error { return Equal(console.Status.Phase, minecraftv1.CommandListening) })
	dial := func(own stream.Key) (*command.Stream, error) {
		conn, err := stream.Dial(t.Context(), console.Status.Routers, operate.Hello(console), own, console.Status.Key)
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { conn.Close() })
		game := command.NewStream(conn)
		return game, game.Receive(&command.Answer{})
	}

	_, err := dial(stream.NewKey())
	Must(t, errorContains(err, "did not accept this one's key"))
	game, err := dial(key)
	Must(t, err)
	_, err = dial(key)
	Must(t, errorContains(err, "opening a stream"))
	var answer command.Answer
	Must(t, errors.Join(game.Send("list"), game.Receive(&answer)))
	Must(t, Contains(fmt.Sprint(answer), "players online"))
}

package minecraft_test

import (
	"errors"
	"fmt"
	"testing"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	. "skerry.dev/skerry/test/labtest"
)

func (f *fixture) awaitAccess(server *minecraftv1.MinecraftServer, want bool, parts ...string) {
	f.t.Helper()
	f.Await(server, func() error {
		return Condition(server.Status.Conditions, minecraftv1.ConditionAccessApplied, want, parts...)
	})
}

// tryLogin goes straight to the game.
func (f *fixture) tryLogin(server *minecraftv1.MinecraftServer, name string) error {
	player, err := Login(f.t, gamepod.Address(server.Status.PodIP, server.Status.Port), "localhost", name)
	if err == nil {
		player.Leave()
	}
	return err
}

func (f *fixture) keepsOut(server *minecraftv1.MinecraftServer, name string) error {
	return Contains(fmt.Sprint(f.tryLogin(server, name)), "not white-listed")
}

func TestAWhitelistIsThereFromTheStartAndEditsReachAServerInGame(t *testing.T) {
	f := start(t)
	// The lobby has no Floodgate, so it cannot take the first name.
	fleet := f.putFleet(`{template: {spec: {whitelist: [.Bedrock, Alex], ops: [kai], ` + lobbyPod + `}}}`)
	f.AwaitReady(fleet, true, "fwhitelist add Bedrock")
	server := &f.Servers(f.ns)[0]
	Must(t, errors.Join(f.keepsOut(server, "steve"), f.tryLogin(server, "alex"), f.tryLogin(server, "kai")))
	f.awaitAccess(server, false, "NamesRefused", "1 of the names")
	kept := f.Pin(server, f.pod(server.Name))
	claim := put[minecraftv1.MinecraftServerClaim](f, "match", `{deployment: lobby}`)
	f.AwaitReady(claim, true)
	Must(t, Equal(claim.Status.Server, server.Name))

	f.Merge(fleet, `{"spec": {"template": {"spec": {"whitelist": ["steve"], "ops": null}}}}`)
	f.awaitAccess(server, true)
	Must(t, errors.Join(f.tryLogin(server, "steve"), f.keepsOut(server, "alex"), f.keepsOut(server, "kai")))

	f.Merge(fleet, `{"spec": {"template": {"spec": {"whitelist": null, "openToAll": true}}}}`)
	f.Await(server, func() error { return Equal(server.Status.Access, minecraftv1.AccessRecord{}) })
	Must(t, f.tryLogin(server, "anyone"))
	kept()
	f.AwaitReady(fleet, true)
	Must(t, Equal(fleet.Status.Revision, 1))
}

func TestAServerThatIsMadeAnewOnItsVolumeDropsTheNamesThatAreGone(t *testing.T) {
	f := start(t)
	makeAnew := func(lists string) *minecraftv1.MinecraftServer {
		server := f.putServer("solo", `{storage: {}, `+lists+lobbyPod+`}`)
		f.AwaitReady(server, true)
		return server
	}
	server := makeAnew(`whitelist: [alex, steve], ops: [kai, noor], `)
	Must(t, errors.Join(f.tryLogin(server, "steve"), f.tryLogin(server, "kai")))
	f.Remove(server)
	f.AwaitGone(server)

	server = makeAnew(`whitelist: [alex], ops: [noor], `)
	Must(t, errors.Join(f.keepsOut(server, "steve"), f.keepsOut(server, "kai"), f.tryLogin(server, "noor")))
	f.Remove(server)
	f.AwaitGone(server)

	server = makeAnew(``)
	Eventually(t, func() error { return errors.Join(f.keepsOut(server, "alex"), f.keepsOut(server, "noor")) })
}

func TestWithoutRCONAWhitelistKeepsANewServerClosed(t *testing.T) {
	f := start(t)
	server := f.putServer("solo", `{whitelist: [alex], ops: [kai],
  template: {spec: {containers: [{name: game, image: skerry-lobby, env: [{name: ENABLE_RCON, value: "false"}]}]}}}`)
	f.AwaitReady(server, false, "until the whitelist is on", "ENABLE_RCON")
	pod := f.pod("solo")
	kept := f.Pin(pod)
	Must(t, errors.Join(Equal(server.Open(), false), Equal(pod.Labels[minecraftv1.OpenLabel], "false")))

	f.Merge(server, `{"spec": {"whitelist": null, "openToAll": true}}`)
	f.AwaitReady(server, true)
	f.awaitAccess(server, false, "RCONFailed")
	kept()
}

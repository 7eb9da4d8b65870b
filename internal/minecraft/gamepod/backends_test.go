package gamepod

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

const withBackends = velocityProxy + ", backends: [{selector: {}}]"

func TestOnlyThePresenceOfBackendsIsInThePod(t *testing.T) {
	plan, game := mustBuild(t, "{"+withBackends+"}")
	other, _ := mustBuild(t, "{"+velocityProxy+", backends: [{selector: {matchLabels: {a: b}}, fallback: true}]}")
	without, _ := mustBuild(t, "{"+velocityProxy+"}")
	same(t, other.Pod, plan.Pod)
	same(t, Outdated(without.Pod, plan), true)
	same(t, TakesBackends(without.Pod), false)

	sidecar := plan.Pod.Spec.InitContainers[1]
	same(t, sidecar.Name, BackendsContainer)
	same(t, *sidecar.RestartPolicy, corev1.ContainerRestartPolicyAlways)
	same(t, game.Stdin && sidecar.Stdin, true)
	same(t, mountOver(&sidecar, "/server"), mountOver(game, "/server"))
}

func TestAGameThatRestartsAloneCanStartWithAPatchThatReplacesTheServers(t *testing.T) {
	s := newStandIn(t)
	const replace = `{"$set": {"path": "$.servers", "value": {"limbo": "limbo:1", "try": ["limbo"]}}}`
	s.put("own", files{"a.json": `{"file": "DIR/velocity.toml", "ops": [` + replace + `]}`})
	s.start(withBackends + mounting("/patches", `{name: PATCH_DEFINITIONS, value: /patches}`))
	list := proxyconfig.ServerList{
		Addresses:   map[string]string{"world": proxyconfig.SidecarHost + ":31000"},
		ForcedHosts: map[string][]string{"world.example.com": {"world"}},
	}
	_, err := proxyconfig.WriteServers(s.dir, minecraftv1.ModeVelocity, list)
	s.must(err)
	s.expect("velocity.toml", "servers.limbo=limbo:1", "servers.world=127.77.0.1:31000")

	s.refreshUntil(patchVolume, proxyconfig.PatchSetFile, "forced-hosts")
	s.startGame()
	s.expect("velocity.toml", "servers.limbo=limbo:1")
	same(t, strings.Contains(s.text("velocity.toml"), "world"), false)
}

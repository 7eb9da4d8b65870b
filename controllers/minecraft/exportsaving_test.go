package minecraft_test

import (
	"testing"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/rcon"
	. "skerry.dev/skerry/test/labtest"
)

func TestAGameSavesAgainOnceTheExportThatStoppedThatIsGone(t *testing.T) {
	f := start(t)
	server := f.putServer("survival", `{`+lobbyPod+`}`)
	f.AwaitReady(server, true)
	game := f.pod("survival")
	Must(t, f.Read(game))
	console, err := gamepod.ConsoleOf(game)
	Must(t, err)
	password, err := console.ReadPassword(t.Context(), f)
	Must(t, err)
	run := func(line string) string {
		answer, err := rcon.Once(t.Context(), gamepod.Address(game.Status.PodIP, console.Port), password, line)
		Must(t, err)
		return answer
	}

	// No node has this image, so the pod stands for one that is still copying.
	f.ApplyYAML(`{apiVersion: v1, kind: Pod, metadata: {name: survival-backup, namespace: %s, labels: {%s: backup}},
  spec: {containers: [{name: copy, image: in-the-test}]}}`, f.ns, minecraftv1.RoleLabel)
	run("save-off")
	f.Merge(game, `{"metadata": {"annotations": {%q: "export-1"}}}`, minecraftv1.ExportAnnotation)
	Must(t, Equal(run("save-off"), "Saving is already turned off"))

	f.Remove(f.pod("survival-backup"))
	f.Await(game, func() error { return Equal(game.Annotations[minecraftv1.ExportAnnotation], "") })
	Must(t, Equal(run("save-on"), "Saving is already turned on"))
}

package minecraft_test

import (
	"fmt"
	"strings"
	"testing"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	. "skerry.dev/skerry/test/labtest"
)

func TestABadServerNamesItsFault(t *testing.T) {
	f := start(t)
	noContainer := f.putServer("container", `{container: nope, `+lobbyPod+`}`)
	f.AwaitReady(noContainer, false, "InvalidSpec", "nope", "game")
	noImage := f.putServer("invalid", `{template: {spec: {containers: [{name: game}]}}}`)
	f.AwaitReady(noImage, false, "image", "Required")

	Eventually(t, func() error {
		return f.TryApplyYAML(`
apiVersion: v1
kind: Pod
metadata: {name: taken, namespace: %s}
spec: {containers: [{name: a, image: a}]}`, f.ns)
	})
	stranger := f.Pin(f.pod("taken"))
	nameTaken := f.putServer("taken", `{`+lobbyPod+`}`)
	f.AwaitReady(nameTaken, false, "PodNameTaken")
	stranger()
}

func TestTheSchemaRefusesWhatItCan(t *testing.T) {
	f := start(t)
	f.putServer("running", `{`+lobbyPod+`}`)
	for cause, object := range map[string]string{
		"hostnames":               `Deployment {hostnames: ["play.example.com:25565"], template: {spec: {` + lobbyPod + `}}}`,
		"spec.hostnames[0]":       `Deployment {hostnames: ["a.*"], template: {spec: {` + lobbyPod + `}}}`,
		"replicas":                "Deployment " + fleetSpec("a", "", -1),
		"accept the Minecraft EU": `Server {version: "1.21"}`,
		"aka.ms":                  `StatefulSet {template: {spec: {version: "1.21", eula: false}}}`,
		"give version":            `Server {maxPlayers: 1}`,
		"needs version":           `Server {memory: 1Gi, ` + lobbyPod + `}`,
		"drainTimeout":            `Server {drainTimeout: soon, ` + lobbyPod + `}`,
		"drainTransferTo":         `Server {drainTransferTo: "play 1 @a", ` + lobbyPod + `}`,
		"spec.drainTransferTo":    `Server {drainTransferTo: "play:65536", ` + lobbyPod + `}`,
		"whitelist[1]":            `Server {whitelist: [.Alex, "@a"], ` + lobbyPod + `}`,
		"ops[0]":                  `Deployment {template: {spec: {ops: ["alex\n"], ` + lobbyPod + `}}}`,
		"list at least one name":  `Server {whitelist: [], ` + lobbyPod + `}`,
		"properties.motd":         `Server {version: "1.21", eula: true, properties: {motd: "a\nonline-mode=false"}}`,
		"set stopped: true first": `Server {restoreFrom: {backup: b}, ` + lobbyPod + `}`,
		"go beside template":      `Deployment {template: {spec: {sleep: {}, ` + lobbyPod + `}}}`,
		"use a MinecraftStateful": `Deployment {template: {spec: {storage: {}, ` + lobbyPod + `}}}`,
		"or a percentage":         `Deployment {strategy: {maxSurge: many}, template: {spec: {` + lobbyPod + `}}}`,
		"above maxReplicas":       `ServerAutoscaler {type: SLOT, targetDeployment: a, minReplicas: 3, maxReplicas: 2}`,
		"schedules[0]": `ServerAutoscaler {type: SLOT, targetDeployment: a,
  schedules: [{name: a, start: "@daily", duration: 1h, minReplicas: 3, maxReplicas: 2}]}`,
		"either targetDeployment": `ServerAutoscaler {type: SLOT}`,
		"deployment, selector or": `ServerClaim {}`,
		"either volume or s3":     `Backup {server: a, storage: {}}`,
	} {
		kind, spec, _ := strings.Cut(object, " ")
		refusal := f.TryApplyYAML(minecraftObject, kind, "running", f.ns, spec)
		if err := Contains(fmt.Sprint(refusal), "is invalid", cause); err != nil {
			t.Error(err)
		}
	}
}

func TestWhatTheSchemaCannotRefuseShowsInReady(t *testing.T) {
	f := start(t)
	const toVolume = `storage: {volume: {claimName: b}}`
	solo := f.putServer("solo", `{`+lobbyPod+`}`)
	f.AwaitReady(solo, true)
	for cause, spec := range map[string]string{
		"MINUTE HOUR":        `schedule: "every day", server: solo`,
		"IANA":               `schedule: "@daily", timeZone: Oslo, server: solo`,
		"TargetMissing":      `server: nobody`,
		"no volume claim on": `server: solo`,
		"exclude pattern":    `server: solo, exclude: ["["]`,
	} {
		backup := put[minecraftv1.MinecraftBackup](f, names.Hash(8, cause), `{%s, `+toVolume+`}`, spec)
		f.AwaitReady(backup, false, cause)
	}
	f.Refuses("no volume claim on /data", "mc", "backup", "solo", "-n", f.ns, "--volume", "b")
	for cause, spec := range map[string]string{
		"TargetMissing":   ``,
		"InvalidSchedule": `, schedules: [{name: a, start: "61 * * * *", duration: 1h}]`,
	} {
		autoscaler := put[minecraftv1.MinecraftServerAutoscaler](f, "a",
			`{type: SERVER, targetDeployment: nobody%s}`, spec)
		f.AwaitReady(autoscaler, false, cause)
	}
	claim := put[minecraftv1.MinecraftServerClaim](f, "a", `{deployment: nobody}`)
	f.AwaitReady(claim, false, "TargetMissing")
	restored := f.putServer("restored", `{storage: {}, restoreFrom: {backup: nobody}, `+lobbyPod+`}`)
	f.AwaitReady(restored, false, "NoBackup")
}

// Admission leaves the hub's copies to the controller.
func TestCopiesThatCannotWorkAreRefused(t *testing.T) {
	const copied = `{apiVersion: minecraft.skerry.dev/v1alpha1, kind: Minecraft%s,
  metadata: {name: %s, namespace: %s, labels: {skerry.dev/managed: "true"}}, spec: %s}`
	f := start(t)
	f.ApplyYAML(copied, "Deployment", "pack", f.ns, `{template: {spec: {version: "1.20.1", type: AUTO_CURSEFORGE, eula: true}}}`)
	pack := Named[minecraftv1.MinecraftDeployment](f.ns + "/pack")
	f.AwaitReady(pack, false, "InvalidSpec", "CF_FILE_ID")
	f.ApplyYAML(copied, "Server", "fabric", f.ns, `{version: "1.21.4", type: FABRIC, eula: true, configurationMode: PAPER_VELOCITY}`)
	fabric := f.server("fabric")
	f.AwaitReady(fabric, false, "InvalidSpec", "forwardingMod")
	Must(t, Equal(len(f.Pods(f.ns, nil)), 0))
	f.Merge(fabric, `{"spec": {"forwardingMod": true}}`)
	f.Await(f.pod("fabric"))
}

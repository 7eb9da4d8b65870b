package minecraft_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "skerry.dev/skerry/test/labtest"
)

func TestAServerThatIsMadeAnewWaitsForItsPredecessorsPasswordToGo(t *testing.T) {
	f := start(t)
	// The finalizer stands for a garbage collector that is behind.
	f.ApplyYAML(`
apiVersion: v1
kind: Secret
metadata:
  name: solo-rcon
  namespace: %s
  finalizers: [example.com/late]
  ownerReferences: [{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftServer, name: solo, uid: earlier}]
stringData: {password: earlier}`, f.ns)
	server := f.putServer("solo", `{`+lobbyPod+`}`)
	f.AwaitReady(server, false, "the Secret solo-rcon of an earlier MinecraftServer")

	secret := Named[corev1.Secret](f.ns + "/solo-rcon")
	f.Merge(secret, `{"metadata": {"finalizers": null}}`)
	f.AwaitReady(server, true)
	Must(t, f.Read(secret))
	Must(t, Equal(secret.OwnerReferences[0].UID, server.UID))
}

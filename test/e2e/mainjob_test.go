//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/internal/labtest"
)

func theMainJob(t *testing.T, p platform) {
	place := func(replicas int) {
		p.hub.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: games}}
---
{apiVersion: types.kubefed.io/v1beta1, kind: FederatedNamespace, metadata: {name: games, namespace: games}, spec: {placement: %[1]s}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata: {name: squid, namespace: games}
spec:
  placement: %[1]s
  template:
    spec:
      replicas: %[2]d
      hostnames: [play.example.com]
      template: {spec: {template: {spec: {containers: [{name: game, image: %[3]q}]}}}}`,
			`{clusterSelector: {matchLabels: {fleet.skerry.dev/role: edge}}}`, replicas, squidImage)
	}
	source, onBoth := Federated("MinecraftDeployment", "games/squid"), map[string]string{"edge-1": "", "edge-2": ""}
	counted := func(want ...int32) {
		Eventually(t, func() error {
			o := p.hub.Overview()
			return Equal([]int32{o.Clusters[1].Players, o.Clusters[2].Players}, want)
		})
	}
	place(1)
	p.hub.AwaitFederated(source, true, onBoth)
	first, second := startBots(t, p.lab, p.edge1), startBots(t, p.lab, p.edge2)
	first.do("join", "play.example.com", "alex")
	second.do("join", "play.example.com", "steve", "kai")
	counted(1, 2)

	t.Log("the internet reaches the hub's router, and has no way in to an edge's")
	ping := func(address string) string {
		output, _ := p.lab.Exec("client", Root("bin", "skerry"), "mc", "ping", address, "--timeout", "2s").CombinedOutput()
		return string(output)
	}
	Must(t, errors.Join(Contains(ping(routerAddress(p.hub)), "unknown host name"), Contains(ping("203.0.113.102"), "i/o timeout")))
	p.lab.Run(t, "exec", "ip", "route", "add", "192.168.2.0/24", "via", "203.0.113.102")
	Must(t, Contains(ping(routerAddress(p.edge2)), "i/o timeout"))

	t.Log("with one of the hub's addresses, a player on the internet joins behind NAT")
	p.hub.Pool("players", true, "cidrs: [203.0.113.250]")
	public := p.edge2.PutPublicService("skerry-system/public", "players", "selector: {app.kubernetes.io/component: router}, ports: [{port: 25565}]")
	visitor := startBotsOn(t, p.lab, "client", p.edge2.AwaitService(public, true)[0])
	visitor.do("join", "play.example.com", "sunny")
	visitor.playing(1)
	counted(1, 3)
	visitor.do("leave")
	counted(1, 2)
	p.edge2.Remove(public)

	t.Log("a cut link drops nobody, and what changes meanwhile arrives once it is back")
	instance, fleet := Named[fleetv1.PhysicalInstance]("edge-2"), Named[minecraftv1.MinecraftDeployment]("games/squid")
	kept := p.edge2.Pin(fleet, &p.edge2.Pods("games", nil)[0])
	p.lab.Run(t, "cut", "edge-2")
	p.hub.AwaitReady(instance, false, "no heartbeat")
	place(2)
	p.hub.AwaitFederated(source, false, map[string]string{"edge-1": "", "edge-2": "ClusterNotReady"})
	Must(t, errors.Join(Contains(p.hub.Skerry("status"), "no heartbeat"), p.edge2.Read(fleet), Equal(*fleet.Spec.Replicas, 1)))
	second.do("join", "play.example.com", "noor")
	second.playing(3)

	p.lab.Run(t, "restore", "edge-2")
	p.hub.AwaitFederated(source, true, onBoth)
	p.edge2.Await(fleet, func() error { return Equal(fleet.Status.Ready, 2) })
	counted(1, 3)
	kept()
	first.playing(1)
	second.playing(3)
	first.do("leave")
	second.do("leave")
	counted(0, 0)
}

// theNodesAreReal has a pod on one node find a Service by name, and fetch over IPv4 and IPv6 what a pod on the other keeps on a volume.
func theNodesAreReal(t *testing.T, p platform) {
	namespace(t, p.edge1, "real")
	const pod = `
apiVersion: v1
kind: Pod
metadata: {name: %s, namespace: real, labels: {app: %[1]s}}
spec:
  nodeSelector: {kubernetes.io/hostname: %s}
  restartPolicy: OnFailure
  terminationGracePeriodSeconds: 0
  volumes: [{name: data, %s}]
  containers: [{name: a, image: "localhost/busybox:lab", command: [busybox, sh, -c, %q], volumeMounts: [{name: data, mountPath: /data}]}]`
	p.edge1.ApplyYAML(`
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: real}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: real}, spec: {selector: {app: web}, ipFamilyPolicy: RequireDualStack, ports: [{port: 80, targetPort: 8080}]}}`)
	service := Named[corev1.Service]("real/web")
	Must(t, p.edge1.Read(service))
	p.edge1.ApplyYAML(pod, "web", "edge-1.node-2", "persistentVolumeClaim: {claimName: data}", "echo hello >/data/index.html && busybox httpd -f -p 8080 -h /data")
	p.edge1.ApplyYAML(pod, "fetch", "edge-1", "emptyDir: {}", fmt.Sprintf(
		"for host in web.real.svc.cluster.local %s [%s]; do until busybox wget -qO- http://$host/ 2>/data/errors; do busybox sleep 1; done; done", service.Spec.ClusterIPs[0], service.Spec.ClusterIPs[1]))
	fetch := Named[corev1.Pod]("real/fetch")
	p.edge1.Await(fetch, func() error { return Equal(fetch.Status.Phase, corev1.PodSucceeded) })
	Must(t, Equal(p.edge1.Logs(fetch), "hello\nhello\nhello\n"))
}

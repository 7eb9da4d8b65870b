package minecraft_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/controllers/minecraft"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	. "skerry.dev/skerry/test/labtest"
)

const newestPaper = `version: "26.2", type: PAPER, eula: true`

// startBedrock runs the Bedrock reconciler alone. The test plays the games, as no EndpointSlice takes the lab's loopback addresses.
func startBedrock(t *testing.T) (*fixture, *minecraft.BedrockReconciler) {
	t.Parallel()
	c := OneCluster(t)
	f := &fixture{Cluster: c, t: t, ns: c.TestNamespace()}
	r := &minecraft.BedrockReconciler{}
	f.runAgent(r.SetupWithManager)
	return f, r
}

// putBedrockGame adds an open server with two slots to the fleet "lobby". Its pod is at 10.9.0.NUMBER, and has the build NUMBER.
func (f *fixture) putBedrockGame(number int, bedrock string) *minecraftv1.MinecraftServer {
	server := f.server(fmt.Sprint("game-", number))
	f.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftServer, metadata: {name: %s, namespace: %s, labels: {%s: lobby}},
  spec: {%s, bedrock: %s, template: {spec: {nodeName: none, containers: [{name: game}]}}}}`,
		server.Name, f.ns, minecraftv1.DeploymentLabel, newestPaper, bedrock)
	Must(f.t, f.Read(server))
	plan, err := gamepod.For(server, "none")
	Must(f.t, err)
	pod := plan.Pod
	Must(f.t, ctrl.SetControllerReference(server, pod, f.Scheme()))
	Eventually(f.t, func() error { return f.Create(f.t.Context(), pod) })

	installed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: fmt.Sprintf(`{"geyser": "2.9-b%d"}`, number)}}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.HostIP = "192.168.1.5"
	pod.Status.PodIP = fmt.Sprint("10.9.0.", number)
	pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "skerry-configure", State: installed}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "game", State: running}}
	Must(f.t, f.Status().Update(f.t.Context(), pod))
	f.report(server, func() {
		server.Status = minecraftv1.MinecraftServerStatus{Ready: true, MaxPlayers: 2, Run: gamepod.Running(pod).ID()}
	})
	return server
}

// report writes a status in place of its controller.
func (f *fixture) report(obj client.Object, edit func()) {
	f.t.Helper()
	f.Await(obj, func() error {
		edit()
		return f.Status().Update(f.t.Context(), obj)
	})
}

// awaitEndpoints takes the pods' names, each with "+" if it gets new players, or "-" if it only keeps those that it has.
func (f *fixture) awaitEndpoints(port int, want string) {
	f.t.Helper()
	slice := Named[discoveryv1.EndpointSlice](fmt.Sprintf("%s/bedrock-lobby-udp-%d", f.ns, port))
	f.Await(slice, func() error {
		var got []string
		for _, endpoint := range slice.Endpoints {
			conditions := endpoint.Conditions
			Must(f.t, Equal(*conditions.Serving && !*conditions.Terminating, true))
			got = append(got, map[bool]string{true: "+", false: "-"}[*conditions.Ready]+endpoint.TargetRef.Name)
		}
		return Equal(strings.Join(got, " "), want)
	})
}

func (f *fixture) awaitBedrock(obj status.Object, want bool, parts ...string) {
	f.t.Helper()
	f.Await(obj, func() error {
		return Condition(*obj.StatusConditions(), minecraftv1.ConditionBedrockReady, want, parts...)
	})
}

func TestBedrockPlayersKeepTheirServerAndNewOnesGoToAnOpenOne(t *testing.T) {
	f, r := startBedrock(t)
	fleet := f.putFleet(`{template: {spec: {` + newestPaper + `, bedrock: {pool: games}}}}`)
	first := f.putBedrockGame(1, `{}`)
	second := f.putBedrockGame(2, `{}`)
	f.awaitEndpoints(19132, "+game-1 +game-2")
	f.awaitBedrock(fleet, false, "NoAddress", "waits for the hub")
	service := Named[corev1.Service](f.ns + "/bedrock-lobby")
	Must(t, f.Read(service))
	Must(t, Equal(netv1.IsPublic(service) && service.Annotations[netv1.PoolAnnotation] == "games", true))

	serviceSays := func(ready status.Condition, ingress ...corev1.LoadBalancerIngress) {
		f.report(service, func() {
			service.Status.LoadBalancer.Ingress = ingress
			condition := ready.ToMeta(netv1.ServiceCondition, service.Generation)
			condition.LastTransitionTime = metav1.Now()
			service.Status.Conditions = []metav1.Condition{condition}
		})
	}
	serviceSays(status.False("NoPool", "there is no pool"))
	f.awaitBedrock(fleet, false, "there is no pool", "bedrock.serviceType")
	serviceSays(status.True("Forwarding", "it works"), corev1.LoadBalancerIngress{IP: "192.0.2.7"})
	f.awaitBedrock(fleet, true, "192.0.2.7:19132")
	f.Await(fleet, func() error { return Equal(fleet.Status.Bedrock.Geyser, "2.9-b2") })
	Eventually(t, func() error {
		return Equal(f.agent.Account.WritesDuring(func() {
			_, err := r.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(fleet)})
			Must(t, err)
		}), nil)
	})

	t.Log("a full server gets new players only if no other has room, and a retiring one never")
	f.report(first, func() { first.Status.PlayerCount = 2 })
	f.awaitEndpoints(19132, "-game-1 +game-2")
	const retire = `{"metadata": {"annotations": {"minecraft.skerry.dev/retire": "true"}}}`
	f.Merge(second, retire)
	f.awaitEndpoints(19132, "+game-1 -game-2")
	f.Merge(first, retire)
	f.awaitEndpoints(19132, "-game-1 -game-2")
	f.awaitBedrock(fleet, false, "NoOpenServer")

	t.Log("a lost pod loses its flows")
	f.report(second, func() {
		status.Set(second, minecraftv1.ConditionReady, status.False(minecraftv1.ReasonPodLost, "lost"))
	})
	f.awaitEndpoints(19132, "-game-1")

	t.Log("an old port, and then the Service, stay for as long as they have a game")
	f.Merge(fleet, `{"spec": {"template": {"spec": {"bedrock": {"port": 19200}}}}}`)
	f.putBedrockGame(3, `{port: 19200}`)
	f.awaitEndpoints(19200, "+game-3")
	f.awaitEndpoints(19132, "-game-1")
	f.Await(service, func() error { return Equal(len(service.Spec.Ports), 2) })
	f.Merge(fleet, `{"spec": {"template": {"spec": {"bedrock": null}}}}`)
	Must(t, f.Delete(t.Context(), f.pod("game-1"), client.GracePeriodSeconds(0)))
	f.Await(service, func() error { return Equal(len(service.Spec.Ports), 1) })
	f.AwaitGone(Named[discoveryv1.EndpointSlice](f.ns + "/bedrock-lobby-udp-19132"))
	Must(t, f.Delete(t.Context(), f.pod("game-3"), client.GracePeriodSeconds(0)))
	f.AwaitGone(service, Named[discoveryv1.EndpointSlice](f.ns+"/bedrock-lobby-udp-19200"))
	f.Await(fleet, func() error { return Equal(len(fleet.Status.Conditions), 0) })
	Must(t, f.Delete(t.Context(), f.pod("game-2"), client.GracePeriodSeconds(0)))
}

func TestBedrockWorksWithoutTheHubsAddresses(t *testing.T) {
	f, _ := startBedrock(t)
	fleet := f.putFleet(`{template: {spec: {` + newestPaper + `, bedrock: {serviceType: LoadBalancer, port: 80}}}}`)
	f.awaitBedrock(fleet, false, "NoAddress", "no load balancer")
	f.putFleet(`{template: {spec: {` + newestPaper + `, bedrock: {serviceType: NodePort, port: 80}}}}`)
	f.awaitBedrock(fleet, false, "range of valid ports")

	const onNodes = `{serviceType: NodePort, port: 30032}`
	f.putFleet(`{template: {spec: {` + newestPaper + `, bedrock: ` + onNodes + `}}}`)
	f.putBedrockGame(1, onNodes)
	f.awaitBedrock(fleet, true, "192.168.1.5:30032")
	service := Named[corev1.Service](f.ns + "/bedrock-lobby")
	Must(t, f.Read(service))
	Must(t, Equal(service.Spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyLocal))
	Must(t, Equal(service.Spec.Ports[0].NodePort, 30032))

	t.Log("a workload of another kind and the same name waits for the Service")
	namesake := f.putServer("lobby", `{`+newestPaper+`, bedrock: {}}`)
	f.awaitBedrock(namesake, false, "NameTaken")
	f.Remove(fleet)
	f.awaitBedrock(namesake, false, "waits for the hub")

	t.Log("a server that a move has left behind gives its address back")
	f.Merge(namesake, `{"spec": {"home": {"role": "LeftBehind", "epoch": 1}}}`)
	f.AwaitGone(service)
	Must(t, f.Delete(t.Context(), f.pod("game-1"), client.GracePeriodSeconds(0)))
}

func TestACloneAsksForNoBedrockAddress(t *testing.T) {
	t.Parallel()
	c := OneCluster(t)
	f := &fixture{Cluster: c, t: t, ns: c.TestNamespace()}
	model := f.putServer("survival", `{`+newestPaper+`, storage: {}, bedrock: {ip: 192.0.2.7}}`)
	Must(t, f.Read(model))
	clone, err := gamepod.CloneSpec(t.Context(), f, model)
	Must(t, err)
	Must(t, Equal(clone.Bedrock, nil))
	Must(t, Equal(model.Spec.Bedrock.IP, "192.0.2.7"))
}

func TestTheSchemaRefusesBedrockWhereItCannotWork(t *testing.T) {
	f, _ := startBedrock(t)
	const (
		paper = `type: paper, eula: true, `
		via   = `plugins: [{name: ViaVersion, modrinth: viaversion, version: "5"}], `
	)
	for spec, cause := range map[string]string{
		`version: "26.2", eula: true, bedrock: {}`:                                             "type: PAPER",
		`version: "26.2", type: FABRIC, eula: true, bedrock: {}`:                               "VELOCITY proxy",
		lobbyPod + `, bedrock: {}`:                                                             "set version",
		paper + via + `version: "1.20.4", bedrock: {}`:                                         "1.20.5 and later",
		paper + via + `version: "1.8", bedrock: {}`:                                            "1.20.5 and later",
		paper + `version: "1.21.4", bedrock: {}`:                                               "ViaVersion",
		newestPaper + `, configurationMode: PAPER_VELOCITY, bedrock: {}`:                       "move bedrock to the proxy",
		newestPaper + `, plugins: [{name: Geyser, modrinth: geyser, version: a}], bedrock: {}`: "take them out of plugins",
		newestPaper + `, bedrock: {geyser: {version: latest}}`:                                 "build's number",
		newestPaper + `, bedrock: {floodgate: {url: "https://example.com/a"}}`:                 "pin a url with sha256",
		newestPaper + `, bedrock: {geyser: {}}`:                                                "either version or url",
		newestPaper + `, bedrock: {serviceType: NodePort}`:                                     "free node port",
		newestPaper + `, bedrock: {serviceType: LoadBalancer, pool: a}`:                        "hub's pools",
		newestPaper + `, bedrock: {ip: 300.1.1.1}`:                                             "bedrock.ip",
	} {
		for kind, object := range map[string]string{"Server": "{%s}", "Deployment": "{template: {spec: {%s}}}"} {
			refusal := f.TryApplyYAML(minecraftObject, kind, "a", f.ns, fmt.Sprintf(object, spec))
			if err := Contains(fmt.Sprint(refusal), "is invalid", cause); err != nil {
				t.Errorf("%s: %v", spec, err)
			}
		}
	}
	for _, spec := range []string{
		paper + via + `version: "1.20.5", bedrock: {}`,
		paper + `version: "1.21.10", bedrock: {geyser: {version: 2.9.1-b999}}`,
		`type: VELOCITY, version: 3.4.0-SNAPSHOT, bedrock: {}`,
		`type: WATERFALL, version: "1.20", bedrock: {}`,
	} {
		set := put[minecraftv1.MinecraftStatefulSet](f, "a", `{template: {spec: {%s}}}`, spec)
		f.awaitBedrock(set, false, "NoAddress")
	}
}

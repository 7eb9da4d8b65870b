//go:build e2e

package integration

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/router"
	. "skerry.dev/skerry/test/labtest"
)

// nodeDrain does what "kubectl drain" does: it evicts the pods that the node had when it was cordoned, and waits for them to go.
type nodeDrain struct {
	*Cluster
	t    *testing.T
	pods []corev1.Pod
}

func startNodeDrain(t *testing.T, c *Cluster) *nodeDrain {
	t.Helper()
	c.Merge(Named[corev1.Node](c.Name), `{"spec": {"unschedulable": true}}`)
	var pods corev1.PodList
	Must(t, c.List(t.Context(), &pods, client.MatchingFields{"spec.nodeName": c.Name}))
	return &nodeDrain{Cluster: c, t: t, pods: pods.Items}
}

// awaitOnly evicts until just these are left: "game", or components of Skerry.
func (d *nodeDrain) awaitOnly(want ...string) {
	d.t.Helper()
	Eventually(d.t, func() error {
		var left []string
		for _, pod := range d.pods {
			now := Named[corev1.Pod](pod.Namespace + "/" + pod.Name)
			err := d.Read(now)
			if apierrors.IsNotFound(err) || now.UID != pod.UID {
				continue
			}
			_ = d.SubResource("eviction").Create(d.t.Context(), now, &policyv1.Eviction{}) // A refusal shows in what is left.
			left = append(left, pod.Labels["app.kubernetes.io/component"]+pod.Labels[minecraftv1.RoleLabel])
		}
		slices.Sort(left)
		return Equal(left, want)
	})
}

func (d *nodeDrain) uncordon() {
	d.Merge(Named[corev1.Node](d.Name), `{"spec": {"unschedulable": false}}`)
}

// joinThroughTheHub has a router in the test pass a player on as the hub's does, but to one edge and whatever that reports.
func joinThroughTheHub(t *testing.T, edge *Cluster, host string) *Player {
	t.Helper()
	var hubs fleetv1.CloudInstanceList
	Must(t, edge.List(t.Context(), &hubs))
	link := `{"status": {"tunnel": {"cluster": "hub", "connected": true, "subnets": ["127.0.0.0/8"]}}}`
	Must(t, edge.Status().Patch(t.Context(), &hubs.Items[0], mergePatch(link)))
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	hubRouter := &router.Router{}
	backend := router.Backend{
		Address:       gamepod.Address(edge.SkerryPod("router").Status.PodIP, edgereport.PlayerPort),
		Hostname:      host,
		ProxyProtocol: true,
	}
	hubRouter.SetTable(router.Table{host: {Name: host, Backends: []router.Backend{backend}}})
	go hubRouter.Serve(t.Context(), listener)
	return Join(t, listener.Addr().String(), host, "remote")
}

// awaitRefusal runs a command that has to give up, as a player stays.
func awaitRefusal(t *testing.T, c *Cluster, cause string, args ...string) {
	t.Helper()
	Eventually(t, func() error {
		_, stderr, err := c.TrySkerry(append(args, "--timeout", "12s")...)
		if err == nil {
			t.Fatalf("skerry %s did not wait:\n%s", args[0], stderr)
		}
		return Contains(stderr, cause, "--stop-now", "goes on from here")
	})
}

func TestSlowNoDrainLeaveOrUninstallDropsAPlayer(t *testing.T) {
	t.Parallel()
	lab := Start(t, "--no-example")
	hub := lab.Cluster(t, "hub")
	federateNamespace(hub, "games", everywhere)
	// The hub's copy has a name of its own, as its router would send some of its players to the edges.
	lobby := federate(hub, "MinecraftDeployment", "games/lobby", fmt.Sprintf(`{placement: %s, template: {spec: %s},
  overrides: [{clusterName: hub, clusterOverrides: [{path: /spec/hostnames, value: [central]}]}]}`,
		everywhere, fleetSpec("play", "skerry-lobby", "", 1, 5)))
	hub.AwaitFederated(lobby, true, on{"hub": "", "edge-1": "", "edge-2": ""})
	play := func(t *testing.T, c *Cluster) occupiedWorkload {
		if c.Name == "hub" {
			return occupy(t, c, deploymentKind, "games", "lobby", "central")
		}
		return occupy(t, c, deploymentKind, "games", "lobby", "play")
	}
	inParallel := func(name string, scenarios map[string]func(*testing.T, *Cluster)) {
		t.Run(name, func(t *testing.T) {
			for cluster, scenario := range scenarios {
				t.Run(cluster, func(t *testing.T) {
					t.Parallel()
					scenario(t, lab.Cluster(t, cluster))
				})
			}
		})
	}
	drainUntil := func(end func(*Cluster, occupiedWorkload, *minecraftv1.MinecraftServer)) func(*testing.T, *Cluster) {
		return func(t *testing.T, c *Cluster) {
			w := play(t, c)
			server := Named[minecraftv1.MinecraftServer]("games/" + w.pod.Name)
			drain := startNodeDrain(t, c)
			drain.awaitOnly("agent", "game", "router")
			c.Await(server, func() error { return Condition(server.Status.Conditions, "Cordoned", true, "1 player to leave") })
			drain.awaitOnly("agent", "game", "router")
			Must(t, w.player.Connected())
			end(c, w, server)
			drain.awaitOnly()
			drain.uncordon()
			c.Remove(server)
			c.AwaitGone(server)
			c.AwaitCounts(Named[minecraftv1.MinecraftDeployment]("games/lobby"), 1, 1, 0)
		}
	}
	inParallel("the drain of the only node", map[string]func(*testing.T, *Cluster){
		"hub": drainUntil(func(_ *Cluster, w occupiedWorkload, _ *minecraftv1.MinecraftServer) { w.player.Leave() }),
		"edge-1": drainUntil(func(c *Cluster, _ occupiedWorkload, server *minecraftv1.MinecraftServer) {
			c.Merge(server, `{"spec": {"drainTimeout": "1s"}}`)
		}),
		"edge-2": drainUntil(func(c *Cluster, _ occupiedWorkload, server *minecraftv1.MinecraftServer) {
			c.Merge(server, stopNowPatch)
		}),
	})

	inParallel("edges", map[string]func(*testing.T, *Cluster){
		"edge-1": func(t *testing.T, edge *Cluster) {
			local := play(t, edge)
			agent := edge.SkerryPod("agent")
			edge.Remove(Named[appsv1.Deployment]("skerry-system/skerry-agent"))
			edge.AwaitGone(agent)
			remote := joinThroughTheHub(t, edge, "play")
			hub := lab.Cluster(t, "hub")
			lease := Named[coordinationv1.Lease]("edge-1/" + registration.LeaseName)
			_, credential := credentialOf(t, edge)
			report := edgereport.Report{
				Workloads: []edgereport.Workload{{Hostnames: []string{"play"}, Namespace: "games", Free: 3}},
			}
			Must(t, registration.Annotate(t.Context(), credential, "edge-1",
				map[string]string{fleetv1.EdgeReportAnnotation: report.Encode()}))

			t.Log("leave waits for the player who needs the tunnel, and not for the other")
			awaitRefusal(t, edge, "1 player who came through the tunnel", "leave", "--keep-workloads")
			Must(t, remote.Connected())
			Must(t, hub.Read(lease))
			Must(t, Equal(strings.Contains(lease.Annotations[fleetv1.EdgeReportAnnotation], "play"), false))
			remote.Leave()
			edge.Skerry("leave", "--keep-workloads")
			Must(t, local.player.Connected())

			t.Log("uninstall waits for the router's player until the drainTimeout, and leaves nothing that only the agent could lift")
			awaitRefusal(t, edge, "1 player who came through this cluster's router", "uninstall")
			Must(t, local.player.Connected())
			edge.Merge(local.Object, `{"spec": {"template": {"spec": {"drainTimeout": "1s"}}}}`)
			edge.Skerry("uninstall")
			var budgets policyv1.PodDisruptionBudgetList
			Must(t, edge.List(t.Context(), &budgets))
			Must(t, Equal(len(budgets.Items), 0))
			Must(t, Equal(len(edge.Pods("games", nil)), 1))
			edge.Remove(local.Object)
			edge.AwaitGone(local.Object, local.pod)
		},
		"edge-2": func(t *testing.T, edge *Cluster) {
			w := play(t, edge)
			awaitRefusal(t, edge, "1 player to leave the workloads that are being removed", "leave", "--remove-workloads")
			w.awaitDraining(t, edge)
			w.player.Leave()
			edge.Skerry("leave", "--remove-workloads")
			Must(t, edge.Gone(w.pod))
			Must(t, edge.Gone(Named[corev1.Namespace]("skerry-system")))
		},
	})

	t.Run("the hub, called off and then forced", func(t *testing.T) {
		hub := lab.Cluster(t, "hub")
		w := play(t, hub)
		awaitRefusal(t, hub, "1 player who came through this cluster's router", "uninstall", "--keep-workloads", "--force")
		hub.Skerry("install")
		Join(t, hub.Router, "central", "steve")
		Must(t, w.player.Connected())
		Must(t, Equal(fmt.Sprint(hub.SkerryPod("agent").Spec.Containers[0].Args), "[agent]"))
		hub.Skerry("uninstall", "--remove-workloads", "--force", "--stop-now")
		Must(t, hub.Gone(w.pod))
		Must(t, hub.Gone(Named[corev1.Namespace]("skerry-system")))
	})
}

package bedrock

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// maxEndpoints is the most that an EndpointSlice holds.
const maxEndpoints = 1000

// Game is a server whose pod has Geyser.
type Game struct {
	Server *minecraftv1.MinecraftServer
	Pod    *corev1.Pod
}

// Serving is true while a game may have players. One that is silent may only be slow, so that alone does not count.
func (g Game) Serving() bool {
	ready := meta.FindStatusCondition(g.Server.Status.Conditions, minecraftv1.ConditionReady)
	isLost := ready != nil && ready.Reason == minecraftv1.ReasonPodLost
	return gamepod.Running(g.Pod) != nil && !isLost
}

func (g Game) open() bool {
	running := gamepod.Running(g.Pod)
	// The server's status may still be that of the run before.
	isCurrent := running != nil && running.ID() == g.Server.Status.Run
	return isCurrent && g.Pod.DeletionTimestamp == nil && g.Server.Open() && !g.Server.Claimed()
}

func (g Game) full() bool {
	limit := g.Server.Status.MaxPlayers
	return limit > 0 && g.Server.Status.PlayerCount >= limit
}

// Games are those of one workload.
type Games []Game

// ByPort groups the serving games by their public ports, which differ while a change of the port rolls out.
func (games Games) ByPort() map[int32]Games {
	byPort := map[int32]Games{}
	for _, game := range games {
		if game.Serving() {
			port := gamepod.BedrockPort(game.Pod)
			byPort[port] = append(byPort[port], game)
		}
	}
	return byPort
}

// Ports returns the ports that have games and the wanted one, in order. wanted may be nil.
func Ports(byPort map[int32]Games, wanted *minecraftv1.Bedrock) []int32 {
	ports := sets.KeySet(byPort)
	if wanted != nil {
		ports.Insert(wanted.PublicPort())
	}
	return sets.List(ports)
}

// Joinable returns the games that new players go to: the open ones with room. If all are full, they stay, to say so.
func (games Games) Joinable() Games {
	var open, withRoom Games
	for _, game := range games {
		if !game.open() {
			continue
		}
		open = append(open, game)
		if !game.full() {
			withRoom = append(withRoom, game)
		}
	}
	if len(withRoom) == 0 {
		return open
	}
	return withRoom
}

// Endpoints has an endpoint for each game that has an address of the family. None is terminating,
// as kube-proxy would then send it new players while no other is ready.
func (games Games) Endpoints(family corev1.IPFamily) []discoveryv1.Endpoint {
	joinable := map[string]bool{}
	for _, game := range games.Joinable() {
		joinable[game.Pod.Name] = true
	}
	var endpoints []discoveryv1.Endpoint
	for _, game := range games {
		pod := game.Pod
		i := slices.IndexFunc(pod.Status.PodIPs, func(ip corev1.PodIP) bool { return apinetv1.IP(ip.IP).Family() == family })
		if i < 0 {
			continue
		}
		endpoints = append(endpoints, discoveryv1.Endpoint{
			Addresses:  []string{pod.Status.PodIPs[i].IP},
			Conditions: discoveryv1.EndpointConditions{Ready: ptr.To(joinable[pod.Name]), Serving: ptr.To(true), Terminating: ptr.To(false)},
			NodeName:   ptr.To(pod.Spec.NodeName),
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		})
	}
	slices.SortFunc(endpoints, func(a, b discoveryv1.Endpoint) int { return cmp.Compare(a.TargetRef.Name, b.TargetRef.Name) })
	return endpoints[:min(len(endpoints), maxEndpoints)]
}

// Builds returns those of the newest pod that has named its own, or else last.
func (games Games) Builds(last minecraftv1.BedrockBuilds) minecraftv1.BedrockBuilds {
	oldestFirst := slices.SortedFunc(slices.Values(games), func(a, b Game) int {
		return cmp.Or(a.Pod.CreationTimestamp.Compare(b.Pod.CreationTimestamp.Time), cmp.Compare(a.Pod.Name, b.Pod.Name))
	})
	for _, game := range slices.Backward(oldestFirst) {
		if builds, found := gamepod.BedrockBuilds(game.Pod); found {
			return builds
		}
	}
	return last
}

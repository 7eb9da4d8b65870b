// Package gamepolicy decides the NetworkPolicies that close RCON, and the game port of a proxy's backends.
//
// A policy can only admit, so closing one port takes a rule that admits all others. That rule would undo a user's
// own policy. It therefore never selects a pod that such a policy does: there, only Skerry's agent and backups are admitted.
package gamepolicy

import (
	"fmt"
	"maps"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// Role is the value of minecraftv1.RoleLabel on the policies.
const Role = "ingress"

// Game is one game's pod.
type Game struct {
	Labels map[string]string
	Ports  gamepod.Ports
	// Listed is true for a backend that a proxy selects. Proxies are those of this cluster that do.
	Listed  bool
	Proxies []Workload
}

// Workload is the games' pods that have Name in Label.
type Workload struct{ Label, Name string }

// listing is the same for the backends that admit the same proxies. It is empty for one that admits all.
func (g Game) listing() string {
	if !g.Listed {
		return ""
	}
	return fmt.Sprint(byLabel(g.Proxies))
}

// IsOwn is true for a policy that Skerry made.
func IsOwn(policy metav1.Object) bool { return policy.GetLabels()[minecraftv1.RoleLabel] == Role }

// podGroup is the pods that share one policy.
type podGroup struct {
	ports gamepod.Ports
	// listing and proxies are those of its games.
	listing string
	proxies []Workload
	// limitedByUser is true if a user's policy selects the pods. Otherwise, avoid keeps the selector clear of all such policies.
	limitedByUser bool
	avoid         []metav1.LabelSelectorRequirement
	// The pods have one of the values in this label.
	label  string
	values sets.Set[string]
}

// key is the same for the pods of one group. The policy's name is a hash of it.
func (g *podGroup) key() string {
	return fmt.Sprint(g.ports, g.limitedByUser, g.avoid, g.label) + g.listing
}

// For returns the policies for the games of one namespace, given the policies that it has.
// Games with the same ports share one, and a fleet is selected as a whole, so a new server of it changes nothing.
func For(namespace string, games []Game, existing []networkingv1.NetworkPolicy) []networkingv1.NetworkPolicy {
	mixed := mixedSets(games)
	groups := groupGames(games, mixed, usersSelectors(existing))
	proxies := proxiesAmong(games, mixed)

	var policies []networkingv1.NetworkPolicy
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		group := groups[key]
		selector := gamesWith(group.label, group.values)
		selector.MatchExpressions = append(selector.MatchExpressions, group.avoid...)
		rules := skerryRules(group.ports)
		if !group.limitedByUser {
			rules = append(rules, defaultRules(group.ports, group.backendPeers(proxies))...)
		}
		policies = append(policies, networkingv1.NetworkPolicy{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace,
				Name:      "skerry-games-" + names.Hash(10, key),
				Labels:    map[string]string{minecraftv1.RoleLabel: Role},
			},
			Spec: networkingv1.NetworkPolicySpec{
				PodSelector: selector,
				PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
				Ingress:     rules,
			},
		})
	}
	return policies
}

// groupGames returns the groups by their keys. It leaves out the games that have no port to close.
func groupGames(games []Game, mixed sets.Set[string], users []selector) map[string]*podGroup {
	groups := map[string]*podGroup{}
	for _, game := range games {
		if game.Ports.RCON == 0 && !game.Ports.Backend {
			continue
		}
		group := podGroup{ports: game.Ports, listing: game.listing(), proxies: game.Proxies, label: selectingLabel(game, mixed)}
		group.avoid, group.limitedByUser = avoiding(users, game.Labels)
		key := group.key()
		if groups[key] == nil {
			group.values = sets.New[string]()
			groups[key] = &group
		}
		groups[key].values.Insert(game.Labels[group.label])
	}
	return groups
}

// selectingLabel returns the label that a policy finds the game by: its set's if all of that set are alike, or else its own.
func selectingLabel(game Game, mixed sets.Set[string]) string {
	set := game.Labels[minecraftv1.ServerSetLabel]
	if set == "" || mixed.Has(set) {
		return minecraftv1.ServerLabel
	}
	return minecraftv1.ServerSetLabel
}

// mixedSets returns the sets whose pods differ, as they do for a while after an edit.
func mixedSets(games []Game) sets.Set[string] {
	mixed := sets.New[string]()
	firstPorts := map[string]string{}
	for _, game := range games {
		set := game.Labels[minecraftv1.ServerSetLabel]
		ports := fmt.Sprint(game.Ports) + game.listing()
		if firstPorts[set] == "" {
			firstPorts[set] = ports
		}
		if firstPorts[set] != ports {
			mixed.Insert(set)
		}
	}
	return mixed
}

// proxiesAmong returns, for each label, the values that select proxies.
func proxiesAmong(games []Game, mixed sets.Set[string]) map[string]sets.Set[string] {
	proxies := map[string]sets.Set[string]{}
	for _, game := range games {
		if !game.Ports.Proxy {
			continue
		}
		label := selectingLabel(game, mixed)
		if proxies[label] == nil {
			proxies[label] = sets.New[string]()
		}
		proxies[label].Insert(game.Labels[label])
	}
	return proxies
}

// backendPeers returns who reaches the group's game port, if it is a backend's. A proxy with backends comes through the router.
func (g *podGroup) backendPeers(allProxies map[string]sets.Set[string]) []networkingv1.NetworkPolicyPeer {
	if g.listing != "" {
		return withProxies(skerryPods("router"), byLabel(g.proxies))
	}
	return withProxies(podsLabelled(minecraftv1.ProxyLabel, "true"), allProxies)
}

func withProxies(first networkingv1.NetworkPolicyPeer, proxies map[string]sets.Set[string]) []networkingv1.NetworkPolicyPeer {
	peers := []networkingv1.NetworkPolicyPeer{first}
	for _, label := range slices.Sorted(maps.Keys(proxies)) {
		selector := gamesWith(label, proxies[label])
		peers = append(peers, networkingv1.NetworkPolicyPeer{PodSelector: &selector})
	}
	return peers
}

func byLabel(workloads []Workload) map[string]sets.Set[string] {
	values := map[string]sets.Set[string]{}
	for _, workload := range workloads {
		values[workload.Label] = sets.New(workload.Name).Union(values[workload.Label])
	}
	return values
}

func gamesWith(label string, values sets.Set[string]) metav1.LabelSelector {
	return metav1.LabelSelector{
		MatchLabels:      map[string]string{minecraftv1.RoleLabel: gamepod.RoleGame},
		MatchExpressions: []metav1.LabelSelectorRequirement{labelIn(label, sets.List(values)...)},
	}
}

func labelIn(key string, values ...string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values}
}

func podsLabelled(key, value string) networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}}
}

package backends

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// ReservedName is the key of the fallback order, among the servers in velocity.toml.
const ReservedName = "try"

// List is a proxy's servers.
type List struct {
	Entries map[string]Entry
	// Fallback has the names to try in turn.
	Fallback []string
	// ForcedHosts has the names to try first, by canonical host name.
	ForcedHosts map[string][]string
	// PassedOver says for each thing that is selected and not listed why that is, and what to do.
	PassedOver []string
}

// Entry is where a name leads. It has at least one of the two.
type Entry struct {
	Local  *Local
	Shared *minecraftv1.SharedBackend
}

// Names returns the entries' names, in order.
func (l List) Names() []string { return slices.Sorted(maps.Keys(l.Entries)) }

// TriedFirst returns the names that the proxy tries in turn for a player who joins by a canonical host name.
func (l List) TriedFirst(host string) []string {
	return slices.Concat(l.ForcedHosts[host], l.Fallback)
}

// ModeBehind returns the mode of the servers that a proxy can forward to. It is empty for a mode that is no proxy's.
func ModeBehind(proxy minecraftv1.ConfigurationMode) minecraftv1.ConfigurationMode {
	switch proxy {
	case minecraftv1.ModeVelocity:
		return minecraftv1.ModePaperVelocity
	case minecraftv1.ModeBungeeCord:
		return minecraftv1.ModeSpigotBungeeCord
	}
	return ""
}

// Selects says whether a proxy lists a backend with this name, these labels and this mode.
func Selects(proxy *minecraftv1.MinecraftServerSpec, name string, labelSet map[string]string, mode minecraftv1.ConfigurationMode) bool {
	if whyNot(proxy.Mode(), name, mode) != "" {
		return false
	}
	return slices.ContainsFunc(proxy.Backends, func(group minecraftv1.BackendGroup) bool {
		selector, err := metav1.LabelSelectorAsSelector(&group.Selector)
		return err == nil && selector.Matches(labels.Set(labelSet))
	})
}

// whyNot is empty for a backend that a proxy can use.
func whyNot(proxy minecraftv1.ConfigurationMode, name string, mode minecraftv1.ConfigurationMode) string {
	needed := ModeBehind(proxy)
	switch {
	case needed == "":
		return "needs a proxy with the configurationMode VELOCITY or BUNGEECORD"
	case mode != needed:
		return fmt.Sprintf("needs the configurationMode %s", needed)
	case name == ReservedName && proxy == minecraftv1.ModeVelocity:
		return "has a name that Velocity keeps for itself: rename it"
	}
	return ""
}

// ListFor returns the servers of a proxy in the inventory's namespace.
func (i Inventory) ListFor(proxy *minecraftv1.MinecraftServerSpec) List {
	return i.ListBehind(proxy.Mode(), proxy.Backends)
}

// Reachable returns where a server may send players. After an edit of its mode, or the removal of its backends, its pod
// runs on for a while with names that the spec alone does not give.
func (i Inventory) Reachable(proxy *minecraftv1.MinecraftServer) map[string]Entry {
	entries := i.ListFor(&proxy.Spec).Entries
	isMissing := func(name string) bool { return entries[name] == Entry{} }
	if !slices.ContainsFunc(proxy.Status.Backends, isMissing) {
		return entries
	}
	groups := proxy.Spec.Backends
	if len(groups) == 0 {
		selectsAll := minecraftv1.BackendGroup{}
		groups = []minecraftv1.BackendGroup{selectsAll}
	}
	for _, mode := range []minecraftv1.ConfigurationMode{minecraftv1.ModeVelocity, minecraftv1.ModeBungeeCord} {
		for name, entry := range i.ListBehind(mode, groups).Entries {
			if isMissing(name) && slices.Contains(proxy.Status.Backends, name) {
				entries[name] = entry
			}
		}
	}
	return entries
}

// ListBehind is ListFor for a proxy that runs in a mode, whatever its spec has by now.
func (i Inventory) ListBehind(mode minecraftv1.ConfigurationMode, groups []minecraftv1.BackendGroup) List {
	b := listBuilder{
		Inventory:  i,
		mode:       mode,
		holders:    i.Holders(),
		list:       List{Entries: map[string]Entry{}, ForcedHosts: map[string][]string{}},
		passedOver: sets.New[string](),
	}
	for index, group := range groups {
		selector, err := metav1.LabelSelectorAsSelector(&group.Selector)
		if err != nil {
			b.passedOver.Insert(fmt.Sprintf("the selector of backends[%d] is invalid: %v", index, err))
			continue
		}
		names := sets.List(b.addLocals(selector).Union(b.addShared(selector)))
		if len(names) == 0 {
			continue
		}
		if group.Fallback {
			b.list.Fallback = appendNew(b.list.Fallback, names)
		}
		for _, host := range group.ForcedHosts {
			b.list.ForcedHosts[host.Canonical()] = appendNew(b.list.ForcedHosts[host.Canonical()], names)
		}
	}
	b.list.PassedOver = sets.List(b.passedOver)
	return b.list
}

type listBuilder struct {
	Inventory
	mode       minecraftv1.ConfigurationMode
	holders    map[string]Local
	list       List
	passedOver sets.Set[string]
}

// addLocals returns the names that it has listed.
func (b *listBuilder) addLocals(selector labels.Selector) sets.Set[string] {
	names := sets.New[string]()
	for _, local := range b.Locals {
		isProxy := ModeBehind(local.Mode) != ""
		if isProxy || !selector.Matches(labels.Set(local.Workload.GetLabels())) {
			continue
		}
		if reason := b.whyNotLocal(local); reason != "" {
			b.passedOver.Insert(fmt.Sprintf("the %s %s %s", hostnames.KindOf(local.Workload), local.Workload.GetName(), reason))
			continue
		}
		entry := b.list.Entries[local.Name]
		entry.Local = &local
		b.list.Entries[local.Name] = entry
		names.Insert(local.Name)
	}
	return names
}

func (b *listBuilder) whyNotLocal(local Local) string {
	if reason := whyNot(b.mode, local.Name, local.Mode); reason != "" {
		return reason
	}
	holder := b.holders[local.Name].Workload
	if holder != local.Workload {
		return fmt.Sprintf("shares the name %s with the %s %s: rename one of them", local.Name, hostnames.KindOf(holder), holder.GetName())
	}
	return ""
}

// addShared returns the names that it has listed.
func (b *listBuilder) addShared(selector labels.Selector) sets.Set[string] {
	names := sets.New[string]()
	for _, shared := range b.Shared {
		if !slices.Contains(shared.Spec.ProxyClusters, b.Cluster) || !selector.Matches(labels.Set(shared.Spec.Labels)) {
			continue
		}
		if reason := whyNot(b.mode, shared.Name, shared.Spec.ConfigurationMode); reason != "" {
			b.passedOver.Insert(fmt.Sprintf("the federated backend %s %s", shared.Name, reason))
			continue
		}
		entry := b.list.Entries[shared.Name]
		entry.Shared = shared
		b.list.Entries[shared.Name] = entry
		names.Insert(shared.Name)
	}
	return names
}

func appendNew(list, names []string) []string {
	listed := sets.New(list...)
	return append(list, slices.DeleteFunc(slices.Clone(names), listed.Has)...)
}

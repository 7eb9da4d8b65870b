package networkhub

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// maxShared is how many backends one namespace can share. As many fit into one work.
const maxShared = 500

// share is one name that leads from one cluster to another.
type share struct {
	name string
	spec minecraftv1.SharedBackendSpec
	// proxies select it, and backends are the copies that it leads to. Both leave out what is only kept for a drain.
	proxies, backends []*gameCopy
	// unlike are the copies that a proxy on another cluster selects, and that the name cannot lead to.
	unlike []selection
	// omitted are the names after this one, for which there is no room.
	omitted []string
}

// selection is one copy of a backend, with the proxies that select it.
type selection struct {
	backend *gameCopy
	proxies []*gameCopy
}

func (s selection) spansClusters() bool {
	return slices.ContainsFunc(s.proxies, func(proxy *gameCopy) bool { return proxy.cluster != s.backend.cluster })
}

// plan returns what a namespace shares, by name. stored is what it has shared so far.
func plan(copies []*gameCopy, stored map[string]*minecraftv1.SharedBackend) []*share {
	selections := selectionsOf(copies)
	var shares []*share
	for _, name := range sets.List(sets.KeySet(selections).Union(sets.KeySet(stored))) {
		shared := shareOf(name, selections[name])
		if earlier := stored[name]; earlier != nil {
			shared.keepUnsettled(earlier.Spec, copies)
		}
		if shared.spansClusters() {
			shares = append(shares, shared)
		}
	}
	return limit(shares, stored)
}

func selectionsOf(copies []*gameCopy) map[string][]selection {
	proxies := slices.DeleteFunc(slices.Clone(copies), func(c *gameCopy) bool { return len(c.spec.Backends) == 0 })
	selections := map[string][]selection{}
	for _, backend := range copies {
		for _, name := range backend.names {
			selecting := slices.DeleteFunc(slices.Clone(proxies), func(proxy *gameCopy) bool { return !proxy.selects(name, backend) })
			if len(selecting) > 0 {
				selections[name] = append(selections[name], selection{backend: backend, proxies: selecting})
			}
		}
	}
	return selections
}

// shareOf has no clusters unless a proxy selects the name on another cluster than its own.
// A name has one set of labels, so it leads only to the copies that all of its proxies select.
func shareOf(name string, selections []selection) *share {
	shared := &share{name: name}
	first := slices.IndexFunc(selections, func(s selection) bool { return s.spansClusters() && !s.backend.deleting })
	if first < 0 {
		first = slices.IndexFunc(selections, selection.spansClusters)
	}
	if first < 0 {
		return shared
	}
	model := selections[first]
	shared.proxies = model.proxies
	for _, s := range selections {
		if sets.New(s.proxies...).HasAll(model.proxies...) {
			shared.backends = append(shared.backends, s.backend)
			s.proxies = slices.DeleteFunc(slices.Clone(s.proxies), sets.New(model.proxies...).Has)
		}
		if s.spansClusters() {
			shared.unlike = append(shared.unlike, s)
		}
	}
	shared.spec = minecraftv1.SharedBackendSpec{
		Labels:            model.backend.labels,
		ConfigurationMode: model.backend.spec.ConfigurationMode,
		Clusters:          withClustersOf(nil, shared.backends),
		ProxyClusters:     withClustersOf(nil, shared.proxies),
	}
	return shared
}

// keepUnsettled keeps the earlier ends that may still be in use: a proxy that drains, or has yet to be edited, sends players there.
// It adds no cluster that was not there.
func (s *share) keepUnsettled(earlier minecraftv1.SharedBackendSpec, copies []*gameCopy) {
	var proxies, backends []*gameCopy
	for _, c := range copies {
		if c.mayBeProxy() && slices.Contains(earlier.ProxyClusters, c.cluster) {
			proxies = append(proxies, c)
		}
		if c.mayRun(s.name) && slices.Contains(earlier.Clusters, c.cluster) {
			backends = append(backends, c)
		}
	}
	isSettled := func(c *gameCopy) bool { return !c.unsettled }
	unsettledProxies := slices.DeleteFunc(slices.Clone(proxies), isSettled)
	unsettledBackends := slices.DeleteFunc(slices.Clone(backends), isSettled)
	switch {
	case s.spansClusters():
		s.spec.ProxyClusters = withClustersOf(s.spec.ProxyClusters, unsettledProxies)
		s.spec.Clusters = withClustersOf(s.spec.Clusters, unsettledBackends)
	case len(unsettledProxies)+len(unsettledBackends) > 0:
		s.spec.Labels = earlier.Labels
		s.spec.ConfigurationMode = earlier.ConfigurationMode
		s.spec.ProxyClusters = withClustersOf(nil, proxies)
		s.spec.Clusters = withClustersOf(nil, backends)
	}
}

func (s *share) spansClusters() bool {
	hasBothEnds := len(s.spec.Clusters) > 0 && len(s.spec.ProxyClusters) > 0
	return hasBothEnds && sets.New(s.spec.Clusters...).Insert(s.spec.ProxyClusters...).Len() > 1
}

func (s *share) hasEndOn(cluster string) bool {
	return slices.Contains(s.spec.Clusters, cluster) || slices.Contains(s.spec.ProxyClusters, cluster)
}

func withClustersOf(clusters []string, copies []*gameCopy) []string {
	all := sets.New(clusters...)
	for _, c := range copies {
		all.Insert(c.cluster)
	}
	return sets.List(all)
}

// limit passes over new names first, so that none that is in use is lost. The last one that has a proxy tells of the others.
func limit(shares []*share, stored map[string]*minecraftv1.SharedBackend) []*share {
	var omitted []string
	for i := len(shares) - 1; i >= 0 && len(shares) > maxShared; i-- {
		if stored[shares[i].name] == nil {
			omitted = slices.Insert(omitted, 0, shares[i].name)
			shares = slices.Delete(shares, i, i+1)
		}
	}
	for _, shared := range slices.Backward(shares) {
		if len(shared.proxies) > 0 {
			shared.omitted = omitted
			break
		}
	}
	return shares
}

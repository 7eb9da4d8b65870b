package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cloudnativelabs/kube-router/v2/pkg/utils"
	corev1 "k8s.io/api/core/v1"
)

// familySets are the ipsets of one address family.
//
// Kube-router 2.1.0's own handlers fail on a dual-stack node. That for IPv6 gives its sets a prefix which the
// rules leave out, and each writes back its old copy of the other's sets.
type familySets struct {
	*utils.IPSet
	family string
}

func newIPSetHandlers(dualStack bool) (map[corev1.IPFamily]utils.IPSetHandler, error) {
	families := map[corev1.IPFamily]string{corev1.IPv4Protocol: utils.FamillyInet}
	if dualStack {
		families[corev1.IPv6Protocol] = utils.FamillyInet6
	}
	handlers := map[corev1.IPFamily]utils.IPSetHandler{}
	for family, name := range families {
		const prefixNames = false
		sets, err := utils.NewIPSet(prefixNames)
		if err != nil {
			return nil, fmt.Errorf("finding ipset: %w", err)
		}
		handlers[family] = familySets{IPSet: sets, family: name}
	}
	return handlers, nil
}

// RefreshSet replaces a set's entries. A new set gets the family.
func (f familySets) RefreshSet(name string, entries [][]string, setType string) {
	if f.Get(name) == nil {
		options := []string{setType, utils.OptionTimeout, "0", utils.OptionFamilly, f.family}
		f.Sets()[name] = &utils.Set{Parent: f.IPSet, Name: name, Options: options}
	}
	f.IPSet.RefreshSet(name, entries, setType)
}

// Save reads the family's sets from the kernel.
func (f familySets) Save() error {
	if err := f.IPSet.Save(); err != nil {
		return err
	}
	maps.DeleteFunc(f.Sets(), func(_ string, set *utils.Set) bool { return !slices.Contains(set.Options, f.family) })
	return nil
}

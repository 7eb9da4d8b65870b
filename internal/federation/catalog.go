// Package federation compiles Federated<Kind> objects to ManifestWorks, and gathers what comes back.
package federation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/apply"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch;create;patch

const (
	// Owner marks the CRDs of federated kinds.
	Owner = "skerry-federation"
	// targetAnnotation on such a CRD keeps its target known after the type is disabled or its own CRD is gone.
	targetAnnotation = "fleet.skerry.dev/target"
)

// Catalog keeps the CRDs of the federated kinds. It never deletes one, as that would delete users' objects.
type Catalog struct {
	Client    client.Client
	Dynamic   dynamic.Interface
	Discovery discovery.DiscoveryInterface

	memory apply.Memory
}

// Enable serves a federated kind for each wanted type. It reports on those, and on every type
// that was enabled before.
func (c *Catalog) Enable(ctx context.Context, wanted []string) ([]fleetv1.FederatedTypeStatus, error) {
	resources, err := c.Discovery.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("discovering the hub's kinds: %w", err)
	}
	served, err := ServedTargets(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	var types []fleetv1.FederatedTypeStatus
	for _, name := range wanted {
		t, err := c.enableOne(ctx, name, targetsIn(resources), served, types)
		if err != nil {
			return nil, err
		}
		types = append(types, t)
	}
	for _, target := range served {
		if !slices.ContainsFunc(types, func(t fleetv1.FederatedTypeStatus) bool { return t.Target != nil && t.Target.Kind == target.Kind }) &&
			!slices.Contains(wanted, fullName(target)) {
			types = append(types, fleetv1.FederatedTypeStatus{Name: fullName(target), Target: &target,
				Message: "the type is not in the ConnectionHub's spec.federationSpec.federatedTypes; its objects and their copies are kept"})
		}
	}
	return types, nil
}

func (c *Catalog) enableOne(ctx context.Context, name string, known, served []fleetv1.TargetType, earlier []fleetv1.FederatedTypeStatus) (fleetv1.FederatedTypeStatus, error) {
	t := fleetv1.FederatedTypeStatus{Name: name}
	matches := match(name, known)
	switch {
	case len(matches) == 0:
		t.Message = "the hub serves no such kind: install its CRD on the hub, or correct the name (plural.group)"
		if before := match(name, served); len(before) == 1 {
			t.Target = &before[0]
		}
		return t, nil
	case len(matches) > 1:
		t.Message = fmt.Sprintf("the name is ambiguous: write %s or %s", fullName(matches[0]), fullName(matches[1]))
		return t, nil
	}
	target := matches[0]
	for _, other := range earlier {
		if other.Target != nil {
			served = append(slices.Clip(served), *other.Target)
		}
	}
	for _, other := range served {
		if (other.Kind == target.Kind || other.PluralName == target.PluralName) && fullName(other) != fullName(target) {
			t.Message = fmt.Sprintf("%s already stands for %s, and one name cannot serve two types", Kind(other), fullName(other))
			return t, nil
		}
	}
	crd, err := definition(target)
	if err != nil {
		return t, err
	}
	applier := apply.Applier{Client: c.Dynamic, Mapper: c.Client.RESTMapper(), Inventory: &apply.Unrecorded{}, Owner: Owner, FieldManager: Owner, Memory: &c.memory}
	results, err := applier.Apply(ctx, []apply.Manifest{{Object: crd, Strategy: apply.UnlessForeign}})
	if err != nil {
		return t, err
	}
	// A refusal is this type's own fault. Any other failure must not disable a type that works.
	err = apply.Errors(results)
	if refused := apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err); err != nil && !refused && !errors.Is(err, apply.ErrTerminating) {
		return t, err
	}
	if err != nil && (results[0].Live == nil || errors.Is(err, apply.ErrTerminating)) {
		t.Message = err.Error()
	} else if health := apply.Health(results[0].Live); !health.OK {
		t.Message = "waiting for the CRD " + crd.GetName() + ": " + health.Message
	} else {
		t.Enabled = true
	}
	if t.Enabled || slices.ContainsFunc(served, func(s fleetv1.TargetType) bool { return s.Kind == target.Kind }) {
		t.Target = &target
	}
	return t, nil
}

// ServedTargets returns the types that Skerry has made a federated kind for.
func ServedTargets(ctx context.Context, c client.Reader) ([]fleetv1.TargetType, error) {
	crds := &metav1.PartialObjectMetadataList{}
	crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	if err := c.List(ctx, crds); err != nil {
		return nil, err
	}
	var targets []fleetv1.TargetType
	for _, crd := range crds.Items {
		var target fleetv1.TargetType
		if json.Unmarshal([]byte(crd.Annotations[targetAnnotation]), &target) == nil {
			targets = append(targets, target)
		}
	}
	slices.SortFunc(targets, byName)
	return targets, nil
}

func targetsIn(lists []*metav1.APIResourceList) []fleetv1.TargetType {
	var targets []fleetv1.TargetType
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			continue
		}
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "watch") && slices.Contains(resource.Verbs, "patch") {
				targets = append(targets, fleetv1.TargetType{
					Group: version.Group, Version: version.Version, Kind: resource.Kind, PluralName: resource.Name, Namespaced: resource.Namespaced,
				})
			}
		}
	}
	slices.SortFunc(targets, byName)
	return targets
}

// match finds the types that a name can mean: a plural or a kind, in any letter case, with or without its group.
func match(name string, targets []fleetv1.TargetType) (matches []fleetv1.TargetType) {
	wanted := schema.ParseGroupResource(strings.ToLower(name))
	for _, target := range targets {
		switch {
		case wanted.Resource != target.PluralName && wanted.Resource != strings.ToLower(target.Kind):
		case wanted.Group == target.Group:
			return []fleetv1.TargetType{target}
		case wanted.Group == "":
			matches = append(matches, target)
		}
	}
	return matches
}

func fullName(t fleetv1.TargetType) string {
	return schema.GroupResource{Group: t.Group, Resource: t.PluralName}.String()
}

func byName(a, b fleetv1.TargetType) int { return strings.Compare(fullName(a), fullName(b)) }

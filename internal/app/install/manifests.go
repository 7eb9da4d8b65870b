package install

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/fleet/crdguard"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/fleet/work"
	"skerry.dev/skerry/internal/kube/apply"
	"skerry.dev/skerry/internal/kube/keys"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/specpolicy"
	"skerry.dev/skerry/internal/tunnel/broker"
)

// edgeDefinitions are the CRDs that an edge needs. A hub gets all.
var edgeDefinitions = []string{
	"crds/minecraft.*",
	"crds/packs.*",
	"crds/net.*",
	"crds/*_connectionhubs.yaml",
	"crds/*_cloudinstances.yaml",
	"crds/*_submarineroperators.yaml",
	"crds/ocm/*_appliedmanifestworks.*",
}

// systemManifests returns everything that runs Skerry in a cluster, followed by extra.
func systemManifests(isHub bool, settings Settings, extra ...client.Object) ([]apply.Manifest, error) {
	settings = settings.withDefaults()
	components := []component{agentComponent, routerComponent}
	definitionFiles := edgeDefinitions
	if isHub {
		components = append(components, hubComponent)
		definitionFiles = []string{"crds/*.yaml", "crds/*/*"}
	}
	definitions, err := manifests.Load(definitionFiles...)
	if err != nil {
		return nil, fmt.Errorf("loading the CRDs: %w", err)
	}

	objects := []client.Object{systemNamespace(), priorityClass()}
	objects = append(objects, admissionPolicies(isHub)...)
	objects = append(objects, definitions...)
	objects = append(objects,
		command.TenantRole(),
		&corev1.ServiceAccount{ObjectMeta: inSystem(work.ApplierAccount)},
		manifests.Binding("ClusterRole", "cluster-admin", fleetv1.SystemNamespace, work.ApplierAccount),
	)
	for _, c := range components {
		account, err := manifests.Account(fleetv1.SystemNamespace, c.name())
		if err != nil {
			return nil, fmt.Errorf("loading the roles of %s: %w", c.name(), err)
		}
		objects = append(objects, account...)
		objects = append(objects, c.deployment(settings.Image, isHub))
	}
	objects = append(objects, routerService(settings), internalRouterService())
	objects = append(objects, extra...)

	all, err := manifests.Manifests(objects)
	if err != nil {
		return nil, fmt.Errorf("converting the manifests: %w", err)
	}
	for i, m := range all {
		if m.Object.GetKind() == "Secret" {
			// The agent keeps the credential current from here on.
			all[i].Strategy = apply.CreateOnly
		}
	}
	return all, nil
}

func systemNamespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name:   fleetv1.SystemNamespace,
		Labels: map[string]string{skerrymeta.PodSecurityEnforceLabel: "restricted"},
	}}
}

func admissionPolicies(isHub bool) []client.Object {
	policies := slices.Concat(gamePodPolicy(), crdguard.Policy(isHub, owner), keys.Policy(), command.Policy(), specpolicy.Policies())
	if !isHub {
		return policies
	}
	return slices.Concat(policies, registration.Policies(), registration.Safeguards(), broker.Policies(), federation.Policies())
}

func inSystem(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: fleetv1.SystemNamespace, Name: name}
}

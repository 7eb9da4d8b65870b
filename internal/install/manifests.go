package install

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/deploy"
	"skerry.dev/skerry/internal/apply"
	"skerry.dev/skerry/internal/registration"
	"skerry.dev/skerry/internal/version"
	"skerry.dev/skerry/internal/work"
)

// Settings are the choices that hub and edge have in common. One left empty keeps its present value.
type Settings struct {
	Image string
	// RouterService is the type of the Service that players reach the router by.
	RouterService corev1.ServiceType
}

func (s Settings) withDefaults() Settings {
	return Settings{
		Image:         cmp.Or(s.Image, version.Image()),
		RouterService: cmp.Or(s.RouterService, corev1.ServiceTypeLoadBalancer),
	}
}

// edgeDefinitions are the CRDs that an edge needs. A hub gets all.
var edgeDefinitions = []string{
	"crds/minecraft.*", "crds/packs.*", "crds/*_connectionhubs.yaml", "crds/*_cloudinstances.yaml", "crds/ocm/*_appliedmanifestworks.*",
}

// manifests returns everything that runs Skerry in a cluster, followed by extra.
func manifests(isHub bool, settings Settings, extra ...client.Object) ([]apply.Manifest, error) {
	settings = settings.withDefaults()
	components, definitions := []component{agent, router}, edgeDefinitions
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	objects := []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fleetv1.SystemNamespace, Labels: restricted}}}
	if isHub {
		components, definitions = append(components, hub), []string{"crds/*.yaml", "crds/ocm/*"}
		objects = append(objects, registration.Policies()...)
	}
	generated, err := load(append(slices.Clone(definitions), "rbac/*"))
	if err != nil {
		return nil, err
	}
	for _, obj := range generated {
		kind := obj.GetObjectKind().GroupVersionKind().Kind
		if kind == "CustomResourceDefinition" {
			objects = append(objects, obj)
		} else if slices.ContainsFunc(components, func(c component) bool { return c.name() == obj.GetName() }) {
			objects = append(objects, obj, binding(kind, obj.GetName(), obj.GetName()))
		}
	}
	objects = append(objects, &corev1.ServiceAccount{ObjectMeta: inSystem(work.ApplierAccount)}, binding("ClusterRole", "cluster-admin", work.ApplierAccount))
	for _, c := range components {
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: inSystem(c.name())}, c.deployment(settings.Image))
	}
	return toManifests(slices.Concat(objects, []client.Object{routerService(settings.RouterService)}, extra))
}

func load(patterns []string) (objects []client.Object, err error) {
	for _, pattern := range patterns {
		paths, err := fs.Glob(deploy.Files, pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			content, err := deploy.Files.ReadFile(path)
			if err != nil {
				return nil, err
			}
			decoded, err := apply.Decode(bytes.NewReader(content))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			for _, obj := range decoded {
				objects = append(objects, obj)
			}
		}
	}
	return objects, nil
}

func toManifests(objects []client.Object) ([]apply.Manifest, error) {
	all := make([]apply.Manifest, len(objects))
	for i, obj := range objects {
		converted, err := apply.ToUnstructured(obj)
		if err != nil {
			return nil, err
		}
		delete(converted.Object, "status")
		all[i].Object = converted
		switch kind := converted.GetKind(); {
		case kind == "Secret":
			// The agent keeps the credential current from here on.
			all[i].Strategy = apply.CreateOnly
		case kind == "Namespace", kind == "CustomResourceDefinition" && !strings.HasSuffix(obj.GetName(), ".skerry.dev"):
			all[i].Strategy = apply.UnlessForeign
		}
	}
	return all, nil
}

func inSystem(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: fleetv1.SystemNamespace, Name: name}
}

// binding gives a Role or a ClusterRole to one of Skerry's accounts.
func binding(kind, role, account string) client.Object {
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: role}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: fleetv1.SystemNamespace, Name: account}}
	if kind == "Role" {
		return &rbacv1.RoleBinding{ObjectMeta: inSystem(account), RoleRef: ref, Subjects: subjects}
	}
	return &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: account}, RoleRef: ref, Subjects: subjects}
}

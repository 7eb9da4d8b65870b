package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	packsv1 "skerry.dev/skerry/api/packs/v1alpha1"
	schedulingv1 "skerry.dev/skerry/api/scheduling/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	configv1 "skerry.dev/skerry/api/submarineraddon/v1alpha1"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/fleet/tunnelnames"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/tunnel/broker"
)

const workKind = "ManifestWork"

// Backup reads a hub. The workloads that were made on the hub itself, and their worlds, are not part of it.
func (c *Cluster) Backup(ctx context.Context) (*HubBackup, error) {
	hub, err := c.requireHub(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := c.completeSettings(ctx, Settings{}, hub)
	if err != nil {
		return nil, err
	}
	targets, err := federation.ServedTargets(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("listing the federated kinds: %w", err)
	}
	backup := &HubBackup{Format: BackupFormat, Time: time.Now().UTC(), RouterService: settings.RouterService}

	contents := &collector{Cluster: c}
	contents.takeFleet(ctx)
	backup.Edges = contents.takeMembers(ctx)
	contents.takeAddresses(ctx, hub.Spec.InstanceName)
	contents.takeTunnel(ctx)
	contents.takeDeliveries(ctx)
	contents.takeFederated(ctx)
	contents.takeNetworks(ctx)
	contents.takeLimits(ctx)
	if contents.err != nil {
		return nil, contents.err
	}

	prerequisites := &collector{Cluster: c}
	prerequisites.takeDefinitions(ctx, targets)
	prerequisites.takeNamespacesOf(ctx, contents.objects)
	if prerequisites.err != nil {
		return nil, prerequisites.err
	}
	backup.Objects = inCreationOrder(prerequisites.objects, contents.objects)
	return backup, nil
}

// inCreationOrder puts the CRDs and namespaces before the objects that need them, as a restore creates them in turn.
// It leaves out the contents of a namespace that was not taken: that one is being deleted, and they go with it.
func inCreationOrder(prerequisites, contents []*unstructured.Unstructured) []*unstructured.Unstructured {
	keptNamespaces := sets.New("", fleetv1.SystemNamespace)
	for _, obj := range prerequisites {
		keptNamespaces.Insert(obj.GetName())
	}
	objects := slices.Clone(prerequisites)
	for _, obj := range contents {
		if keptNamespaces.Has(obj.GetNamespace()) {
			objects = append(objects, obj)
		}
	}
	return objects
}

func (b *collector) takeNamespacesOf(ctx context.Context, objects []*unstructured.Unstructured) {
	namespaces := sets.New[string]()
	for _, obj := range objects {
		namespaces.Insert(obj.GetNamespace())
	}
	namespaces.Delete(fleetv1.SystemNamespace)
	b.take(ctx, corev1.SchemeGroupVersion.WithKind("Namespace"), isNamed(namespaces.UnsortedList()...))
}

// takeFleet takes the hub itself, its records and its edges.
func (b *collector) takeFleet(ctx context.Context) {
	b.take(ctx, fleetv1.GroupVersion.WithKind("ConnectionHub"), nil)
	b.take(ctx, fleetv1.GroupVersion.WithKind("FederationHost"), nil)
	b.takeIfDefined(ctx, fleetv1.GroupVersion.WithKind("WorldHome"), nil)
	b.takeIfDefined(ctx, minecraftv1.GroupVersion.WithKind("HostnameRecord"), nil)
	b.takeIfDefined(ctx, minecraftv1.GroupVersion.WithKind("HostnameReservation"), isOriginal)
	// The filter strips the invitation. Only the status says that it was used, and a backup drops that,
	// so it would be open again. A restore makes new invitations.
	b.take(ctx, fleetv1.GroupVersion.WithKind("PhysicalInstance"), func(instance *unstructured.Unstructured) bool {
		unstructured.RemoveNestedField(instance.Object, "spec", "invitation")
		return true
	})
}

// takeMembers takes every FederationMember, the Secrets with their credentials, and those with approved revisions.
// It returns the names of the edges among the members. The hub would make those members again by itself,
// but replicas would be split anew while the edges are away.
func (b *collector) takeMembers(ctx context.Context) (edges []string) {
	credentials := sets.New[string]()
	b.take(ctx, fleetv1.GroupVersion.WithKind("FederationMember"), func(member *unstructured.Unstructured) bool {
		if owner := metav1.GetControllerOf(member); owner != nil && owner.Kind == "PhysicalInstance" {
			edges = append(edges, member.GetName())
		}
		name, _, _ := unstructured.NestedString(member.Object, "spec", "credentialsSecretRef", "name")
		credentials.Insert(name)
		return true
	})
	isNeeded := func(secret *unstructured.Unstructured) bool {
		return credentials.Has(secret.GetName()) || secret.Object["type"] == string(federation.ApprovedType)
	}
	b.take(ctx, corev1.SchemeGroupVersion.WithKind("Secret"), isNeeded, client.InNamespace(fleetv1.SystemNamespace))
	return edges
}

// takeAddresses takes the pools, and the PublicIPs and Networks that hold an address or a VNI. A backup drops their
// status, so the filter copies what each holds into its spec, for the new hub to allocate the same.
// One that holds nothing yet is left out, so that it cannot get another's value first: its edge makes it again.
// Those in the hub's own namespace are left out, as they are for the hub's workloads, which a backup does not hold.
func (b *collector) takeAddresses(ctx context.Context, hubName string) {
	pinAllocated := func(statusField, specField string) filter {
		return func(request *unstructured.Unstructured) bool {
			held, holds, _ := unstructured.NestedFieldNoCopy(request.Object, "status", statusField)
			if !holds || request.GetNamespace() == hubName {
				return false
			}
			err := unstructured.SetNestedField(request.Object, held, "spec", specField)
			return err == nil
		}
	}
	b.take(ctx, apinetv1.GroupVersion.WithKind("AddressPool"), nil)
	b.take(ctx, apinetv1.GroupVersion.WithKind("PublicIP"), pinAllocated("ip", "preferredIP"))
	b.take(ctx, apinetv1.GroupVersion.WithKind("Network"), pinAllocated("vni", "vni"))
}

func (b *collector) takeTunnel(ctx context.Context) {
	for _, namespace := range broker.Namespaces(fleetv1.ClusterSetName) {
		in := client.InNamespace(namespace)
		b.take(ctx, corev1.SchemeGroupVersion.WithKind("Secret"), isNamed(tunnelnames.KeySecret), in)
		b.take(ctx, corev1.SchemeGroupVersion.WithKind("ConfigMap"), isNamed(broker.TableName), in)
		b.take(ctx, subv1.GroupVersion.WithKind("Cluster"), nil, in)
	}
	b.take(ctx, configv1.GroupVersion.WithKind("SubmarinerConfig"), nil)
	b.takeNodePlacement(ctx)
}

// takeNodePlacement takes what chooses the tunnel's nodes. Without it, the new hub would move the gateways.
func (b *collector) takeNodePlacement(ctx context.Context) {
	addOn := schema.GroupVersion(addonv1.GroupVersion).WithKind
	b.take(ctx, addOn("AddOnDeploymentConfig"), nil)
	b.take(ctx, addOn("ClusterManagementAddOn"), isNamed(tunnelnames.Resource))
	// The hub uses an add-on only if its Submariner owns it.
	b.take(ctx, fleetv1.GroupVersion.WithKind("Submariner"), nil)
	b.take(ctx, addOn("ManagedClusterAddOn"), func(obj *unstructured.Unstructured) bool {
		configs, _, _ := unstructured.NestedSlice(obj.Object, "spec", "configs")
		return obj.GetName() == tunnelnames.Resource && len(configs) > 0
	})
}

// takeDeliveries takes the works, the scheduling preferences and the packs. The works hold how replicas are split
// and how far a rollout has come. Their filter also changes them, by rebaseWork.
func (b *collector) takeDeliveries(ctx context.Context) {
	b.take(ctx, schema.GroupVersion(workv1.GroupVersion).WithKind(workKind), func(obj *unstructured.Unstructured) bool {
		name := obj.GetName()
		if err := rebaseWork(obj); err != nil {
			b.fail(fmt.Errorf("converting the work %s: %w", name, err))
		}
		isCommand := obj.GetLabels()[minecraftv1.CommandLabel] != ""
		return !slices.Contains(tunnelWorks, name) && name != manifests.UpgradeWork && !isCommand
	})
	b.take(ctx, schedulingv1.GroupVersion.WithKind("ReplicaSchedulingPreference"), nil)
	b.take(ctx, packsv1.GroupVersion.WithKind("ResourcePack"), isOriginal)
	b.takeIfDefined(ctx, packsv1.GroupVersion.WithKind("ResourcePackPart"), isOriginal)
}

// takeNetworks takes the shared backends, and the forwarding secrets that the hub delivers. A new secret would restart their servers.
// It must run after takeDeliveries, as it finds their namespaces by the works.
func (b *collector) takeNetworks(ctx context.Context) {
	b.takeIfDefined(ctx, minecraftv1.GroupVersion.WithKind("SharedBackend"), nil)
	namespaces := sets.New[string]()
	for _, obj := range b.objects {
		namespaces.Insert(obj.GetLabels()[minecraftv1.NetworkLabel])
	}
	isShared := func(secret *unstructured.Unstructured) bool {
		return namespaces.Has(secret.GetNamespace()) && isOriginal(secret)
	}
	byName := client.MatchingFields{metav1.ObjectNameField: gamepod.ForwardingSecret}
	b.take(ctx, corev1.SchemeGroupVersion.WithKind("Secret"), isShared, byName)
}

// rebaseWork rewrites, in place, the generations that a work's status and rollout state refer to.
// A restored work starts again at generation 1, so the old numbers would be misread.
func rebaseWork(obj *unstructured.Unstructured) error {
	typed := &workv1.ManifestWork{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed); err != nil {
		return err
	}
	federation.RebaseForBackup(typed)
	rebased, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return err
	}
	obj.Object = rebased
	return nil
}

// takeDefinitions takes the CRDs of the federated kinds, and those of their targets that neither Skerry nor a pack installs.
func (b *collector) takeDefinitions(ctx context.Context, targets []fleetv1.TargetType) {
	targetNames := sets.New[string]()
	for _, target := range targets {
		targetNames.Insert(federation.FullName(target))
	}
	b.take(ctx, apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), func(crd *unstructured.Unstructured) bool {
		isFederated := schema.ParseGroupResource(crd.GetName()).Group == kubefed.GroupVersion.Group
		isUsersTarget := targetNames.Has(crd.GetName()) && crd.GetAnnotations()[skerrymeta.OwnerAnnotation] == ""
		return isFederated || isUsersTarget
	})
}

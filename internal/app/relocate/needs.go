package relocate

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/references"
	"skerry.dev/skerry/internal/kube/status"
)

const backupKind = "MinecraftBackup"

// copyOf returns what a cluster gets of a federated Minecraft object.
func copyOf(obj *kubefed.Object, kind, cluster string) (*unstructured.Unstructured, error) {
	target := fleetv1.TargetType{
		Group:      minecraftv1.GroupVersion.Group,
		Version:    minecraftv1.GroupVersion.Version,
		Kind:       kind,
		Namespaced: true,
	}
	manifest, err := federation.CopyFor(obj, target, cluster)
	if err != nil {
		return nil, fmt.Errorf("the %s %s has no copy for %s: %w", obj.Kind, obj.Name, cluster, err)
	}
	return manifest, nil
}

// listBackups returns the FederatedMinecraftBackups of the namespace.
func (w *Workload) listBackups(ctx context.Context) ([]*kubefed.Object, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kubefed.GroupVersion.WithKind("Federated" + backupKind + "List"))
	if err := w.client.List(ctx, list, client.InNamespace(w.source.Namespace)); status.IgnoreAbsent(err) != nil {
		return nil, fmt.Errorf("listing the FederatedMinecraftBackups: %w", err)
	}
	var backups []*kubefed.Object
	for _, item := range list.Items {
		backup := &federated{stored: &item}
		if err := backup.decode(); err != nil {
			return nil, err
		}
		backups = append(backups, backup.Object)
	}
	return backups, nil
}

// backupsOf returns a server's backups as a cluster has them. One that is invalid runs nowhere, and is left out.
func backupsOf(all []*kubefed.Object, server, cluster string) []minecraftv1.MinecraftBackup {
	var found []minecraftv1.MinecraftBackup
	for _, obj := range all {
		manifest, err := copyOf(obj, backupKind, cluster)
		if err != nil {
			continue
		}
		var backup minecraftv1.MinecraftBackup
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, &backup)
		if err == nil && backup.Spec.Server == server {
			found = append(found, backup)
		}
	}
	return found
}

// needsOfStorage returns the Secrets and the volume claim that it takes to use a storage.
func needsOfStorage(storage minecraftv1.BackupStorage) []references.Reference {
	var needs []references.Reference
	if storage.Volume != nil {
		needs = append(needs, references.Reference{Kind: references.PersistentVolumeClaim, Name: storage.Volume.ClaimName})
	}
	if storage.S3 != nil {
		needs = append(needs, references.Reference{Kind: references.Secret, Name: storage.S3.CredentialsSecretRef.Name})
	}
	if storage.Restic != nil {
		needs = append(needs, references.Reference{Kind: references.Secret, Name: storage.Restic.PasswordSecretRef.Name})
	}
	return needs
}

// bringNeeds places on a cluster what the worlds' servers and their backups name.
func (w *Workload) bringNeeds(ctx context.Context, worlds []kubefed.WorldStatus, backups []*kubefed.Object, to string) error {
	manifest, err := copyOf(w.source.Object, w.kind, to)
	if err != nil {
		return err
	}
	needs := references.Of(manifest)
	for _, world := range worlds {
		for _, backup := range backupsOf(backups, world.Server, to) {
			needs = appendNew(needs, needsOfStorage(backup.Spec.Storage)...)
		}
	}
	_, err = w.widen(ctx, needs, to)
	return err
}

func appendNew(list []references.Reference, more ...references.Reference) []references.Reference {
	for _, reference := range more {
		if !slices.Contains(list, reference) {
			list = append(list, reference)
		}
	}
	return list
}

// widen adds a cluster to the placements that list their clusters. It returns the objects that now choose it.
func (w *Workload) widen(ctx context.Context, needs []references.Reference, to string) ([]*federated, error) {
	var placed []*federated
	for _, need := range needs {
		obj := newFederated(need.Kind, client.ObjectKey{Namespace: w.source.Namespace, Name: need.Name})
		err := obj.read(ctx, w.client)
		// Each cluster makes this one itself, unless it is federated.
		isGenerated := need == references.Reference{Kind: references.Secret, Name: w.source.Name + "-rcon"}
		if apierrors.IsForbidden(err) && !isGenerated {
			w.progress.Step("The %s is needed on %s, and you may not read the %s. If it is missing there, ask an administrator", need, to, obj)
		}
		if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		isChosen := chosenClusters(obj.Object).Has(to)
		if !isChosen && obj.Spec.Placement.Clusters == nil {
			w.progress.Step("The selector of the %s does not place it on %s, where it is needed", obj, to)
			continue
		}
		if !isChosen {
			if err := w.edit(ctx, obj, addCluster(to)); err != nil {
				return nil, err
			}
			w.progress.Step("The %s is now placed on %s too", obj, to)
		}
		placed = append(placed, obj)
	}
	return placed, nil
}

func addCluster(cluster string) editFunc {
	return func(obj *kubefed.Object) (settings, error) {
		next := settingsOf(obj)
		if next.Placement.Clusters != nil && !chosenClusters(obj).Has(cluster) {
			next.Placement.Clusters = append(slices.Clone(next.Placement.Clusters), kubefed.ClusterReference{Name: cluster})
		}
		return next, nil
	}
}

// checkAllowed fails if an object that chooses a cluster cannot get there at all.
func checkAllowed(obj *federated, cluster string) error {
	if !obj.isObserved() {
		return nil
	}
	onCluster := obj.statusOn(cluster)
	reason := status.ReadyOf(obj.Object).Reason
	// With a fault in the object itself, its status lists no clusters.
	listsClusters := reason == fleetv1.ReasonNotPlaced || len(obj.Status.Clusters) > 0
	switch {
	case onCluster == nil && listsClusters:
		return fmt.Errorf("the FederatedNamespace %s does not allow %s: an administrator has to add it to that placement",
			obj.Namespace, cluster)
	case onCluster != nil && onCluster.Status == fleetv1.ReasonClusterNotFound:
		return fmt.Errorf("no cluster named %s has joined the hub", cluster)
	}
	return nil
}

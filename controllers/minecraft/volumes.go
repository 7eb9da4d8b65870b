package minecraft

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=persistentvolumeclaims,verbs=get;list;watch;create;patch;delete

// reconcileVolumeClaims makes the members' volume claims, and applies the retention policy to all that the set has had.
// It goes on after a failure, so that one claim holds up no other member.
func (r *MinecraftStatefulSetReconciler) reconcileVolumeClaims(
	ctx context.Context, set *minecraftv1.MinecraftStatefulSet, servers []*minecraftv1.MinecraftServer,
) error {
	var errs []error
	var claims corev1.PersistentVolumeClaimList
	ofSet := client.MatchingLabels{minecraftv1.StatefulSetLabel: set.Name}
	if err := r.List(ctx, &claims, client.InNamespace(set.Namespace), ofSet); err != nil {
		errs = append(errs, fmt.Errorf("listing the volume claims: %w", err))
	}

	serverNames := namesOf(servers)
	existing := sets.New[string]()
	for _, claim := range claims.Items {
		existing.Insert(claim.Name)
		err := r.applyRetention(ctx, set, &claim, serverNames)
		if client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("applying the retention policy to %s: %w", claim.Name, err))
		}
	}

	for _, server := range servers {
		if server.Retiring() {
			continue
		}
		for _, template := range set.Spec.VolumeClaimTemplates {
			name := memberClaimName(template.Metadata.Name, server.Name)
			if existing.Has(name) {
				continue
			}
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: volumeClaimMeta(server, name), Spec: template.Spec}
			claim.Labels = labels.Merge(template.Metadata.Labels, claim.Labels)
			claim.Annotations = template.Metadata.Annotations
			errs = append(errs, createMissing(ctx, r.Client, r.apiReader, claim.DeepCopy()))
		}
	}
	return errors.Join(errs...)
}

func memberClaimName(template, member string) string { return template + "-" + member }

// applyRetention deletes the claim of a member that was scaled away, or ties a claim to the set's life, if the policy says so.
func (r *MinecraftStatefulSetReconciler) applyRetention(
	ctx context.Context, set *minecraftv1.MinecraftStatefulSet, claim *corev1.PersistentVolumeClaim, serverNames sets.Set[string],
) error {
	if beingDeleted(claim) || isLeftBehind(claim) {
		return nil
	}
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	server := claim.Labels[minecraftv1.ServerLabel]
	scaledAway := !serverNames.Has(server) && isScaledAway(set, server)
	if scaledAway && policy.WhenScaled == minecraftv1.RetentionDelete {
		return r.Delete(ctx, claim, ifUnchanged(claim))
	}

	isSet := func(owner metav1.OwnerReference) bool { return owner.UID == set.UID }
	owned := slices.ContainsFunc(claim.OwnerReferences, isSet)
	goesWithSet := policy.WhenDeleted == minecraftv1.RetentionDelete && isInShare(set, server)
	if owned == goesWithSet {
		return nil
	}
	before := claim.DeepCopy()
	if owned {
		claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, isSet)
	} else if err := controllerutil.SetOwnerReference(set, claim, r.Client.Scheme()); err != nil {
		return err
	}
	return r.Patch(ctx, claim, patch.LockedFrom(before))
}

// isInShare is false for a member that the hub does not list here. The hub withdraws a copy whose members have moved away,
// and that must not delete the worlds of those that were scaled away.
func isInShare(set *minecraftv1.MinecraftStatefulSet, server string) bool {
	isMember := func(shared minecraftv1.SharedMember) bool { return int(shared.Ordinal) == ordinal(set.Name, server) }
	return set.Spec.Share == nil || slices.ContainsFunc(set.Spec.Share.Members, isMember)
}

package action

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// listVolumes answers with the claims that are marked as left behind, by server.
func listVolumes(ctx context.Context, run *Run) error {
	claims, err := run.leftBehindClaims(ctx)
	if err != nil {
		return err
	}
	users, err := run.claimUsers(ctx)
	if err != nil {
		return err
	}
	var volumes []minecraftv1.LeftVolume
	for _, claim := range claims {
		server := claim.Labels[minecraftv1.LeftBehindLabel]
		index := slices.IndexFunc(volumes, func(volume minecraftv1.LeftVolume) bool { return volume.Server == server })
		if index < 0 {
			index = len(volumes)
			epoch, _ := strconv.ParseInt(claim.Annotations[minecraftv1.EpochAnnotation], 10, 64) // A copy that was never whole has none.
			volumes = append(volumes, minecraftv1.LeftVolume{Server: server, Epoch: epoch, Incomplete: epoch == 0, Stopped: true})
		}
		volumes[index].Claims = append(volumes[index].Claims, claim.Name)
		if users.of(&claim) != "" {
			volumes[index].Stopped = false
		}
	}
	run.SetStatus(func(status *minecraftv1.MinecraftCommandStatus) { status.Volumes = volumes })
	return nil
}

// releaseVolumes deletes a server's claims that are left behind. If one of them cannot go, none does.
func releaseVolumes(ctx context.Context, run *Run) error {
	if run.Command.Spec.Server == "" || len(run.Command.Spec.Claims) == 0 {
		return fmt.Errorf("the action %s needs server and claims", minecraftv1.ActionRelease)
	}
	claims, err := run.claimsToRelease(ctx)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		// A claim that has been taken up again since it was read has changed.
		err := run.Delete(ctx, &claim, client.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the volume claim %s: %w", claim.Name, err)
		}
	}
	for _, claim := range claims {
		run.Say("waiting for the volume claim %s to go", claim.Name)
		if err := run.Until(ctx, func() (bool, error) { return run.isGone(ctx, &claim) }); err != nil {
			return err
		}
	}
	run.Say("released %s", strings.Join(run.Command.Spec.Claims, ", "))
	return nil
}

// claimsToRelease passes over those that are gone, so that a release can be repeated.
func (r *Run) claimsToRelease(ctx context.Context) ([]corev1.PersistentVolumeClaim, error) {
	server := r.Command.Spec.Server
	var claims []corev1.PersistentVolumeClaim
	for _, name := range r.Command.Spec.Claims {
		var claim corev1.PersistentVolumeClaim
		err := r.Reader.Get(ctx, r.keyOf(name), &claim)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading the volume claim %s: %w", name, err)
		}
		if claim.Labels[minecraftv1.LeftBehindLabel] != server {
			return nil, fmt.Errorf("the volume claim %s is not marked as left behind by %s, so nothing is deleted", name, server)
		}
		claims = append(claims, claim)
	}
	users, err := r.claimUsers(ctx)
	if err != nil {
		return nil, err
	}
	for _, claim := range claims {
		if user := users.of(&claim); user != "" {
			return nil, fmt.Errorf("%s uses the volume claim %s, so nothing is deleted", user, claim.Name)
		}
	}
	return claims, nil
}

// isGone is also true if a new claim has taken the name.
func (r *Run) isGone(ctx context.Context, deleted *corev1.PersistentVolumeClaim) (bool, error) {
	var claim corev1.PersistentVolumeClaim
	err := r.Reader.Get(ctx, client.ObjectKeyFromObject(deleted), &claim)
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the volume claim %s: %w", deleted.Name, err)
	}
	return claim.UID != deleted.UID, nil
}

// leftBehindClaims returns those of the command's server, or of all. The cache lacks the ones that Skerry has not made.
func (r *Run) leftBehindClaims(ctx context.Context) ([]corev1.PersistentVolumeClaim, error) {
	var list corev1.PersistentVolumeClaimList
	if err := r.Reader.List(ctx, &list, client.InNamespace(r.Command.Namespace), client.HasLabels{minecraftv1.LeftBehindLabel}); err != nil {
		return nil, fmt.Errorf("listing the volume claims: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(claim corev1.PersistentVolumeClaim) bool {
		return !command.CoversServer(r.Command.Spec.Server, claim.Labels[minecraftv1.LeftBehindLabel])
	}), nil
}

// claimUsers is all in a namespace that may use a volume claim.
type claimUsers struct {
	pods    []corev1.Pod
	servers []minecraftv1.MinecraftServer
}

func (r *Run) claimUsers(ctx context.Context) (claimUsers, error) {
	var pods corev1.PodList
	if err := r.Reader.List(ctx, &pods, client.InNamespace(r.Command.Namespace)); err != nil {
		return claimUsers{}, fmt.Errorf("listing the pods: %w", err)
	}
	var servers minecraftv1.MinecraftServerList
	if err := r.Reader.List(ctx, &servers, client.InNamespace(r.Command.Namespace)); err != nil {
		return claimUsers{}, fmt.Errorf("listing the servers: %w", err)
	}
	return claimUsers{pods: pods.Items, servers: servers.Items}, nil
}

// of names a pod or a server that uses a claim which is marked as left behind, or is empty.
func (u claimUsers) of(claim *corev1.PersistentVolumeClaim) string {
	for _, pod := range u.pods {
		if !status.PodEnded(&pod) && mountsClaim(&pod, claim.Name) {
			return "the pod " + pod.Name
		}
	}
	for _, server := range u.servers {
		// The mark keeps its own server off the claim, unless the hub is giving it a world there.
		isMarkedFor := claim.Labels[minecraftv1.LeftBehindLabel] == server.Name
		if isMarkedFor && server.Spec.Home != nil && server.Role() != minecraftv1.RoleLeftBehind {
			return "the server " + server.Name
		}
		if isMarkedFor {
			continue
		}
		if plan, err := gamepod.Draft(&server, ""); err == nil && mountsClaim(plan.Pod, claim.Name) {
			return "the server " + server.Name
		}
	}
	return ""
}

func mountsClaim(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim
	})
}

package minecraft

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=secrets;persistentvolumeclaims,verbs=get;create

const (
	knownSecretTTL   = 5 * time.Second
	defaultWorldSize = "5Gi"
)

// ensurePrerequisites creates the volume claim and the Secrets that a planned pod needs.
// It tries them all, so that the status names each one that is refused.
func (r *MinecraftServerReconciler) ensurePrerequisites(
	ctx context.Context, server *minecraftv1.MinecraftServer, plan gamepod.Plan,
) error {
	var errs []error
	if plan.Claim != "" {
		errs = append(errs, r.ensureVolumeClaim(ctx, server, plan.Claim))
	}
	if plan.Forwarding {
		// It has no owner, as every proxy and server of the namespace depends on it.
		forwarding := metaWithRole("forwarding", server.Namespace, gamepod.ForwardingSecret)
		errs = append(errs, r.ensureSecret(ctx, forwarding, gamepod.ForwardingKey, nil))
	}
	if plan.RCONSecret != "" {
		password := metaWithRole("rcon", server.Namespace, plan.RCONSecret)
		errs = append(errs, r.ensureSecret(ctx, password, gamepod.PasswordKey, server))
	}
	return errors.Join(errs...)
}

// ensureVolumeClaim makes a claim with no owner, so the world outlives its server.
func (r *MinecraftServerReconciler) ensureVolumeClaim(ctx context.Context, server *minecraftv1.MinecraftServer, name string) error {
	storage := ptr.Deref(server.Spec.Storage, minecraftv1.Storage{})
	size := ptr.Deref(storage.Size, resource.MustParse(defaultWorldSize))
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: volumeClaimMeta(server, name),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: storage.StorageClassName,
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		},
	}
	return createMissing(ctx, r.Client, r.apiReader, claim)
}

// ensureSecret gives the Secret to the workload that user is part of, unless user is nil.
func (r *MinecraftServerReconciler) ensureSecret(
	ctx context.Context, metadata metav1.ObjectMeta, dataKey string, user *minecraftv1.MinecraftServer,
) error {
	secret := &corev1.Secret{
		ObjectMeta: metadata,
		Data:       map[string][]byte{dataKey: []byte(rand.Text())},
	}
	known := knownSecret{key: client.ObjectKeyFromObject(secret)}
	if user != nil {
		workload, name := gamepod.Workload(user)
		if err := r.Get(ctx, keyBeside(user, name), workload); err != nil {
			workload = user
		}
		if err := controllerutil.SetOwnerReference(workload, secret, r.Client.Scheme()); err != nil {
			return fmt.Errorf("setting the owner of the Secret %s: %w", secret.Name, err)
		}
		known.owner = workload.GetUID()
	}
	if r.knownSecrets != nil {
		if _, exists := r.knownSecrets.Get(known); exists {
			return nil
		}
	}
	if err := r.createMissingSecret(ctx, secret); err != nil {
		return err
	}
	if r.knownSecrets != nil {
		r.knownSecrets.Set(known, nil, knownSecretTTL)
	}
	return nil
}

// knownSecret has the owner, as a workload that is made anew loses its predecessor's Secret.
type knownSecret struct {
	key   client.ObjectKey
	owner types.UID
}

// createMissingSecret fails for a Secret that the garbage collector is about to take from under the pod.
func (r *MinecraftServerReconciler) createMissingSecret(ctx context.Context, secret *corev1.Secret) error {
	existing := &corev1.Secret{}
	err := r.uncached().Get(ctx, client.ObjectKeyFromObject(secret), existing)
	if apierrors.IsNotFound(err) {
		return client.IgnoreAlreadyExists(r.Create(ctx, secret))
	}
	if err != nil {
		return fmt.Errorf("looking for %s: %w", secret.Name, err)
	}
	for _, owner := range secret.OwnerReferences {
		isPredecessor := func(other metav1.OwnerReference) bool {
			return other.Kind == owner.Kind && other.Name == owner.Name && other.UID != owner.UID
		}
		if slices.ContainsFunc(existing.OwnerReferences, isPredecessor) {
			return fmt.Errorf("waiting for Kubernetes to delete the Secret %s of an earlier %s %s", secret.Name, owner.Kind, owner.Name)
		}
	}
	return nil
}

// createMissing never changes an object that exists, so the user can supply their own.
func createMissing(ctx context.Context, c client.Client, apiReader client.Reader, obj client.Object) error {
	existing := obj.DeepCopyObject().(client.Object)
	err := uncached(apiReader, c).Get(ctx, client.ObjectKeyFromObject(obj), existing)
	if apierrors.IsNotFound(err) {
		return client.IgnoreAlreadyExists(c.Create(ctx, obj))
	}
	if err != nil {
		return fmt.Errorf("looking for %s: %w", obj.GetName(), err)
	}
	return nil
}

func metaWithRole(role, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace,
		Name:      name,
		Labels:    map[string]string{minecraftv1.RoleLabel: role},
	}
}

func volumeClaimMeta(server *minecraftv1.MinecraftServer, name string) metav1.ObjectMeta {
	metadata := metaWithRole("world", server.Namespace, name)
	metadata.Labels[minecraftv1.ServerLabel] = server.Name
	if set := server.Labels[minecraftv1.StatefulSetLabel]; set != "" {
		metadata.Labels[minecraftv1.StatefulSetLabel] = set
	}
	return metadata
}

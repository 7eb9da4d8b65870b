package minecraft

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=secrets,resourceNames=minecraft-forwarding,verbs=list;watch

// forwardingTokens derives each namespace's token from its forwarding secret, once for each value.
type forwardingTokens struct {
	// secrets has no Secret of any other name.
	secrets client.Reader

	mu      sync.Mutex
	derived map[string]derivedToken
}

type derivedToken struct {
	secret []byte
	// token derives it at the first call, which is slow.
	token func() (backends.Token, error)
}

// watch makes b reconcile what changed returns for a forwarding secret.
func (f *forwardingTokens) watch(mgr ctrl.Manager, b *builder.Builder, changed handler.MapFunc) error {
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, gamepod.ForwardingSecret)
	secrets, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
		o.Scheme = mgr.GetScheme()
		o.HTTPClient = mgr.GetHTTPClient()
		o.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Secret{}: {Field: byName}}
	})
	if err != nil {
		return fmt.Errorf("making a cache of the forwarding secrets: %w", err)
	}
	f.secrets = secrets.GetCache()
	b.WatchesRawSource(source.Kind[client.Object](secrets.GetCache(), &corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(changed)))
	return mgr.Add(secrets)
}

// current is empty while the namespace has no secret. It reads from fallback if nothing is watched.
func (f *forwardingTokens) current(ctx context.Context, fallback client.Reader, namespace string) (backends.Token, error) {
	secret := &corev1.Secret{}
	err := cmp.Or(f.secrets, fallback).Get(ctx, client.ObjectKey{Namespace: namespace, Name: gamepod.ForwardingSecret}, secret)
	if err != nil && !apierrors.IsNotFound(err) {
		return "", fmt.Errorf("reading the forwarding secret: %w", err)
	}
	return f.tokenFor(namespace, secret.Data[gamepod.ForwardingKey])()
}

// tokenFor leaves the deriving to its caller, so that no namespace waits for another's.
func (f *forwardingTokens) tokenFor(namespace string, secret []byte) func() (backends.Token, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last, known := f.derived[namespace]
	if known && bytes.Equal(last.secret, secret) {
		return last.token
	}
	token := sync.OnceValues(func() (backends.Token, error) { return backends.NewToken(secret, namespace) })
	if f.derived == nil {
		f.derived = map[string]derivedToken{}
	}
	f.derived[namespace] = derivedToken{secret: secret, token: token}
	return token
}

func hasMode(server *minecraftv1.MinecraftServer) bool { return server.Spec.Mode() != "" }

// observeForwarding records which secret the game has. One that has read an earlier secret needs a restart.
func (s *serverScope) observeForwarding() {
	current := s.token.ID()
	id := &s.server.Status.ForwardingID
	if s.plan.Pod != nil && current != "" && gamepod.ReadsForwardingSecret(s.plan.Pod) {
		metav1.SetMetaDataAnnotation(&s.plan.Pod.ObjectMeta, minecraftv1.ForwardingIDAnnotation, current)
	}
	if s.pod == nil || gamepod.ModeOf(s.pod) == "" {
		*id = ""
		return
	}
	// A game that has not read the secret follows it as it runs. A missing secret changes nothing.
	*id = cmp.Or(s.pod.Annotations[minecraftv1.ForwardingIDAnnotation], current, *id)
	s.staleSecret = !s.outdated && s.plan.Pod != nil && current != "" && *id != current
	s.outdated = s.outdated || s.staleSecret
}

// markForwarding takes the present secret for that of a pod which does not say. It was made before its secret, or by an earlier release.
func (r *MinecraftServerReconciler) markForwarding(ctx context.Context, s *serverScope) error {
	current := s.token.ID()
	if current == "" || !s.podAlive() || metav1.HasAnnotation(s.pod.ObjectMeta, minecraftv1.ForwardingIDAnnotation) {
		return nil
	}
	if !gamepod.ReadsForwardingSecret(s.pod) {
		return nil
	}
	mark := func() { metav1.SetMetaDataAnnotation(&s.pod.ObjectMeta, minecraftv1.ForwardingIDAnnotation, current) }
	err := patch.Merge(ctx, r.Client, s.pod, mark)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("recording the pod's forwarding secret: %w", err)
	}
	return nil
}

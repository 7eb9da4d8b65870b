package networkhub

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups="",resources=secrets,verbs=list;watch;create

// forwardingSecret is the one that a namespace's network uses.
type forwardingSecret struct {
	value []byte
	// federated has what the user's FederatedSecret gives each cluster. It is nil if the hub delivers the secret.
	federated map[string][]byte
	// fault says why the Secret on the hub cannot be used. createErr is set too if trying again may help.
	fault     string
	createErr error
}

// derivedID saves the slow derivation while a secret stays as it is.
type derivedID struct {
	secret []byte
	id     string
}

func watchSecrets(mgr ctrl.Manager) (cache.Cache, error) {
	secrets, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme:               mgr.GetScheme(),
		Mapper:               mgr.GetRESTMapper(),
		HTTPClient:           mgr.GetHTTPClient(),
		DefaultFieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, gamepod.ForwardingSecret),
	})
	if err != nil {
		return nil, fmt.Errorf("making the cache of forwarding secrets: %w", err)
	}
	return secrets, mgr.Add(setup.EveryReplica(secrets.Start))
}

// chooseSecret takes the user's FederatedSecret, or else the Secret on the hub. It never changes either.
func (s *scope) chooseSecret(ctx context.Context) error {
	if s.clusters().Len() == 0 {
		return nil
	}
	if len(s.usersSecrets) > 0 {
		s.takeFederatedSecret()
		return nil
	}
	onHub := &corev1.Secret{}
	err := s.secrets.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: gamepod.ForwardingSecret}, onHub)
	if apierrors.IsNotFound(err) {
		return s.createSecret(ctx)
	}
	if err != nil {
		return fmt.Errorf("reading the forwarding secret: %w", err)
	}
	s.secret.value = onHub.Data[gamepod.ForwardingKey]
	if len(s.secret.value) == 0 {
		s.secret.value = s.deliveredSecret()
		s.secret.fault = fmt.Sprintf("the Secret %s on the hub has nothing under the key %q: fill that in, or delete the Secret",
			gamepod.ForwardingSecret, gamepod.ForwardingKey)
	}
	return nil
}

// takeFederatedSecret goes by the first cluster of the network that has one.
func (s *scope) takeFederatedSecret() {
	clusters := s.clusters()
	s.secret.federated = map[string][]byte{}
	for _, work := range s.usersSecrets {
		value := secretIn(work)
		s.secret.federated[work.Namespace] = value
		if len(s.secret.value) == 0 && clusters.Has(work.Namespace) {
			s.secret.value = value
		}
	}
}

// createSecret brings back the value that the members have, if there is one. So deleting the hub's Secret restarts nothing.
func (s *scope) createSecret(ctx context.Context) error {
	delivered := s.deliveredSecret()
	s.secret.value = delivered
	if len(delivered) == 0 {
		s.secret.value = []byte(rand.Text())
	}
	err := s.Create(ctx, s.newSecret())
	// Games go on draining while their namespace is being deleted.
	if err == nil || (isTerminating(err) && len(delivered) > 0) {
		return nil
	}
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating the forwarding secret: %w", err)
	}
	s.secret.value = delivered
	s.secret.fault = fmt.Sprintf("the hub could not create the Secret %s: %v", gamepod.ForwardingSecret, err)
	s.secret.createErr = err
	return nil
}

func isTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// deliveredSecret returns nothing if no member has been given one.
func (s *scope) deliveredSecret() []byte {
	for key, work := range s.ownWorks {
		if key.Name == s.secretWorkName() && work.DeletionTimestamp == nil {
			return secretIn(work)
		}
	}
	return nil
}

// newSecret has the label of one that an agent generates, so "skerry uninstall" treats the two alike.
func (s *scope) newSecret() *corev1.Secret {
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.namespace,
			Name:      gamepod.ForwardingSecret,
			Labels:    map[string]string{minecraftv1.RoleLabel: "forwarding"},
		},
		Data: map[string][]byte{gamepod.ForwardingKey: s.secret.value},
	}
}

// secretIn returns nothing for a manifest that cannot be read. The error could quote the secret.
func secretIn(work *workv1.ManifestWork) []byte {
	var secret corev1.Secret
	if err := json.Unmarshal(manifestOf(work), &secret); err != nil {
		return nil
	}
	if text, found := secret.StringData[gamepod.ForwardingKey]; found {
		return []byte(text)
	}
	return secret.Data[gamepod.ForwardingKey]
}

func (s *scope) forwardingID() (string, error) {
	last, _ := s.forwardingIDs.Load(s.namespace)
	known, _ := last.(derivedID)
	if bytes.Equal(known.secret, s.secret.value) {
		return known.id, nil
	}
	token, err := backends.NewToken(s.secret.value, s.namespace)
	if err != nil {
		return "", err
	}
	s.forwardingIDs.Store(s.namespace, derivedID{secret: s.secret.value, id: token.ID()})
	return token.ID(), nil
}

// whyNotFederatedTo is empty unless the user's FederatedSecret fails to give a cluster the network's secret.
func (f forwardingSecret) whyNotFederatedTo(cluster string) string {
	value, isPlaced := f.federated[cluster]
	switch {
	case f.federated == nil:
		return ""
	case !isPlaced:
		return fmt.Sprintf("the FederatedSecret %s is not placed on %s: add that cluster to its placement", gamepod.ForwardingSecret, cluster)
	case len(value) == 0:
		return fmt.Sprintf("the FederatedSecret %s gives %s nothing under the key %q: fill that in",
			gamepod.ForwardingSecret, cluster, gamepod.ForwardingKey)
	case !bytes.Equal(value, f.value):
		return fmt.Sprintf("the FederatedSecret %s gives %s another value than the others: take out its override",
			gamepod.ForwardingSecret, cluster)
	}
	return ""
}

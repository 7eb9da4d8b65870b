package networkhub

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// The parts that a work can have in a network.
const (
	partGame = "game"
	// partProxy is a game that may have spec.backends. It lets a namespace with none be passed over without decoding anything.
	partProxy = "proxy"
	// partSecret is a copy of the user's own FederatedSecret.
	partSecret = "secret"
	// partOwn is a work that this controller has made.
	partOwn = "own"
)

// scope holds what one reconcile has read and decided. Its works may be the cache's own.
type scope struct {
	*Reconciler
	namespace string

	// members leaves out those that are being deleted. Their works are not touched, as they may be meant to keep their workloads.
	members map[string]*fleetv1.FederationMember
	// copies are in the order of their clusters.
	copies []*gameCopy
	// stored are the hub's SharedBackends, by name.
	stored       map[string]*minecraftv1.SharedBackend
	ownWorks     map[client.ObjectKey]*workv1.ManifestWork
	usersSecrets []*workv1.ManifestWork

	shares []*share
	secret forwardingSecret
	// refusals says by cluster why the hub could not store a work.
	refusals map[string]string
}

// sourceOf returns the federated object that a work was made from. All is empty for any other work.
func sourceOf(work client.Object) (kind, namespace, name string) {
	parts := strings.Split(work.GetAnnotations()[fleetv1.SourceAnnotation], "/")
	if len(parts) != 3 {
		return "", "", ""
	}
	return parts[0], parts[1], parts[2]
}

// partOf returns no part for a work that is of no concern to any network.
func partOf(work client.Object) (namespace, part string) {
	if namespace := work.GetLabels()[minecraftv1.NetworkLabel]; namespace != "" {
		return namespace, partOwn
	}
	kind, namespace, name := sourceOf(work)
	switch {
	case newWorkload(kind) != nil:
		return namespace, partGame
	case kind == "FederatedSecret" && name == gamepod.ForwardingSecret:
		return namespace, partSecret
	}
	return "", ""
}

func indexKey(namespace, part string) string { return namespace + "/" + part }

func indexWork(obj client.Object) []string {
	namespace, part := partOf(obj)
	if part == "" {
		return nil
	}
	keys := []string{indexKey(namespace, part)}
	if part == partGame && bytes.Contains(manifestOf(obj.(*workv1.ManifestWork)), []byte(`"backends"`)) {
		keys = append(keys, indexKey(namespace, partProxy), indexKey(metav1.NamespaceAll, partProxy))
	}
	return keys
}

// manifestOf returns the one manifest of a federated object's work, or of a secret's.
func manifestOf(work *workv1.ManifestWork) []byte {
	if len(work.Spec.Workload.Manifests) == 0 {
		return nil
	}
	return work.Spec.Workload.Manifests[0].Raw
}

// read fills the scope from the caches. It stops early for a namespace that has no network, and nothing left of one.
func (s *scope) read(ctx context.Context) (inUse bool, err error) {
	if err := s.readStored(ctx); err != nil {
		return false, err
	}
	proxies, err := s.listWorks(ctx, partProxy)
	if err != nil {
		return false, err
	}
	own, err := s.listWorks(ctx, partOwn)
	if err != nil || len(proxies)+len(own)+len(s.stored) == 0 {
		return false, err
	}

	if err := s.readMembers(ctx); err != nil {
		return false, err
	}
	s.ownWorks = map[client.ObjectKey]*workv1.ManifestWork{}
	for _, work := range s.ofMembers(own) {
		s.ownWorks[client.ObjectKeyFromObject(work)] = work
	}
	secrets, err := s.listWorks(ctx, partSecret)
	if err != nil {
		return false, err
	}
	s.usersSecrets = s.ofMembers(secrets)
	games, err := s.listWorks(ctx, partGame)
	if err != nil {
		return false, err
	}
	s.copies = copiesIn(s.ofMembers(games))
	return true, nil
}

func (s *scope) readStored(ctx context.Context) error {
	var list minecraftv1.SharedBackendList
	if err := s.List(ctx, &list, client.InNamespace(s.namespace)); err != nil {
		return fmt.Errorf("listing the SharedBackends: %w", err)
	}
	s.stored = map[string]*minecraftv1.SharedBackend{}
	for i := range list.Items {
		s.stored[list.Items[i].Name] = &list.Items[i]
	}
	return nil
}

func (s *scope) readMembers(ctx context.Context) error {
	var list fleetv1.FederationMemberList
	if err := s.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the members: %w", err)
	}
	s.members = map[string]*fleetv1.FederationMember{}
	for i := range list.Items {
		if list.Items[i].DeletionTimestamp == nil {
			s.members[list.Items[i].Name] = &list.Items[i]
		}
	}
	return nil
}

func (s *scope) listWorks(ctx context.Context, part string) ([]workv1.ManifestWork, error) {
	var list workv1.ManifestWorkList
	if err := s.List(ctx, &list, client.MatchingFields{workIndex: indexKey(s.namespace, part)}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the works: %w", err)
	}
	return list.Items, nil
}

// ofMembers returns the works of the present members, by cluster and name.
func (s *scope) ofMembers(works []workv1.ManifestWork) []*workv1.ManifestWork {
	var kept []*workv1.ManifestWork
	for i := range works {
		if s.members[works[i].Namespace] != nil {
			kept = append(kept, &works[i])
		}
	}
	slices.SortFunc(kept, func(a, b *workv1.ManifestWork) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return kept
}

// clusters returns those at either end of any shared backend. It also has those of the proxies whose backends are all beside them:
// with the secret from the start, such a proxy needs no restart for its first backend on another cluster.
func (s *scope) clusters() sets.Set[string] {
	clusters := sets.New[string]()
	for _, c := range s.copies {
		if c.isProxy() && len(c.spec.Backends) > 0 {
			clusters.Insert(c.cluster)
		}
	}
	for _, shared := range s.shares {
		clusters.Insert(shared.spec.Clusters...)
		clusters.Insert(shared.spec.ProxyClusters...)
	}
	return clusters
}

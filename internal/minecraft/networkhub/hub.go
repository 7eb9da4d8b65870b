// Package networkhub is the hub's part in a network that spans clusters. It tells both ends which backends a federated proxy
// has on other clusters, and gives them one forwarding secret.
package networkhub

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/setup"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=minecraft.skerry.dev,resources=sharedbackends,verbs=list;watch;create;update;delete
// +kubebuilder:rbac:roleName=skerry-hub,groups=minecraft.skerry.dev,resources=sharedbackends/status,verbs=update

const (
	// workIndex finds the works that have a part in a namespace's network, by the keys of indexKey.
	workIndex = "minecraftNetwork"
	workers   = 2
	// reportDelay lets one reconcile answer many reports, which change with every player.
	reportDelay = 500 * time.Millisecond
)

// Reconciler runs in the hub's process. Each request names a namespace.
type Reconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder

	// secrets has only the forwarding secrets.
	secrets client.Reader
	// forwardingIDs has the derivedID of each namespace.
	forwardingIDs sync.Map
}

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &workv1.ManifestWork{}, workIndex, indexWork); err != nil {
		return fmt.Errorf("indexing the works of networks: %w", err)
	}
	secrets, err := watchSecrets(mgr)
	if err != nil {
		return err
	}
	r.secrets = secrets

	delay := func() time.Duration { return reportDelay }
	ownNamespace := handler.EnqueueRequestsFromMapFunc(namespaceOf)
	everyNetwork := setup.Delayed(delay, r.networks)
	edited := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return setup.Controller(mgr).
		Named("minecraft-network").
		Watches(&workv1.ManifestWork{}, handler.EnqueueRequestsFromMapFunc(networkOfWork), edited).
		Watches(&workv1.ManifestWork{}, setup.Delayed(delay, networkOfWork)).
		Watches(&minecraftv1.SharedBackend{}, ownNamespace).
		WatchesRawSource(source.Kind[client.Object](secrets, &corev1.Secret{}, ownNamespace)).
		Watches(&fleetv1.ConnectionHub{}, everyNetwork).
		Watches(&fleetv1.FederationMember{}, everyNetwork).
		Watches(&fleetv1.PhysicalInstance{}, everyNetwork).
		Watches(&fleetv1.SubmarinerOperator{}, everyNetwork).
		Watches(&corev1.Pod{}, everyNetwork).
		Watches(&coordinationv1.Lease{}, everyNetwork, builder.WithPredicates(edgereport.Changed())).
		WithOptions(setup.Workers(workers)).
		Complete(r)
}

func requestFor(namespace string) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKey{Name: namespace}}
}

func namespaceOf(_ context.Context, obj client.Object) []ctrl.Request {
	return []ctrl.Request{requestFor(obj.GetNamespace())}
}

func networkOfWork(_ context.Context, work client.Object) []ctrl.Request {
	namespace, part := partOf(work)
	if part == "" {
		return nil
	}
	return []ctrl.Request{requestFor(namespace)}
}

// networks returns the namespaces that have a federated proxy with backends.
func (r *Reconciler) networks(ctx context.Context, _ client.Object) []ctrl.Request {
	var works workv1.ManifestWorkList
	ofProxies := client.MatchingFields{workIndex: indexKey(metav1.NamespaceAll, partProxy)}
	_ = r.List(ctx, &works, ofProxies, client.UnsafeDisableDeepCopy) // A synced cache does not fail.
	var requests []ctrl.Request
	for i := range works.Items {
		requests = append(requests, networkOfWork(ctx, &works.Items[i])...)
	}
	return requests
}

// Reconcile brings the network of one namespace up to date.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	s := &scope{Reconciler: r, namespace: req.Name}
	inUse, err := s.read(ctx)
	if err != nil || !inUse {
		r.forwardingIDs.Delete(req.Name)
		return ctrl.Result{}, err
	}
	s.shares = plan(s.copies, s.stored)
	if err := s.chooseSecret(ctx); err != nil {
		// The watch is about to bring a Secret that exists after all.
		return ctrl.Result{}, client.IgnoreAlreadyExists(err)
	}
	if err := s.completeSpecs(ctx); err != nil {
		return ctrl.Result{}, err
	}
	// A cluster that cannot be given its works does not hold back the others, or the status.
	deliverErr := s.deliver(ctx)
	storeErr := s.storeBackends(ctx)
	return ctrl.Result{}, errors.Join(s.secret.createErr, deliverErr, storeErr)
}

package work

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/kube/apply"
)

const forgottenIndex = "forgotten"

// CommandPrefix begins the name of a work that delivers a MinecraftCommand. That is no workload: it ends when its hub no longer has it.
const CommandPrefix = "minecraftcommand."

// keepForgotten handles a work that is not on the hub.
// Nobody has asked for its removal, so its objects stay, and are reported.
func (r *reconciler) keepForgotten(ctx context.Context, req reconcile.Request) error {
	inventories, err := r.loadInventories(ctx, req.Name)
	if err != nil {
		return err
	}
	var refs []apply.Ref
	for _, inventory := range inventories {
		refs = append(refs, inventory.Refs()...)
	}
	r.watches.Follow(req, refs)
	if len(inventories) == 0 {
		return nil
	}
	// The cache may lack a work that is there.
	err = r.hub.Get(ctx, req.NamespacedName, &workv1.ManifestWork{})
	if err == nil {
		return nil
	}
	if !apierrors.IsNotFound(err) {
		return fmt.Errorf("asking the hub for the work: %w", err)
	}
	for _, inventory := range inventories {
		if strings.HasPrefix(req.Name, CommandPrefix) {
			// Nobody could see or end it, and a restore would replace the world at some later time.
			_, err = r.pruneInventory(ctx, req, inventory, workv1.ManifestWorkSpec{})
		} else {
			err = r.markForgotten(ctx, inventory)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciler) markForgotten(ctx context.Context, inventory *Inventory) error {
	obsolete, err := r.isObsolete(ctx, inventory)
	if err != nil {
		return err
	}
	if obsolete {
		return inventory.Delete(ctx)
	}
	if !isForgotten(inventory.record) {
		log.FromContext(ctx).Info(`The work is gone from the hub with no request to remove it, so its objects stay; "skerry status" on the hub lists it`)
	}
	return inventory.setForgotten(ctx, true)
}

// isObsolete is true once every object of an inventory has been deleted by hand, or taken over by another work.
func (r *reconciler) isObsolete(ctx context.Context, inventory *Inventory) (bool, error) {
	// An empty one may be about to be filled, and one with Jobs keeps those from running again.
	if len(inventory.Refs()) == 0 || inventory.record.Annotations[fleetv1.JobsAnnotation] != "" {
		return false, nil
	}
	applier := inventory.Applier(r.applier, r.mapper)
	for _, ref := range inventory.Refs() {
		live, err := applier.Read(ctx, ref)
		if err != nil {
			return false, fmt.Errorf("reading %s: %w", ref, err)
		}
		if live != nil && live.GetAnnotations()[skerrymeta.OwnerAnnotation] == applier.Owner {
			return false, nil
		}
	}
	return true, nil
}

// unmarkPredecessors is for a work that is on the hub, and that a hub before it has delivered too.
func (r *reconciler) unmarkPredecessors(ctx context.Context, work string) error {
	predecessors, err := r.cachedPredecessors(ctx, work)
	if err != nil {
		return err
	}
	for _, inventory := range predecessors {
		if err := inventory.setForgotten(ctx, false); err != nil {
			return err
		}
	}
	return nil
}

// setForgotten also calls off an eviction that an earlier agent has begun.
func (i *Inventory) setForgotten(ctx context.Context, forgotten bool) error {
	if isForgotten(i.record) != forgotten {
		if forgotten {
			metav1.SetMetaDataAnnotation(&i.record.ObjectMeta, fleetv1.ForgottenAnnotation, "true")
		} else {
			delete(i.record.Annotations, fleetv1.ForgottenAnnotation)
		}
		if err := i.client.Update(ctx, i.record); err != nil {
			return fmt.Errorf("marking the inventory: %w", err)
		}
	}
	if i.record.Status.EvictionStartTime == nil {
		return nil
	}
	i.record.Status.EvictionStartTime = nil
	if err := i.client.Status().Update(ctx, i.record); err != nil {
		return fmt.Errorf("calling off the eviction: %w", err)
	}
	return nil
}

func isForgotten(record client.Object) bool {
	return record.GetAnnotations()[fleetv1.ForgottenAnnotation] == "true"
}

func indexForgotten(record client.Object) []string {
	if isForgotten(record) {
		return []string{"true"}
	}
	return nil
}

// Forgotten returns the deliveries among a member's inventories that its hub has forgotten, by name.
func Forgotten(inventories []workv1.AppliedManifestWork, hub Source) []Delivery {
	hashes := hub.hashes()
	var deliveries []Delivery
	for _, record := range inventories {
		refs := recordedRefs(&record)
		if isForgotten(&record) && slices.Contains(hashes, record.Spec.HubHash) && len(refs) > 0 {
			deliveries = append(deliveries, describeDelivery(record.Spec.ManifestWorkName, refs))
		}
	}
	slices.SortStableFunc(deliveries, func(a, b Delivery) int { return strings.Compare(a.Work, b.Work) })
	return slices.CompactFunc(deliveries, func(a, b Delivery) bool { return a.Work == b.Work })
}

// ReportForgotten returns a ForgottenReport for the hub. known is false until the agent has read its inventories.
func (a *Agent) ReportForgotten(ctx context.Context, hub Source) (report string, known bool) {
	running := a.running.Load()
	if running == nil {
		return "", false
	}
	// A cache that is not filled yet must not hold up a heartbeat.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var inventories workv1.AppliedManifestWorkList
	if err := running.inventories.List(ctx, &inventories, client.MatchingFields{forgottenIndex: "true"}); err != nil {
		return "", false
	}
	return encodeForgotten(Forgotten(inventories.Items, hub)), true
}

package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/fleet/crdguard"
	"skerry.dev/skerry/internal/kube/apply"
	"skerry.dev/skerry/internal/kube/status"
)

// installedResources is every resource that any release has installed. The marks on their objects
// are the installer's inventory: unlike a stored list, they need no namespace and cannot be lost.
var installedResources = []string{
	"customresourcedefinitions.v1.apiextensions.k8s.io",
	"namespaces.v1.",
	"serviceaccounts.v1.",
	"secrets.v1.",
	"services.v1.",
	"clusterroles.v1.rbac.authorization.k8s.io",
	"clusterrolebindings.v1.rbac.authorization.k8s.io",
	"roles.v1.rbac.authorization.k8s.io",
	"rolebindings.v1.rbac.authorization.k8s.io",
	"validatingadmissionpolicies.v1.admissionregistration.k8s.io",
	"validatingadmissionpolicybindings.v1.admissionregistration.k8s.io",
	"priorityclasses.v1.scheduling.k8s.io",
	"deployments.v1.apps",
	"connectionhubs.v1alpha1.fleet.skerry.dev",
}

func (c *Cluster) applier(inventory apply.Inventory) *apply.Applier {
	return &apply.Applier{
		Client:       c.dynamic,
		Mapper:       c.RESTMapper(),
		Inventory:    inventory,
		Owner:        owner,
		FieldManager: owner,
		Memory:       &apply.Memory{},
	}
}

// apply keeps trying, because a kind is served only a moment after its CRD is made, and an
// earlier installation may still be on its way out.
func (c *Cluster) apply(ctx context.Context, all []apply.Manifest) ([]apply.Result, error) {
	all, err := c.withoutReplacingCRDs(ctx, all)
	if err != nil {
		return nil, err
	}
	applier := c.applier(&apply.Unrecorded{})
	var results []apply.Result
	err = c.progress.Wait(ctx, fmt.Sprintf("Applying %d objects", len(all)), func() (status.Condition, error) {
		var err error
		results, err = applier.Apply(ctx, all)
		if err != nil {
			return status.Condition{}, err
		}
		return appliedCondition(results)
	})
	return results, err
}

// appliedCondition fails for what no further try can mend, and otherwise names the first object that is left.
func appliedCondition(results []apply.Result) (status.Condition, error) {
	condition := done
	for _, result := range slices.Backward(results) {
		var unserved apply.UnservedError
		switch {
		case result.Err == nil:
			continue
		case failedForGood(result):
			return condition, fmt.Errorf("%s: %w", result.Ref, result.Err)
		case errors.As(result.Err, &unserved) && isOwnGroup(unserved.Group):
			condition = status.False(skerrymeta.ReasonNotServed, "the API server has yet to serve Skerry's kind %s", unserved.Kind)
		default:
			condition = status.False(skerrymeta.ReasonNotApplied, "%s: %v", result.Ref, result.Err)
		}
	}
	return condition, nil
}

func failedForGood(result apply.Result) bool {
	// An earlier installation's namespace or CRD refuses new objects only until it has gone.
	mayPass := apierrors.HasStatusCause(result.Err, corev1.NamespaceTerminatingCause) || isOwnGroup(result.Ref.Group)
	refused := apierrors.IsForbidden(result.Err) && !mayPass
	return refused || apierrors.IsInvalid(result.Err) || apierrors.IsUnauthorized(result.Err)
}

func isOwnGroup(group string) bool { return strings.HasSuffix(group, ".skerry.dev") }

// prune removes the objects of an earlier installation that are not among wanted, nor of the spared resources.
func (c *Cluster) prune(ctx context.Context, step string, wanted []apply.Result, options apply.PruneOptions, spared ...string) error {
	options, err := c.withoutDeletingCRDs(ctx, options)
	if err != nil {
		return err
	}
	inventory, err := c.installedObjects(ctx, spared)
	if err != nil {
		return err
	}
	applier := c.applier(inventory)
	return c.progress.Wait(ctx, step, func() (status.Condition, error) {
		return prunedCondition(applier.Prune(ctx, wanted, options))
	})
}

// installedObjects finds what has the installer's marks, except for the spared resources.
func (c *Cluster) installedObjects(ctx context.Context, spared []string) (*apply.Unrecorded, error) {
	inventory := &apply.Unrecorded{}
	for _, name := range installedResources {
		resource, _ := schema.ParseResourceArg(name)
		list, err := c.dynamic.Resource(*resource).List(ctx, metav1.ListOptions{LabelSelector: skerrymeta.ManagedLabel})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("listing the installed %s: %w", resource.Resource, err)
		}
		for _, obj := range list.Items {
			if obj.GetAnnotations()[skerrymeta.OwnerAnnotation] != owner || slices.Contains(spared, resource.Resource) {
				continue
			}
			key := apply.Key{Group: resource.Group, Resource: resource.Resource, Namespace: obj.GetNamespace(), Name: obj.GetName()}
			inventory.Objects = append(inventory.Objects, apply.Ref{Key: key, Version: resource.Version})
		}
	}
	return inventory, nil
}

// prunedCondition takes what Prune returns. It is false while an object is left that a further try may remove.
func prunedCondition(pending []apply.Ref, err error) (status.Condition, error) {
	canRetry := err == nil || apierrors.IsConflict(err) || crdguard.Refused(err)
	if len(pending) == 0 || !canRetry {
		return done, err
	}
	return status.False(skerrymeta.ReasonDeleting, "waiting for %s to go; to force it, remove its finalizers", pending[0]), nil
}

// pruneObsolete removes what an earlier installation had and this one lacks. A command that waits calls it once the new one works.
func (c *Cluster) pruneObsolete(ctx context.Context, applied []apply.Result) error {
	return c.prune(ctx, "Removing what an earlier installation no longer needs", applied, apply.PruneOptions{})
}

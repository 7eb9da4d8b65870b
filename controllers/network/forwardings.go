package network

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
)

// forwardingSpecs are keyed by the name of their PublicIP.
type forwardingSpecs map[string]apinetv1.ForwardingSpec

// syncForwardings keeps one Forwarding for each spec, open only to the sources, and no other. A failure for one holds up no other.
func (s *scope) syncForwardings(ctx context.Context, specs forwardingSpecs, sources apinetv1.Sources) (status.Condition, error) {
	unwanted := existingByName[*apinetv1.Forwarding](s)
	conditions := []status.Condition{status.True(apinetv1.ReasonForwarding, "the hub's gateway carries its traffic")}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		forwarding, err := s.syncForwarding(ctx, name, specs[name].Restrict(sources), unwanted[name])
		errs = append(errs, err)
		delete(unwanted, name)
		conditions = append(conditions, forwardingReady(forwarding))
	}
	for _, forwarding := range unwanted {
		errs = append(errs, s.deleteHubObjects(ctx, forwarding))
	}
	return firstFalse(conditions...), errors.Join(errs...)
}

// syncForwarding takes nil for a Forwarding that does not exist. It never returns nil, even with an error.
func (s *scope) syncForwarding(
	ctx context.Context, name string, spec apinetv1.ForwardingSpec, forwarding *apinetv1.Forwarding,
) (*apinetv1.Forwarding, error) {
	var err error
	switch {
	case forwarding == nil:
		forwarding = &apinetv1.Forwarding{ObjectMeta: s.hubObjectMeta(name), Spec: spec}
		err = s.createOrAdopt(ctx, forwarding)
	case !equality.Semantic.DeepEqual(forwarding.Spec, spec):
		forwarding.Spec = spec
		err = s.updateHubObject(ctx, forwarding)
	}
	if forwarding.Spec.Restricted == nil || !apierrors.IsInvalid(err) {
		return forwarding, err
	}

	// An older hub drops the field and refuses the rest. What it has stored until now is open to all.
	if forwarding.UID != "" {
		if err := s.deleteHubObjects(ctx, forwarding); err != nil {
			return forwarding, err
		}
	}
	return forwarding, status.False(netv1.ReasonSourceRanges,
		"nothing is forwarded, as the hub does not take source ranges or a limit: update the hub (%v)", err).Err()
}

// forwardingReady does not take an older gateway's word for a restricted Forwarding, in which that has found nothing to do.
func forwardingReady(forwarding *apinetv1.Forwarding) status.Condition {
	ready := hubReady(forwarding, "gateway, which runs while the tunnel is on")
	if forwarding.Spec.Restricted == nil {
		return ready
	}
	switch ready.Reason {
	case apinetv1.ReasonForwarding:
		return status.False(netv1.ReasonSourceRanges,
			"nothing is forwarded, as the hub's gateway does not know source ranges or a limit: update the hub")
	case apinetv1.ReasonNotHeld:
		ready.Message += "; if that lasts, the hub's gateway may not know source ranges or a limit: update the hub"
	}
	return ready
}

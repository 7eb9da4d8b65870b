package federation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/apply"
	"skerry.dev/skerry/internal/kubefed"
	"skerry.dev/skerry/internal/status"
)

// +kubebuilder:rbac:roleName=skerry-hub,namespace=skerry-system,groups="",resources=secrets,verbs=get;create;update;delete

// The last approved revision is kept in a Secret, as the object may be a FederatedSecret.
const (
	approvedType corev1.SecretType = "fleet.skerry.dev/approved-revision"
	approvedKey                    = "spec.json"
)

func (s *pass) approvedRecord() *corev1.Secret {
	return &corev1.Secret{Type: approvedType, ObjectMeta: metav1.ObjectMeta{Namespace: fleetv1.SystemNamespace, Name: "skerry-approved-" + s.key.label()}}
}

// revision leaves out the placement, which is not staged.
func (s *pass) revision() ([]byte, error) {
	return json.Marshal(kubefed.Spec{Template: s.obj.Spec.Template, Overrides: s.obj.Spec.Overrides, RetainReplicas: s.obj.Spec.RetainReplicas})
}

// stage holds the parcels back from the clusters that a rollout has not reached. It replaces each with what the cluster is to have meanwhile, or with nil.
func (s *pass) stage(ctx context.Context, parcels map[string]*parcel) (status.Verdict, error) {
	record := s.approvedRecord()
	p, err := paceOf(s.obj, len(parcels))
	if err != nil {
		return status.Verdict{}, status.False("InvalidRollout", "%v", err).Err()
	}
	revision, err := s.revision()
	if err := errors.Join(err, client.IgnoreNotFound(s.live.Get(ctx, client.ObjectKeyFromObject(record), record))); err != nil {
		return status.Verdict{}, err
	}
	if bytes.Equal(record.Data[approvedKey], revision) {
		return rolledOut, nil
	}
	if len(parcels) == 0 {
		return status.False("RollingOut", "no cluster can take the change"), nil
	}
	approved := s.approvedParcels(record, parcels)
	plan := advance(s.stops(parcels, approved), p, s.now)
	// A cache that lags could hide the last batch.
	if plan.approved || len(plan.started) > 0 {
		if err := s.readWorks(ctx, s.live, client.MatchingLabels{sourceLabel: s.key.label()}); err != nil {
			return status.Verdict{}, err
		}
		plan = advance(s.stops(parcels, approved), p, s.now)
	}
	if s.next.within(plan.next.in); plan.approved {
		return plan.verdict, s.approve(ctx, record, revision)
	}
	for name, current := range parcels {
		if plan.cleared.Has(name) || !concerns(current, approved[name]) {
			continue
		}
		s.held.Insert(name)
		// A cluster never goes back from what it has applied, unless the user says so.
		if w := s.works[name]; w != nil && (approved[name] == nil || hasAnswered(w)) {
			parcels[name] = parcelIn(w)
		} else {
			parcels[name] = approved[name]
		}
	}
	return plan.verdict, nil
}

func concerns(current, approved *parcel) bool {
	return approved == nil || approved.revision != current.revision
}

func hasAnswered(w *workv1.ManifestWork) bool {
	_, answered := status.Find(w.Status.Conditions, workv1.WorkApplied, w.Generation)
	return answered
}

func (s *pass) approvedParcels(record *corev1.Secret, clusters map[string]*parcel) map[string]*parcel {
	parcels, earlier := map[string]*parcel{}, &packer{obj: &kubefed.Object{ObjectMeta: s.obj.ObjectMeta}, target: *s.kind.Target}
	if json.Unmarshal(record.Data[approvedKey], &earlier.obj.Spec) == nil {
		for name := range clusters {
			parcels[name], _ = earlier.parcelFor(name) // A cluster whose overrides failed has none.
		}
	}
	return parcels
}

// stops are in the order of the placement's list, and else of their names.
func (s *pass) stops(parcels, approved map[string]*parcel) (stops []stop) {
	position := func(name string) int {
		return slices.Index(s.obj.Spec.Placement.Clusters, kubefed.ClusterReference{Name: name})
	}
	for _, name := range slices.SortedFunc(maps.Keys(parcels), func(a, b string) int { return cmp.Or(position(a)-position(b), cmp.Compare(a, b)) }) {
		next, w := stop{name: name, online: status.ReadyOf(s.members[name]).OK}, s.works[name]
		if !concerns(parcels[name], approved[name]) {
			continue
		}
		if w != nil {
			applied, _ := status.Find(w.Status.Conditions, workv1.WorkApplied, w.Generation)
			if isDeclined(applied) {
				continue
			}
			next.health, next.reported = status.Find(w.Status.Conditions, status.Ready, w.Generation)
			next.health.Message = status.Clip(cmp.Or(next.health.Message, pendingMessage), maxClusterMessage)
			next.failed = next.reported && (!applied.OK || next.health.Reason == apply.ReasonFailed)
			next.urgent = approved[name] == nil && !next.health.OK || approved[name] != nil && concerns(parcelIn(w), approved[name])
			if w.Annotations[revisionAnnotation] == parcels[name].revision {
				next.sent, _ = time.Parse(time.RFC3339, w.Annotations[stagedAnnotation]) // One that was not staged has none.
				next.sent = cmp.Or(next.sent, w.CreationTimestamp.Time)
			}
		}
		stops = append(stops, next)
	}
	return stops
}

func (s *pass) approve(ctx context.Context, record *corev1.Secret, revision []byte) error {
	record.Annotations, record.Data = map[string]string{sourceAnnotation: s.key.String()}, map[string][]byte{approvedKey: revision}
	if record.ResourceVersion == "" {
		return s.client.Create(ctx, record)
	}
	return s.client.Update(ctx, record)
}

// forgetApproved is for an object that is going, or is no longer staged.
func (s *pass) forgetApproved(ctx context.Context) error {
	if s.obj != nil && !isStaged(s.obj) && meta.FindStatusCondition(s.obj.Status.Conditions, kubefed.ConditionRolledOut) == nil {
		return nil
	}
	return client.IgnoreNotFound(s.client.Delete(ctx, s.approvedRecord()))
}

package fleet

import (
	"context"
	"encoding/json"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/shipped"
	"skerry.dev/skerry/internal/status"
	"skerry.dev/skerry/internal/version"
)

// upgrade brings an edge to the hub's own image. joined is true in the pass that sees it join.
func (r *PhysicalInstanceReconciler) upgrade(ctx context.Context, instance *fleetv1.PhysicalInstance, joined bool) error {
	s := &instance.Status
	if r.Image == "" || s.Credential == nil {
		meta.RemoveStatusCondition(&s.Conditions, fleetv1.ConditionUpToDate)
		return nil
	}
	// An edge from before images were recorded is known by its version.
	if joined || s.Image == "" && s.AgentVersion == version.Version {
		s.Image = r.Image
	}
	delivery := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: instance.Name, Name: shipped.UpgradeWork}}
	if s.Image == r.Image || instance.Spec.KeepImage {
		verdict := status.True("Current", "the edge has %s, or an image of its own", r.Image)
		if s.Image != r.Image {
			verdict = status.False("ImageKept", "spec.keepImage holds the edge back from %s", r.Image)
		}
		status.Set(instance, fleetv1.ConditionUpToDate, verdict)
		_, err := deleteChild(ctx, r.Client, instance, delivery)
		return err
	}
	job := shipped.UpgradeJob(r.Image, s.Image)
	encoded, err := json.Marshal(job)
	if err != nil {
		return err
	}
	if err := ensureChild(ctx, r.Client, instance, delivery, func() {
		if delivery.Annotations[upgradeAnnotation] == job.Name {
			return
		}
		metav1.SetMetaDataAnnotation(&delivery.ObjectMeta, upgradeAnnotation, job.Name)
		delivery.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: encoded}}}
		delivery.Spec.ManifestConfigs = []workv1.ManifestConfigOption{{
			ResourceIdentifier: workv1.ResourceIdentifier{Group: batchv1.GroupName, Resource: "jobs", Namespace: job.Namespace, Name: job.Name},
			ConditionRules:     []workv1.ConditionRule{{Condition: workv1.ManifestComplete, Type: workv1.WellKnownConditionsType}},
		}}
	}); err != nil {
		return err
	}
	complete, _ := status.Find(delivery.Status.Conditions, workv1.WorkComplete, delivery.Generation)
	failed, _ := status.Find(delivery.Status.Conditions, workv1.WorkDegraded, delivery.Generation)
	verdict := status.False("Upgrading", "the Job %s/%s there is installing %s; if its pod cannot start, the edge stays as it is", job.Namespace, job.Name, r.Image)
	switch {
	case delivery.DeletionTimestamp != nil:
	case failed.OK:
		verdict = status.False("UpgradeFailed", `the edge stays at its earlier image: the log of the Job %s/%s there says why; to try again, run "kubectl -n %s delete manifestwork %s"`,
			job.Namespace, job.Name, instance.Name, delivery.Name)
	case complete.OK:
		s.Image = r.Image
	}
	status.Set(instance, fleetv1.ConditionUpToDate, verdict)
	return nil
}

// upgradeAnnotation names the Job in an upgrade's work.
const upgradeAnnotation = "fleet.skerry.dev/job"

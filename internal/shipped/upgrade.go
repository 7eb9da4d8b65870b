package shipped

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/names"
	"skerry.dev/skerry/internal/work"
)

// UpgradeWork is the ManifestWork that carries an UpgradeJob.
const UpgradeWork = "skerry-upgrade"

// UpgradeJob has an image install itself on an edge. Its arguments have to work in every later release.
func UpgradeJob(image, former string) *batchv1.Job {
	// Pulling the image may take most of this.
	const deadline = time.Hour
	container := Container("upgrade-edge", image, 0, 0)
	container.Args = append(container.Args, "--image="+image, "--former="+former)
	container.Ports, container.ReadinessProbe, container.LivenessProbe = nil, nil, nil
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Namespace: fleetv1.SystemNamespace, Name: UpgradeWork + "-" + names.Hash(8, image, former)},
		Spec: batchv1.JobSpec{
			BackoffLimit: ptr.To[int32](0), ActiveDeadlineSeconds: ptr.To(int64(deadline.Seconds())),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: Labels("upgrade")}, Spec: corev1.PodSpec{
				ServiceAccountName: work.ApplierAccount, RestartPolicy: corev1.RestartPolicyNever, SecurityContext: Unprivileged(), Containers: []corev1.Container{container},
			}},
		},
	}
}

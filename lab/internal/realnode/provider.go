package realnode

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	storageClass = "local"
	provisioner  = "lab.skerry.dev/local"
	nodeLabel    = "lab.skerry.dev/node"
)

// Provide does what k3s adds to Kubernetes, until ctx ends: it makes a local volume for each
// claim, and puts each LoadBalancer Service on the first node's address.
func (s Site) Provide(ctx context.Context, c client.Client, clusterDir string) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := errors.Join(makeVolumes(ctx, c, clusterDir), reclaimVolumes(ctx, c, clusterDir), s.publishServices(ctx, c)); err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Providing volumes and load balancers")
		}
	}, time.Second)
}

// volumeDir returns a volume's folder as the lab sees it. On its node, it is under /var/lib.
func volumeDir(clusterDir string, pv *corev1.PersistentVolume) string {
	return filepath.Join(nodeDir(clusterDir, pv.Labels[nodeLabel]), "lib", "volumes", pv.Name)
}

func makeVolumes(ctx context.Context, c client.Client, clusterDir string) error {
	var claims corev1.PersistentVolumeClaimList
	err := c.List(ctx, &claims)
	for _, claim := range claims.Items {
		node := claim.Annotations[volume.AnnSelectedNode]
		if node == "" || claim.Spec.VolumeName != "" || claim.Annotations[volume.AnnStorageProvisioner] != provisioner {
			continue
		}
		name := "pvc-" + string(claim.UID)
		onNode := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
		pv := &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{nodeLabel: node}, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: provisioner}},
			Spec: corev1.PersistentVolumeSpec{
				StorageClassName: ptr.Deref(claim.Spec.StorageClassName, ""), AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
				PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
				PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/var/lib/volumes/" + name}},
				ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
					NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onNode}}},
				}},
			},
		}
		dir := volumeDir(clusterDir, pv)
		err = errors.Join(err, os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o777), client.IgnoreAlreadyExists(c.Create(ctx, pv)))
	}
	return err
}

func reclaimVolumes(ctx context.Context, c client.Client, clusterDir string) error {
	var volumes corev1.PersistentVolumeList
	err := c.List(ctx, &volumes, client.HasLabels{nodeLabel})
	for _, pv := range volumes.Items {
		if pv.Status.Phase == corev1.VolumeReleased && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
			err = errors.Join(err, os.RemoveAll(volumeDir(clusterDir, &pv)), client.IgnoreNotFound(c.Delete(ctx, &pv)))
		}
	}
	return err
}

func (s Site) publishServices(ctx context.Context, c client.Client) error {
	var services corev1.ServiceList
	err := c.List(ctx, &services, client.MatchingFields{"spec.type": string(corev1.ServiceTypeLoadBalancer)})
	var ingress []corev1.LoadBalancerIngress
	for _, address := range s.Nodes()[0].Addresses() {
		ingress = append(ingress, corev1.LoadBalancerIngress{IP: address.String(), IPMode: ptr.To(corev1.LoadBalancerIPModeVIP)})
	}
	for _, service := range services.Items {
		if service.Spec.LoadBalancerClass == nil && !equality.Semantic.DeepEqual(service.Status.LoadBalancer.Ingress, ingress) {
			service.Status.LoadBalancer.Ingress = slices.Clone(ingress)
			err = errors.Join(err, c.Status().Update(ctx, &service))
		}
	}
	return err
}

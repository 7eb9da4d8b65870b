package realnode

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const clusterDomain = "cluster.local"

// corefile forwards nowhere, as there is nowhere to forward to.
const corefile = `.:5353 {
    errors
    ready
    reload
    kubernetes ` + clusterDomain + ` in-addr.arpa ip6.arpa {
        pods insecure
    }
}
`

var dnsLabels = map[string]string{"k8s-app": "kube-dns"}

// CreateAddons gives a new cluster its nodes' pod ranges, its DNS and its storage class.
func (s Site) CreateAddons(ctx context.Context, c client.Client) error {
	objects := append(s.dns(), &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: storageClass, Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		Provisioner: provisioner, VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	for _, node := range s.Nodes() {
		objects = append(objects, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name()}, Spec: corev1.NodeSpec{PodCIDRs: texts(node.podRanges())}})
	}
	for _, obj := range objects {
		err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
		if apierrors.IsNotFound(err) {
			err = c.Create(ctx, obj)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s Site) dns() []client.Object {
	name, read := metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "coredns"}, []string{"get", "list", "watch"}
	pod := corev1.PodSpec{
		ServiceAccountName: name.Name, DNSPolicy: corev1.DNSDefault,
		Containers: []corev1.Container{{
			Name: name.Name, Image: dnsImage, ImagePullPolicy: corev1.PullNever, Args: []string{"-conf", "/etc/coredns/Corefile"},
			VolumeMounts:   []corev1.VolumeMount{{Name: "config", MountPath: "/etc/coredns"}},
			ReadinessProbe: &corev1.Probe{PeriodSeconds: 2, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(8181)}}},
		}},
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name.Name}},
		}}},
	}
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: name},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name.Name}, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"services", "endpoints", "pods", "namespaces"}, Verbs: read},
			{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: read},
		}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name.Name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: name.Namespace, Name: name.Name}},
		},
		&corev1.ConfigMap{ObjectMeta: name, Data: map[string]string{"Corefile": corefile}},
		&appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: dnsLabels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: dnsLabels}, Spec: pod},
		}},
		&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: "kube-dns", Labels: dnsLabels}, Spec: corev1.ServiceSpec{
			ClusterIP: s.dnsAddress(), Selector: dnsLabels,
			Ports: []corev1.ServicePort{
				{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53, TargetPort: intstr.FromInt32(5353)},
				{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, Port: 53, TargetPort: intstr.FromInt32(5353)},
			},
		}},
	}
}

// Ready is true once every node, and the cluster's DNS, has come up since the given time.
func (s Site) Ready(ctx context.Context, c client.Client, since time.Time) bool {
	since = since.Truncate(time.Second)
	for _, planned := range s.Nodes() {
		node := &corev1.Node{}
		if c.Get(ctx, client.ObjectKey{Name: planned.Name()}, node) != nil ||
			!slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && !c.LastHeartbeatTime.Time.Before(since)
			}) {
			return false
		}
	}
	var pods corev1.PodList
	return c.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels(dnsLabels)) == nil &&
		slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
				return c.Ready && c.State.Running != nil && !c.State.Running.StartedAt.Time.Before(since)
			})
		})
}

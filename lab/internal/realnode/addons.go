package realnode

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/lab/internal/localvolume"
)

const (
	clusterDomain = "cluster.local"
	// dnsName is the name of CoreDNS's objects, other than its Service.
	dnsName = "coredns"
)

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
	objects := append(s.dnsObjects(), localvolume.DefaultClass())
	for _, node := range s.Nodes() {
		objects = append(objects, node.object())
	}
	if s.usesNodenet() {
		objects = append(objects, nodenetObjects()...)
	}
	for _, obj := range objects {
		if err := createIfMissing(ctx, c, obj); err != nil {
			return fmt.Errorf("creating the %T %s: %w", obj, obj.GetName(), err)
		}
	}
	return nil
}

func (n Node) object() *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name()},
		Spec:       corev1.NodeSpec{PodCIDRs: toStrings(n.podCIDRs())},
	}
	if !n.Site.inCloud() {
		return node
	}
	// No cloud controller reports the public address, so it is given as Skerry's docs say.
	node.Annotations = map[string]string{"gateway.submariner.io/public-ip": "ipv4:" + n.PublicAddresses()[0].String()}
	// The pools are routed to the first node, and only the active gateway serves them.
	if n.Index == 0 {
		node.Labels = map[string]string{"submariner.io/gateway": "true"}
	}
	return node
}

func createIfMissing(ctx context.Context, c client.Client, obj client.Object) error {
	err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	if apierrors.IsNotFound(err) {
		return c.Create(ctx, obj)
	}
	return err
}

func (s Site) dnsObjects() []client.Object {
	namespaced := metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: dnsName}
	clusterScoped := metav1.ObjectMeta{Name: dnsName}
	read := []string{"get", "list", "watch"}
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: namespaced},
		&rbacv1.ClusterRole{
			ObjectMeta: clusterScoped,
			Rules: []rbacv1.PolicyRule{
				{APIGroups: []string{""}, Resources: []string{"services", "endpoints", "pods", "namespaces"}, Verbs: read},
				{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: read},
			},
		},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: clusterScoped,
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: dnsName},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceSystem, Name: dnsName}},
		},
		&corev1.ConfigMap{ObjectMeta: namespaced, Data: map[string]string{"Corefile": corefile}},
		&appsv1.Deployment{
			ObjectMeta: namespaced,
			Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: dnsLabels},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: dnsLabels}, Spec: dnsPodSpec()},
			},
		},
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-dns", Labels: dnsLabels},
			Spec: corev1.ServiceSpec{
				ClusterIP: s.dnsAddress(),
				Selector:  dnsLabels,
				Ports: []corev1.ServicePort{
					{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53, TargetPort: intstr.FromInt32(5353)},
					{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, Port: 53, TargetPort: intstr.FromInt32(5353)},
				},
			},
		},
	}
}

func dnsPodSpec() corev1.PodSpec {
	return corev1.PodSpec{
		ServiceAccountName: dnsName,
		DNSPolicy:          corev1.DNSDefault,
		Containers: []corev1.Container{{
			Name:            dnsName,
			Image:           dnsImage,
			ImagePullPolicy: corev1.PullNever,
			Args:            []string{"-conf", "/etc/coredns/Corefile"},
			VolumeMounts:    []corev1.VolumeMount{{Name: "config", MountPath: "/etc/coredns"}},
			ReadinessProbe: &corev1.Probe{
				PeriodSeconds: 2,
				ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(8181)}},
			},
		}},
		Volumes: []corev1.Volume{{
			Name: "config",
			VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: dnsName}},
			},
		}},
	}
}

// Ready is true once every node, and the cluster's DNS, has come up since the given time.
func (s Site) Ready(ctx context.Context, c client.Client, since time.Time) bool {
	since = since.Truncate(time.Second)
	for _, node := range s.Nodes() {
		if !nodeReady(ctx, c, node.Name(), since) {
			return false
		}
	}
	return dnsReady(ctx, c, since)
}

func nodeReady(ctx context.Context, c client.Client, name string, since time.Time) bool {
	node := &corev1.Node{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return false
	}
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		ready := condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
		return ready && !condition.LastHeartbeatTime.Time.Before(since)
	})
}

func dnsReady(ctx context.Context, c client.Client, since time.Time) bool {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels(dnsLabels)); err != nil {
		return false
	}
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			running := container.State.Running
			if container.Ready && running != nil && !running.StartedAt.Time.Before(since) {
				return true
			}
		}
	}
	return false
}

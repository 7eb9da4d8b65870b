package engine

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/tunnel/contract"
	"skerry.dev/skerry/internal/tunnel/gateway"
)

const (
	component    = "gateway"
	gatewayName  = "skerry-" + component
	resolverName = "skerry-clusterset-dns"
	// priorityClass keeps the kubelet from evicting a gateway, and makes room for one on a full node.
	priorityClass = "system-node-critical"
)

// BuiltIn returns the objects that run "skerry gateway" on every node.
func (i *Installation) BuiltIn(image string) ([]client.Object, error) {
	definitions, err := manifests.Load("crds/submariner.io_[cegs]*", "crds/mcs/*")
	if err != nil {
		return nil, fmt.Errorf("loading the engine's CRDs: %w", err)
	}
	account, err := manifests.Account(i.Operator.Spec.Namespace, gatewayName)
	if err != nil {
		return nil, fmt.Errorf("loading the gateway's account: %w", err)
	}
	return slices.Concat(definitions, account, []client.Object{i.priorityQuota(), i.daemonSet(image), i.resolver()}), nil
}

// priorityQuota limits nothing. Some clusters, such as GKE's, admit the class only in a namespace that has a quota for it.
func (i *Installation) priorityQuota() *corev1.ResourceQuota {
	ofClass := corev1.ScopedResourceSelectorRequirement{
		ScopeName: corev1.ResourceQuotaScopePriorityClass,
		Operator:  corev1.ScopeSelectorOpIn,
		Values:    []string{priorityClass},
	}
	quota := &corev1.ResourceQuota{ObjectMeta: i.objectMeta(gatewayName)}
	quota.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{ofClass}}
	return quota
}

func (i *Installation) daemonSet(image string) *appsv1.DaemonSet {
	set := &appsv1.DaemonSet{ObjectMeta: i.objectMeta(gatewayName)}
	set.Labels = manifests.Labels(component)
	set.Spec = appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: set.Labels},
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{
			RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: ptr.To(intstr.FromString("25%"))},
		},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: set.Labels},
			Spec: corev1.PodSpec{
				ServiceAccountName: gatewayName,
				PriorityClassName:  priorityClass,
				Containers:         []corev1.Container{i.container(image)},
				EnableServiceLinks: ptr.To(false),
				HostNetwork:        true,
				DNSPolicy:          corev1.DNSDefault,
				NodeSelector:       labels.Set{corev1.LabelOSStable: "linux"},
				Tolerations:        []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			},
		},
	}
	return set
}

func (i *Installation) container(image string) corev1.Container {
	container := manifests.Container(component, image, contract.HealthPort, contract.MetricsPort)
	container.Args = append(container.Args, "--namespace", i.Operator.Spec.Namespace)
	container.Env = []corev1.EnvVar{{
		Name:      gateway.NodeVariable,
		ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}},
	}}
	container.ReadinessProbe.FailureThreshold = 2
	// Without privilege, a container has no /dev/net/tun and cannot write its devices' settings.
	container.SecurityContext = &corev1.SecurityContext{
		Privileged:             ptr.To(true),
		RunAsUser:              ptr.To[int64](0),
		ReadOnlyRootFilesystem: ptr.To(true),
	}
	return container
}

// resolver leads CoreDNS to the gateway on its own node, which is up if that node is.
func (i *Installation) resolver() *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: i.objectMeta(resolverName),
		Spec: corev1.ServiceSpec{
			Selector:                 manifests.Labels(component),
			InternalTrafficPolicy:    ptr.To(corev1.ServiceInternalTrafficPolicyLocal),
			PublishNotReadyAddresses: true,
		},
	}
	for _, protocol := range []corev1.Protocol{corev1.ProtocolUDP, corev1.ProtocolTCP} {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name:       strings.ToLower(string(protocol)),
			Protocol:   protocol,
			Port:       53,
			TargetPort: intstr.FromInt32(contract.DNSPort),
		})
	}
	return service
}

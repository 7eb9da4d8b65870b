package bedrock

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

const withoutHub = "to do without the hub's addresses, set bedrock.serviceType to LoadBalancer or NodePort"

func portName(port int32) string { return fmt.Sprintf("udp-%d", port) }

// SliceName is that of the EndpointSlice for one port.
func SliceName(service string, port int32) string { return service + "-" + portName(port) }

func typeOf(service *corev1.Service) minecraftv1.BedrockServiceType {
	if netv1.IsPublic(service) {
		return minecraftv1.BedrockPublic
	}
	return minecraftv1.BedrockServiceType(service.Spec.Type)
}

// HasType is false for a Service that has to be made anew, as its class cannot change.
func HasType(service *corev1.Service, wanted *minecraftv1.Bedrock) bool {
	return typeOf(service) == cmp.Or(wanted.ServiceType, minecraftv1.BedrockPublic)
}

// SetPorts keeps the node ports that the Service has been given.
func SetPorts(service *corev1.Service, ports []int32) {
	before := service.Spec.Ports
	service.Spec.Ports = nil
	for _, number := range ports {
		port := corev1.ServicePort{
			Name:       portName(number),
			Protocol:   corev1.ProtocolUDP,
			Port:       number,
			TargetPort: intstr.FromInt32(minecraftv1.DefaultBedrockPort),
		}
		if i := slices.IndexFunc(before, func(old corev1.ServicePort) bool { return old.Name == port.Name }); i >= 0 {
			port.NodePort = before[i].NodePort
		}
		service.Spec.Ports = append(service.Spec.Ports, port)
	}
}

// SetAddress has a Service, which has its ports, ask for the address that the spec describes.
func SetAddress(service *corev1.Service, wanted *minecraftv1.Bedrock) {
	service.Labels = labels.Merge(service.Labels, labels.Set{minecraftv1.RoleLabel: Role})
	delete(service.Annotations, netv1.PoolAnnotation)
	if wanted.Pool != "" {
		service.Annotations = labels.Merge(service.Annotations, labels.Set{netv1.PoolAnnotation: wanted.Pool})
	}
	spec := &service.Spec
	spec.LoadBalancerIP = wanted.IP
	spec.Type = corev1.ServiceTypeLoadBalancer
	switch wanted.ServiceType {
	case minecraftv1.BedrockLoadBalancer:
		// Under the other policy, a node puts its own address in place of the player's.
		spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	case minecraftv1.BedrockNodePort:
		spec.Type = corev1.ServiceTypeNodePort
		spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
		for i, port := range spec.Ports {
			if port.Port == wanted.Port {
				spec.Ports[i].NodePort = wanted.Port
			}
		}
	default:
		spec.LoadBalancerClass = ptr.To(netv1.LoadBalancerClass)
		spec.AllocateLoadBalancerNodePorts = ptr.To(false)
	}
}

// FillSlice makes slice that of one of a Service's ports.
func FillSlice(slice *discoveryv1.EndpointSlice, service *corev1.Service, port int32, games Games) {
	slice.Labels = labels.Merge(slice.Labels, labels.Set{
		minecraftv1.RoleLabel:        Role,
		discoveryv1.LabelServiceName: service.Name,
		discoveryv1.LabelManagedBy:   minecraftv1.GroupVersion.Group,
	})
	family := service.Spec.IPFamilies[0]
	slice.AddressType = discoveryv1.AddressType(family)
	slice.Ports = []discoveryv1.EndpointPort{{
		Name:     ptr.To(portName(port)),
		Protocol: ptr.To(corev1.ProtocolUDP),
		Port:     ptr.To[int32](minecraftv1.DefaultBedrockPort),
	}}
	slice.Endpoints = games.Endpoints(family)
}

// Address is what players type, or empty. A node port leads only to the games on its own node, so it needs a joinable one.
func Address(service *corev1.Service, port int32, joinable Games) string {
	var hosts []string
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		hosts = append(hosts, cmp.Or(ingress.IP, ingress.Hostname))
	}
	if service.Spec.Type == corev1.ServiceTypeNodePort {
		for _, game := range joinable {
			hosts = append(hosts, game.Pod.Status.HostIP)
		}
	}
	if len(hosts) == 0 {
		return ""
	}
	return gamepod.Address(slices.Min(hosts), port)
}

// WhyNoTraffic is empty if a Service carries traffic. For one that has no joinable game, it is also empty if nothing else is missing.
func WhyNoTraffic(service *corev1.Service, hasJoinable bool) string {
	if !netv1.IsPublic(service) {
		if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
			return "no load balancer of this cluster has given it an address: install one, or change bedrock.serviceType"
		}
		return ""
	}
	ready, found := status.Find(service.Status.Conditions, netv1.ServiceCondition, service.Generation)
	switch {
	case !found:
		return "it waits for the hub"
	case ready.OK, ready.Reason == netv1.ReasonNoBackends && !hasJoinable:
		return ""
	case ready.Reason == apinetv1.ReasonNoPool:
		return ready.Message + "; " + withoutHub
	}
	return ready.Message
}

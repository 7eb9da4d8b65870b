// Package clusterset is service discovery by the Multi-Cluster Services API: it turns exports into records,
// and records into imports and DNS answers. A record is an EndpointSlice. The package does no I/O but DNS.
package clusterset

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	mcsv1 "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/tunnel/globalnet"
)

// Manager is the value of discoveryv1.LabelManagedBy on records and on ServiceImports.
const Manager = "gateway.skerry.dev"

// Labels are all that a record has. Any other could make it a backend of one of the cluster's own Services.
var Labels = []string{
	discoveryv1.LabelManagedBy,
	mcsv1.LabelSourceCluster,
	mcsv1.LabelServiceName,
	subv1.SourceNamespaceLabel,
	subv1.HeadlessLabel,
	fleetv1.ExportedLabel,
}

// sliceSize is the most endpoints that Kubernetes allows in an EndpointSlice.
const sliceSize = 1000

// Export is a Service that a cluster offers to its set.
type Export struct {
	Since   time.Time
	Service *corev1.Service
	// Slices are the Service's own.
	Slices []discoveryv1.EndpointSlice
}

// Records describes the export in the cluster's public addresses: by its pods if it is headless, and else by its own address.
func (e Export) Records(cluster string, mapping globalnet.Mapping) []*discoveryv1.EndpointSlice {
	var records []*discoveryv1.EndpointSlice
	for _, family := range e.Service.Spec.IPFamilies {
		endpoints := toPublic(e.endpoints(family), mapping)
		// A Service with no pod is still exported.
		for start := 0; start == 0 || start < len(endpoints); start += sliceSize {
			end := min(start+sliceSize, len(endpoints))
			records = append(records, &discoveryv1.EndpointSlice{
				ObjectMeta:  e.recordMeta(cluster, family, start),
				AddressType: discoveryv1.AddressType(family),
				Ports:       e.ports(),
				Endpoints:   endpoints[start:end],
			})
		}
	}
	return records
}

func (e Export) headless() bool { return e.Service.Spec.ClusterIP == corev1.ClusterIPNone }

// recordMeta is for the record that has a family's endpoints from start on.
func (e Export) recordMeta(cluster string, family corev1.IPFamily, start int) metav1.ObjectMeta {
	hash := names.Hash(12, e.Service.Namespace, e.Service.Name, family, start)
	return metav1.ObjectMeta{
		Name: fmt.Sprintf("%s-%s.%s", e.Service.Name, hash, cluster),
		Labels: labels.Set{
			discoveryv1.LabelManagedBy: Manager,
			mcsv1.LabelSourceCluster:   cluster,
			mcsv1.LabelServiceName:     e.Service.Name,
			subv1.SourceNamespaceLabel: e.Service.Namespace,
			subv1.HeadlessLabel:        strconv.FormatBool(e.headless()),
			fleetv1.ExportedLabel:      strconv.FormatInt(e.Since.Unix(), 10),
		},
	}
}

// endpoints are at the cluster's own addresses. Terminating pods count only while none is ready, and are marked.
func (e Export) endpoints(family corev1.IPFamily) []discoveryv1.Endpoint {
	pods := e.pods(family, isReady)
	conditions := discoveryv1.EndpointConditions{Ready: ptr.To(len(pods) > 0)}
	if len(pods) == 0 {
		pods = e.pods(family, servesWhileTerminating)
		for i := range pods {
			conditions = discoveryv1.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)}
			pods[i].Conditions = conditions
		}
	}
	if e.headless() {
		return pods
	}
	var addresses []string
	for _, address := range e.Service.Spec.ClusterIPs {
		is6 := strings.Contains(address, ":")
		if is6 == (family == corev1.IPv6Protocol) {
			addresses = append(addresses, address)
		}
	}
	return []discoveryv1.Endpoint{{Addresses: addresses, Conditions: conditions}}
}

func isReady(c discoveryv1.EndpointConditions) bool { return ptr.Deref(c.Ready, true) }

func servesWhileTerminating(c discoveryv1.EndpointConditions) bool {
	return ptr.Deref(c.Serving, true) && ptr.Deref(c.Terminating, false)
}

func (e Export) pods(family corev1.IPFamily, wanted func(discoveryv1.EndpointConditions) bool) []discoveryv1.Endpoint {
	var pods []discoveryv1.Endpoint
	for _, slice := range e.Slices {
		if slice.AddressType != discoveryv1.AddressType(family) {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if len(endpoint.Addresses) > 0 && wanted(endpoint.Conditions) {
				pods = append(pods, discoveryv1.Endpoint{Addresses: endpoint.Addresses[:1], Hostname: endpoint.Hostname})
			}
		}
	}
	slices.SortFunc(pods, func(a, b discoveryv1.Endpoint) int { return strings.Compare(a.Addresses[0], b.Addresses[0]) })
	return pods
}

// toPublic leaves out what the tunnel does not reach, such as a pod on its node's network.
func toPublic(endpoints []discoveryv1.Endpoint, mapping globalnet.Mapping) []discoveryv1.Endpoint {
	reached := []discoveryv1.Endpoint{}
	for _, endpoint := range endpoints {
		for _, text := range endpoint.Addresses {
			own, err := netip.ParseAddr(text)
			if err != nil {
				continue
			}
			inTunnel := slices.ContainsFunc(mapping, func(pair globalnet.Pair) bool { return pair.Own.Contains(own) })
			if inTunnel {
				public := endpoint
				public.Addresses = []string{mapping.ToPublic(own).String()}
				reached = append(reached, public)
			}
		}
	}
	return reached
}

func (e Export) ports() []discoveryv1.EndpointPort {
	var ports []discoveryv1.EndpointPort
	for _, port := range e.Service.Spec.Ports {
		number := port.Port
		if e.headless() {
			// Clients of a headless Service dial its pods.
			number = e.podPort(port)
		}
		ports = append(ports, discoveryv1.EndpointPort{
			Name:        &port.Name,
			Protocol:    &port.Protocol,
			AppProtocol: port.AppProtocol,
			Port:        &number,
		})
	}
	return ports
}

// podPort returns the number that the pods have for a port, or the Service's if no slice says.
func (e Export) podPort(port corev1.ServicePort) int32 {
	number := port.Port
	for _, slice := range e.Slices {
		i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == port.Name })
		if i >= 0 {
			number = ptr.Deref(slice.Ports[i].Port, number)
		}
	}
	return number
}

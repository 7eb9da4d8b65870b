package network

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
)

// endpoints are those of one port of a Service. The last two lists have the ones that are serving, and not ready.
type endpoints struct {
	ready, terminating, closed []apinetv1.Backend
}

func endpointsOf(endpointSlices []discoveryv1.EndpointSlice, family corev1.IPFamily, portName string) endpoints {
	var found endpoints
	for _, slice := range endpointSlices {
		portIndex := slices.IndexFunc(slice.Ports, func(port discoveryv1.EndpointPort) bool {
			return ptr.Deref(port.Name, "") == portName && port.Port != nil
		})
		if portIndex < 0 || string(slice.AddressType) != string(family) {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			backend := apinetv1.Backend{IP: apinetv1.IP(endpoint.Addresses[0]), Port: *slice.Ports[portIndex].Port}
			conditions := endpoint.Conditions
			switch {
			case ptr.Deref(conditions.Ready, true):
				found.ready = append(found.ready, backend)
			case ptr.Deref(conditions.Serving, true) && ptr.Deref(conditions.Terminating, false):
				found.terminating = append(found.terminating, backend)
			case ptr.Deref(conditions.Serving, false):
				found.closed = append(found.closed, backend)
			}
		}
	}
	return found
}

// forwardedPort sends new connections to the ready endpoints or, while there is none, to the terminating ones.
// Every serving endpoint keeps its UDP flows. So does kube-proxy. TCP connections last without that.
func forwardedPort(port apinetv1.Port, found endpoints) apinetv1.ForwardedPort {
	backends := found.ready
	if len(backends) == 0 {
		backends = found.terminating
	}
	forwarded := apinetv1.ForwardedPort{Port: port, Backends: firstBackends(backends)}
	if port.Protocol == corev1.ProtocolUDP {
		serving := slices.Concat(found.ready, found.terminating, found.closed)
		getsNewFlows := func(backend apinetv1.Backend) bool { return slices.Contains(forwarded.Backends, backend) }
		forwarded.Draining = firstBackends(slices.DeleteFunc(serving, getsNewFlows))
	}
	return forwarded
}

// firstBackends returns as many as a Forwarding holds, in order.
func firstBackends(backends []apinetv1.Backend) []apinetv1.Backend {
	sorted := slices.SortedFunc(slices.Values(backends), func(a, b apinetv1.Backend) int {
		return cmp.Or(cmp.Compare(a.IP, b.IP), cmp.Compare(a.Port, b.Port))
	})
	sorted = slices.Compact(sorted)
	return sorted[:min(len(sorted), apinetv1.MaxBackends)]
}

func takesNewConnections(specs forwardingSpecs) bool {
	for _, spec := range specs {
		if slices.ContainsFunc(spec.Ports, func(port apinetv1.ForwardedPort) bool { return len(port.Backends) > 0 }) {
			return true
		}
	}
	return false
}

package network

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/netutil/cidr"
)

// checkSources returns the sources as a Forwarding takes them. If it is false, nothing may be forwarded.
// field is where the user has put the ranges.
func checkSources(sources apinetv1.Sources, field string) (apinetv1.Sources, status.Condition) {
	if len(sources.SourceRanges) == 0 {
		return sources, conditionOK
	}
	ranges, err := cidr.Parse(sources.SourceRanges...)
	if err != nil {
		return apinetv1.Sources{}, status.False(apinetv1.ReasonInvalidSources, "nothing is forwarded until %s is corrected: %v", field, err)
	}
	merged := cidr.Subtract(ranges, nil).Prefixes()
	if len(merged) == 0 || len(merged) > apinetv1.MaxSourceRanges {
		return apinetv1.Sources{}, status.False(apinetv1.ReasonInvalidSources,
			"nothing is forwarded, as %s has %d ranges: list from 1 to %d", field, len(merged), apinetv1.MaxSourceRanges)
	}
	sources.SourceRanges = cidr.Texts(merged)
	return sources, conditionOK
}

// serviceSources is checkSources for a Service. As everywhere in Kubernetes, the field wins over the annotation.
func serviceSources(service *corev1.Service) (apinetv1.Sources, status.Condition) {
	sources := apinetv1.Sources{SourceRanges: service.Spec.LoadBalancerSourceRanges}
	field := "loadBalancerSourceRanges"
	annotated := strings.TrimSpace(service.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey])
	if len(sources.SourceRanges) == 0 && annotated != "" {
		sources.SourceRanges = []string{annotated}
		field = "the annotation " + corev1.AnnotationLoadBalancerSourceRangesKey
	}
	if text, isSet := service.Annotations[netv1.NewConnectionsAnnotation]; isSet {
		limit, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		if err != nil || limit < 1 || limit > apinetv1.MaxNewConnectionsPerMinute {
			return apinetv1.Sources{}, status.False(apinetv1.ReasonInvalidSources,
				"nothing is forwarded, as the annotation %s is %.20q: give a number from 1 to %d",
				netv1.NewConnectionsAnnotation, text, apinetv1.MaxNewConnectionsPerMinute)
		}
		sources.NewConnectionsPerMinute = int32(limit)
	}
	return checkSources(sources, field)
}

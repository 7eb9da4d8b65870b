package federation

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/kubefed"
	"skerry.dev/skerry/internal/status"
)

// The values of a cluster's status. KubeFed's are used where it has one.
const (
	statusPending           = "Pending"
	statusClusterNotFound   = "ClusterNotFound"
	statusClusterNotReady   = "ClusterNotReady"
	statusInvalidTemplate   = "InvalidTemplate"
	statusOverridesFailed   = "ApplyOverridesFailed"
	statusTooLarge          = "TooLarge"
	statusCreationFailed    = "CreationFailed"
	statusUpdateFailed      = "UpdateFailed"
	statusWaitingForRemoval = "WaitingForRemoval"
)

// What a member reports is not trusted to be small: all members share one status.
const (
	maxClusterMessage = 512
	maxRemoteFields   = 8
	maxRemoteName     = 64
)

func pendingStatus(w *workv1.ManifestWork) kubefed.ClusterStatus {
	return kubefed.ClusterStatus{Status: statusPending, Message: "waiting for the cluster to apply its copy", RemoteStatus: remoteStatus(w)}
}

func deliveryStatus(member *fleetv1.FederationMember, w *workv1.ManifestWork) kubefed.ClusterStatus {
	report := kubefed.ClusterStatus{RemoteStatus: remoteStatus(w)}
	connected := status.ReadyOf(member)
	applied, reported := status.Find(w.Status.Conditions, workv1.WorkApplied, w.Generation)
	switch {
	case !connected.OK:
		report.Status, report.Message = statusClusterNotReady, connected.Message
	case !reported:
		return pendingStatus(w)
	case !applied.OK && meta.IsStatusConditionTrue(w.Status.Conditions, workv1.WorkAvailable):
		report.Status, report.Message = statusUpdateFailed, applied.Message
	case !applied.OK:
		report.Status, report.Message = statusCreationFailed, applied.Message
	default:
		ready, _ := status.Find(w.Status.Conditions, status.Ready, w.Generation)
		if report.Ready = ready.OK; !ready.OK {
			report.Message = ready.Message
		}
	}
	return report
}

func removalStatus(member *fleetv1.FederationMember, w *workv1.ManifestWork) kubefed.ClusterStatus {
	report := kubefed.ClusterStatus{Status: statusWaitingForRemoval, Message: "the cluster is removing its copy"}
	if !status.ReadyOf(member).OK {
		report.Message = "the cluster is unreachable, and will remove its copy when it returns"
	} else if deleting := meta.FindStatusCondition(w.Status.Conditions, workv1.WorkDeleting); deleting != nil {
		report.Message = deleting.Message
	}
	return report
}

// remoteStatus gathers the numbers and booleans that came back for a work, which may be nil.
func remoteStatus(w *workv1.ManifestWork) *runtime.RawExtension {
	if w == nil || len(w.Status.ResourceStatus.Manifests) == 0 {
		return nil
	}
	values := w.Status.ResourceStatus.Manifests[0].StatusFeedbacks.Values
	fields := map[string]any{}
	for _, v := range values[:min(len(values), maxRemoteFields)] {
		switch {
		case len(v.Name) > maxRemoteName:
		case v.Value.Integer != nil:
			fields[v.Name] = *v.Value.Integer
		case v.Value.Boolean != nil:
			fields[v.Name] = *v.Value.Boolean
		}
	}
	raw, err := json.Marshal(fields)
	if err != nil || len(fields) == 0 {
		return nil
	}
	return &runtime.RawExtension{Raw: raw}
}

// summarize derives obj's status from the reports of its clusters, unless there is a fault in the object itself.
func summarize(obj *kubefed.Object, clusters []kubefed.ClusterStatus, fault *status.Verdict) {
	var undelivered, unready []string
	for i := range clusters {
		cluster := &clusters[i]
		cluster.Message = status.Clip(cluster.Message, maxClusterMessage)
		if cluster.Status != "" {
			undelivered = append(undelivered, cluster.Name+": "+cluster.Message)
		}
		if !cluster.Ready {
			unready = append(unready, cluster.Name+": "+cluster.Message)
		}
	}
	propagation := status.True("Propagated", "every chosen cluster has the current copy")
	if len(undelivered) > 0 {
		propagation = status.False("CheckClusters", "%s", strings.Join(undelivered, "; "))
	}
	ready := status.True("Healthy", "ready on %d of %[1]d clusters", len(clusters))
	switch {
	case fault != nil:
		propagation, ready = *fault, *fault
	case len(unready) > 0:
		ready = status.False("CheckClusters", "%s", strings.Join(unready, "; "))
	case len(clusters) == 0:
		ready = status.False("NotPlaced", "no cluster is chosen: check spec.placement, here and in the FederatedNamespace")
	}
	obj.Status.ObservedGeneration, obj.Status.Clusters = obj.Generation, clusters
	status.Set(obj, kubefed.ConditionPropagation, propagation)
	status.Set(obj, status.Ready, ready)
}

package check

import (
	"context"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/foreign"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/tunnel/broker"
)

// version goes by what the API server serves, as a distribution's version number may say anything.
func (r *run) version(context.Context) []Result {
	_, err := r.RESTMapper().KindFor(admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicies"))
	if meta.IsNoMatchError(err) {
		return []Result{{
			Check:   Version,
			Status:  Blocker,
			Message: "the API server has no admission policies, which Skerry needs",
			Cure:    "use Kubernetes 1.30 or later, with admissionregistration.k8s.io/v1 turned on",
		}}
	}
	if err != nil {
		return []Result{failed(Version, fmt.Errorf("asking for the API server's kinds: %w", err))}
	}
	return []Result{ok(Version, "the API server has the admission policies of Kubernetes 1.30")}
}

func (r *run) rights(ctx context.Context) []Result {
	const cure = "use a kubeconfig whose user is bound to the ClusterRole cluster-admin"
	everything, err := r.review(ctx, authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"})
	if err != nil {
		return []Result{failed(Rights, err)}
	}
	if everything.Allowed {
		return []Result{ok(Rights, "you are a cluster administrator")}
	}
	// Narrower roles can be enough, so only a right that no new installation can do without stops one.
	needed, err := r.review(ctx, authorizationv1.ResourceAttributes{
		Verb:     "create",
		Group:    fleetv1.GroupVersion.Group,
		Resource: "connectionhubs",
		Name:     fleetv1.ConnectionHubName,
	})
	if err != nil {
		return []Result{failed(Rights, err)}
	}
	if r.Installed == nil && !needed.Allowed && needed.EvaluationError == "" {
		return []Result{{Check: Rights, Status: Blocker, Message: "you are forbidden to create Skerry's ConnectionHub", Cure: cure}}
	}
	return []Result{warning(Rights, "you are not a cluster administrator, and Skerry has to bind that role to its applier", cure)}
}

func (r *run) review(ctx context.Context, right authorizationv1.ResourceAttributes) (authorizationv1.SubjectAccessReviewStatus, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &right
	if err := r.Create(ctx, review); err != nil {
		return review.Status, fmt.Errorf("asking for your rights: %w", err)
	}
	return review.Status, nil
}

func (r *run) neighbours(ctx context.Context) []Result {
	if r.Installed == nil && !r.isEdge() {
		found, err := foreign.OCMHub(ctx, r)
		if err != nil {
			return []Result{failed(Neighbours, err)}
		}
		if found != "" {
			return []Result{OCMHub(found)}
		}
	}
	if r.wantsTunnel() {
		allowed, err := r.TunnelMayRun(ctx)
		if err != nil {
			return []Result{failed(Neighbours, err)}
		}
		if !allowed.OK {
			return []Result{warning(Neighbours, allowed.Message, "remove the other Submariner, or give --tunnel=false")}
		}
	}
	return []Result{ok(Neighbours, "no other Submariner or Open Cluster Management hub is in the way")}
}

// OCMHub keeps a new hub off a cluster whose ManagedClusters another program manages. Each would undo the other's status.
func OCMHub(found string) Result {
	return Result{
		Check:   Neighbours,
		Status:  Blocker,
		Message: fmt.Sprintf("this cluster is an Open Cluster Management hub (it has %s), and cannot also be Skerry's", found),
		Cure: `install on another cluster, which this one can join as an edge, ` +
			`or run just the add-on here with "skerry hub --controllers submariner-addon"`,
	}
}

// TunnelMayRun is false beside another Submariner, and on a hub also beside another broker.
func (c Cluster) TunnelMayRun(ctx context.Context) (status.Condition, error) {
	allowed, err := foreign.TunnelMayRun(ctx, c.Dynamic, fleetv1.TunnelNamespace)
	if err == nil && allowed.OK && !c.isEdge() {
		allowed, err = foreign.BrokerMayRun(ctx, c, broker.Namespace(fleetv1.ClusterSetName))
	}
	if err != nil {
		return status.Condition{}, fmt.Errorf("looking for another Submariner: %w", err)
	}
	return allowed, nil
}

const (
	defaultClassAnnotation     = "storageclass.kubernetes.io/is-default-class"
	betaDefaultClassAnnotation = "storageclass.beta.kubernetes.io/is-default-class"
)

func (r *run) storageClass(ctx context.Context) []Result {
	var classes storagev1.StorageClassList
	if err := r.List(ctx, &classes); err != nil {
		return []Result{failed(StorageClass, fmt.Errorf("listing the storage classes: %w", err))}
	}
	var names []string
	for _, class := range classes.Items {
		if class.Annotations[defaultClassAnnotation] == "true" || class.Annotations[betaDefaultClassAnnotation] == "true" {
			return []Result{ok(StorageClass, "%s is a default storage class", class.Name)}
		}
		names = append(names, class.Name)
	}
	cure := "install a provisioner, such as local-path, and make its class the default"
	if len(names) > 0 {
		cure = fmt.Sprintf(`run "kubectl annotate storageclass NAME %s=true --overwrite" for one of: %s`,
			defaultClassAnnotation, strings.Join(names, ", "))
	}
	return []Result{warning(StorageClass, "there is no default storage class, so a world that names none gets no new volume", cure)}
}

package networkhub

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/backends"
)

// gameCopy is a federated workload as one cluster gets it, with its overrides.
type gameCopy struct {
	cluster string
	// kind and name are those of the federated object.
	kind, name string
	labels     map[string]string
	// spec is that of its servers. It is empty if the manifest is unreadable.
	spec       minecraftv1.MinecraftServerSpec
	unreadable bool
	// names are those that a proxy would list it under, and leftBehind those whose world goes on elsewhere.
	names, leftBehind []string
	// deleting is true while the cluster drains and removes it.
	deleting bool
	// unsettled is true while the cluster may still run servers that the manifest no longer describes.
	unsettled bool
}

// newWorkload returns nil for a federated kind that has no part in a network.
func newWorkload(federatedKind string) client.Object {
	switch federatedKind {
	case "FederatedMinecraftServer":
		return &minecraftv1.MinecraftServer{}
	case "FederatedMinecraftServerSet":
		return &minecraftv1.MinecraftServerSet{}
	case "FederatedMinecraftDeployment":
		return &minecraftv1.MinecraftDeployment{}
	case statefulSetKind:
		return &minecraftv1.MinecraftStatefulSet{}
	case "FederatedMinecraftServerClaim":
		return &minecraftv1.MinecraftServerClaim{}
	}
	return nil
}

const statefulSetKind = "FederatedMinecraftStatefulSet"

// copiesIn reads the works of games.
func copiesIn(works []*workv1.ManifestWork) []*gameCopy {
	workloads := make([]client.Object, len(works))
	fleets := map[string][]*minecraftv1.MinecraftDeployment{}
	for i, work := range works {
		kind, _, _ := sourceOf(work)
		workload := newWorkload(kind)
		if err := json.Unmarshal(manifestOf(work), workload); err != nil {
			continue // The cluster refuses it too, and the federated object says why.
		}
		workloads[i] = workload
		if fleet, isFleet := workload.(*minecraftv1.MinecraftDeployment); isFleet {
			fleets[work.Namespace] = append(fleets[work.Namespace], fleet)
		}
	}
	var copies []*gameCopy
	for i, work := range works {
		copies = append(copies, newCopy(work, workloads[i], fleets[work.Namespace]))
	}
	return copies
}

// newCopy takes nil for a workload that cannot be read. fleets are the cluster's federated deployments.
func newCopy(work *workv1.ManifestWork, workload client.Object, fleets []*minecraftv1.MinecraftDeployment) *gameCopy {
	kind, _, name := sourceOf(work)
	c := &gameCopy{cluster: work.Namespace, kind: kind, name: name, deleting: work.DeletionTimestamp != nil}
	if workload == nil {
		c.unreadable = true
		c.unsettled = !c.deleting
		return c
	}
	c.labels = workload.GetLabels()
	switch w := workload.(type) {
	case *minecraftv1.MinecraftServer:
		c.spec = w.Spec
		c.add(name, w.Spec.Home)
	case *minecraftv1.MinecraftServerSet:
		c.spec = w.Spec.Template.Spec
	case *minecraftv1.MinecraftDeployment:
		c.spec = w.Spec.Template.Spec
		c.add(name, nil)
	case *minecraftv1.MinecraftStatefulSet:
		c.spec = w.Spec.Template.Spec
		c.addMembers(w)
	case *minecraftv1.MinecraftServerClaim:
		c.spec.ConfigurationMode = modeOfClaimed(w, fleets)
		c.add(name, nil)
	}
	c.unsettled = c.lagsBehind(work)
	if workload.GetAnnotations()[minecraftv1.LocalOnlyAnnotation] == "true" {
		c.names = nil
	}
	return c
}

func (c *gameCopy) add(name string, home *minecraftv1.WorldPlace) {
	if home != nil && home.Role == minecraftv1.RoleLeftBehind {
		c.leftBehind = append(c.leftBehind, name)
		return
	}
	c.names = append(c.names, name)
}

func (c *gameCopy) addMembers(set *minecraftv1.MinecraftStatefulSet) {
	if set.Spec.Share != nil {
		for _, member := range set.Spec.Share.Members {
			name, _ := minecraftv1.StatefulSetMember(set.Name, int(member.Ordinal), "")
			c.add(name, member.Home)
		}
		return
	}
	// Nothing has checked the number yet.
	set.Spec.Replicas = new(min(ptr.Deref(set.Spec.Replicas, 1), maxShared+1))
	c.names = backends.MemberNames(set)
}

// modeOfClaimed goes by the first fleet that the claim could take its server from.
func modeOfClaimed(claim *minecraftv1.MinecraftServerClaim, fleets []*minecraftv1.MinecraftDeployment) minecraftv1.ConfigurationMode {
	selector, err := metav1.LabelSelectorAsSelector(claim.Spec.Selector)
	if err != nil {
		return ""
	}
	for _, fleet := range fleets {
		serverLabels := labels.Merge(fleet.Spec.Template.Metadata.Labels, labels.Set{minecraftv1.DeploymentLabel: fleet.Name})
		isSelected := claim.Spec.Deployment == "" && selector.Matches(serverLabels)
		if isSelected || claim.Spec.Deployment == fleet.Name {
			return fleet.Spec.Template.Spec.ConfigurationMode
		}
	}
	return ""
}

// lagsBehind is true until the cluster has taken the manifest, and while what an edit has dropped still drains.
func (c *gameCopy) lagsBehind(work *workv1.ManifestWork) bool {
	applied, _ := status.Find(work.Status.Conditions, workv1.WorkApplied, work.Generation)
	ready, _ := status.Find(work.Status.Conditions, skerrymeta.ConditionReady, work.Generation)
	switch {
	case c.deleting:
		// A deletion raises the generation, and nothing is applied after it.
		return false
	case !applied.OK:
		return true
	case c.isProxy():
		// Its earlier pods may be the ones that had spec.backends.
		return len(c.spec.Backends) == 0 && !ready.OK && reported(work, "playerCount") > 0
	}
	return c.kind == statefulSetKind && reported(work, "replicas") > int64(len(c.names)+len(c.leftBehind))
}

// reported returns a number from the copy's status.
func reported(work *workv1.ManifestWork, field string) int64 {
	for _, manifest := range work.Status.ResourceStatus.Manifests {
		for _, value := range manifest.StatusFeedbacks.Values {
			if value.Name == field {
				return ptr.Deref(value.Value.Integer, 0)
			}
		}
	}
	return 0
}

func (c *gameCopy) isProxy() bool { return backends.ModeBehind(c.spec.Mode()) != "" }

func (c *gameCopy) mayBeProxy() bool { return c.isProxy() || c.unreadable }

// mayRun says whether a server of the copy may go by a name, whether or not the manifest still has it.
func (c *gameCopy) mayRun(name string) bool {
	if slices.Contains(c.leftBehind, name) {
		return false
	}
	if c.kind != statefulSetKind {
		return name == c.name
	}
	suffix, isOfSet := strings.CutPrefix(name, c.name+"-")
	_, err := strconv.ParseUint(suffix, 10, 32)
	return isOfSet && err == nil
}

func (c *gameCopy) selects(name string, backend *gameCopy) bool {
	return backends.Selects(&c.spec, name, backend.labels, backend.spec.ConfigurationMode)
}

package minecraft

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/bedrock"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// bedrockWorkload is what the four kinds of workload have in common for Bedrock players.
type bedrockWorkload struct {
	bedrock.Workload
	object status.Object
	// wanted is nil unless the workload is to hold an address on this cluster. One with players keeps its own all the same.
	wanted *minecraftv1.Bedrock
	// status points into object.
	status     *minecraftv1.BedrockStatus
	unreadable bool
}

func workloadKinds() []client.Object {
	return []client.Object{
		&minecraftv1.MinecraftDeployment{},
		&minecraftv1.MinecraftStatefulSet{},
		&minecraftv1.MinecraftServerSet{},
		&minecraftv1.MinecraftServer{},
	}
}

// bedrockWorkloads returns the objects of one name that are part of no other workload.
func bedrockWorkloads(ctx context.Context, c client.Reader, key client.ObjectKey) ([]bedrockWorkload, error) {
	var workloads []bedrockWorkload
	for _, obj := range workloadKinds() {
		err := c.Get(ctx, key, obj)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading the workload %s: %w", key.Name, err)
		}
		if workload, isOutermost := asBedrockWorkload(obj); isOutermost {
			workloads = append(workloads, workload)
		}
	}
	return workloads, nil
}

func asBedrockWorkload(obj client.Object) (w bedrockWorkload, isOutermost bool) {
	w.Name = obj.GetName()
	// A copy whose worlds are on another cluster leaves the address to that one.
	hasWorld := true
	isOutermost = true
	switch obj := obj.(type) {
	case *minecraftv1.MinecraftDeployment:
		w.fill(minecraftv1.DeploymentLabel, obj, &obj.Spec.Template.Spec, &obj.Status.Bedrock, obj.Unreadable)
	case *minecraftv1.MinecraftStatefulSet:
		w.fill(minecraftv1.StatefulSetLabel, obj, &obj.Spec.Template.Spec, &obj.Status.Bedrock, obj.Unreadable)
		isHere := func(member minecraftv1.SharedMember) bool { return member.Home.HasWorld() }
		hasWorld = obj.Spec.Share == nil || slices.ContainsFunc(obj.Spec.Share.Members, isHere)
	case *minecraftv1.MinecraftServerSet:
		w.fill(minecraftv1.ServerSetLabel, obj, &obj.Spec.Template.Spec, &obj.Status.Bedrock, obj.Unreadable)
		isOutermost = revisionLabels(obj) == nil
	case *minecraftv1.MinecraftServer:
		w.fill(minecraftv1.ServerLabel, obj, &obj.Spec, &obj.Status.Bedrock, obj.Unreadable)
		hasWorld = obj.HasWorld()
		isOutermost = bedrock.WorkloadOf(obj.Labels, w.Workload) == w.Workload
	}
	if !hasWorld || beingDeleted(obj) {
		w.wanted = nil
	}
	return w, isOutermost
}

func (w *bedrockWorkload) fill(
	label string, obj status.Object, spec *minecraftv1.MinecraftServerSpec, recorded *minecraftv1.BedrockStatus, unreadable string,
) {
	w.Label = label
	w.object = obj
	w.wanted = spec.Bedrock
	w.status = recorded
	w.unreadable = unreadable != ""
}

// games returns the workload's servers whose pods have Geyser. They are the cache's own.
func (w bedrockWorkload) games(ctx context.Context, c client.Reader) (bedrock.Games, error) {
	var pods corev1.PodList
	own := labels.Set{w.Label: w.Name, minecraftv1.RoleLabel: gamepod.RoleGame}
	err := c.List(ctx, &pods, client.InNamespace(w.object.GetNamespace()), client.MatchingLabels(own), client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("listing the games' pods: %w", err)
	}
	var games bedrock.Games
	for i := range pods.Items {
		pod := &pods.Items[i]
		if gamepod.BedrockPort(pod) == 0 {
			continue
		}
		server := &minecraftv1.MinecraftServer{}
		err := c.Get(ctx, client.ObjectKeyFromObject(pod), server, client.UnsafeDisableDeepCopy)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the server %s: %w", pod.Name, err)
		}
		if err == nil && metav1.IsControlledBy(pod, server) {
			games = append(games, bedrock.Game{Server: server, Pod: pod})
		}
	}
	return games, nil
}

// withGroupsBuilds returns a server whose status has its group's builds, so that a new pod installs what the others have.
func withGroupsBuilds(ctx context.Context, c client.Reader, server *minecraftv1.MinecraftServer) (*minecraftv1.MinecraftServer, error) {
	group := bedrock.WorkloadOf(server.Labels, bedrock.Workload{})
	if server.Spec.Bedrock == nil || group.Name == "" {
		return server, nil
	}
	workloads, err := bedrockWorkloads(ctx, c, keyBeside(server, group.Name))
	if err != nil {
		return nil, err
	}
	server = server.DeepCopy()
	for _, workload := range workloads {
		if workload.Workload == group {
			server.Status.Bedrock.BedrockBuilds = workload.status.BedrockBuilds
		}
	}
	return server, nil
}

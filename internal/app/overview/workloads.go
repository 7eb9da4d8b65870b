package overview

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
)

func federatedWorkloads(ctx context.Context, c client.Reader, namespace string) ([]Workload, error) {
	operator := &fleetv1.FederationOperator{}
	if err := c.Get(ctx, client.ObjectKey{Name: fleetv1.FederationOperatorName}, operator); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	kinds := sets.New[string]()
	for _, t := range operator.Status.Types {
		if t.Target != nil {
			kinds.Insert(federation.Kind(*t.Target))
		}
	}
	var workloads []Workload
	for _, kind := range sets.List(kinds) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kubefed.GroupVersion.WithKind(kind + "List"))
		if err := c.List(ctx, list, client.InNamespace(namespace)); status.IgnoreAbsent(err) != nil {
			return nil, fmt.Errorf("listing the kind %s: %w", kind, err)
		}
		for _, item := range list.Items {
			obj, err := federation.Decode(&item)
			if err != nil {
				return nil, fmt.Errorf("decoding the %s %s: %w", kind, item.GetName(), err)
			}
			workloads = append(workloads, federatedWorkload(obj))
		}
	}
	return workloads, nil
}

func federatedWorkload(obj *kubefed.Object) Workload {
	workload := Workload{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name, State: stateOf(obj), Worlds: obj.Status.Worlds}
	if rollout := meta.FindStatusCondition(obj.Status.Conditions, fleetv1.ConditionRolledOut); rollout != nil {
		workload.Rollout = ptr.To(stateFrom(status.Of(rollout)))
	}
	if strings.HasPrefix(obj.Kind, "FederatedMinecraft") {
		// These two fields are the same in all kinds that have them.
		var game minecraftv1.MinecraftDeployment
		if err := json.Unmarshal(obj.Spec.Template.Raw, &game); err == nil {
			workload.Hostnames = game.Spec.Hostnames
			workload.SleepMOTD = sleepMOTD(game.Spec.Sleep)
		}
	}
	// A claim's players are its fleet's too.
	isClaim := obj.Kind == "FederatedMinecraftServerClaim"
	for _, member := range obj.Status.Clusters {
		placed := Workload{Name: member.Name, State: State{Ready: member.Ready, Reason: member.Status, Message: member.Message}}
		if member.RemoteStatus != nil && !isClaim {
			placed.Players = playerCountIn(member.RemoteStatus.Raw)
		}
		if placed.Players != nil {
			total := ptr.Deref(workload.Players, 0) + *placed.Players
			workload.Players = &total
		}
		workload.Copies = append(workload.Copies, placed)
	}
	return workload
}

// playerCountIn returns nil for a status that has none.
func playerCountIn(remoteStatus []byte) *int32 {
	var remote struct {
		PlayerCount *int32 `json:"playerCount"`
	}
	if err := json.Unmarshal(remoteStatus, &remote); err != nil {
		return nil
	}
	return remote.PlayerCount
}

func sleepMOTD(sleep *minecraftv1.Sleep) string {
	if sleep == nil {
		return ""
	}
	return sleep.MOTD
}

// MinecraftWorkloads lists the Minecraft objects that are no part of another.
func MinecraftWorkloads(ctx context.Context, c client.Reader, options ...client.ListOption) ([]Workload, error) {
	var deployments minecraftv1.MinecraftDeploymentList
	var statefulSets minecraftv1.MinecraftStatefulSetList
	var serverSets minecraftv1.MinecraftServerSetList
	var servers minecraftv1.MinecraftServerList
	for _, list := range []client.ObjectList{&deployments, &statefulSets, &serverSets, &servers} {
		if err := c.List(ctx, list, options...); status.IgnoreAbsent(err) != nil {
			return nil, fmt.Errorf("listing the Minecraft workloads: %w", err)
		}
	}
	var workloads []Workload
	add := func(kind string, obj status.Object, players int32, hostnames []minecraftv1.Hostname, sleep *minecraftv1.Sleep) {
		owner := metav1.GetControllerOf(obj)
		isPart := owner != nil && strings.HasPrefix(owner.APIVersion, minecraftv1.GroupVersion.Group+"/")
		if isPart {
			return
		}
		workloads = append(workloads, Workload{
			Kind:      kind,
			Namespace: obj.GetNamespace(),
			Name:      obj.GetName(),
			State:     stateOf(obj),
			Players:   &players,
			Hostnames: hostnames,
			SleepMOTD: sleepMOTD(sleep),
		})
	}
	for _, deployment := range deployments.Items {
		add("MinecraftDeployment", &deployment, deployment.Status.PlayerCount, deployment.Spec.Hostnames, deployment.Spec.Sleep)
	}
	for _, set := range statefulSets.Items {
		add("MinecraftStatefulSet", &set, set.Status.PlayerCount, set.Spec.Hostnames, set.Spec.Sleep)
	}
	for _, set := range serverSets.Items {
		add("MinecraftServerSet", &set, set.Status.PlayerCount, nil, nil)
	}
	for _, server := range servers.Items {
		add("MinecraftServer", &server, server.Status.PlayerCount, server.Spec.Hostnames, server.Spec.Sleep)
	}
	return workloads, nil
}

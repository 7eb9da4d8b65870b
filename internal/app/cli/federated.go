package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
)

const backupKind = "MinecraftBackup"

// oneCluster returns --cluster, or else the only one of the clusters that have the named object.
func (op serverOperation) oneCluster(name string, clusters []string) (string, error) {
	switch {
	case op.cluster != "":
		return op.cluster, nil
	case len(clusters) == 0:
		return "", fmt.Errorf("%s is on no cluster: its federated object says why", name)
	case len(clusters) > 1:
		return "", fmt.Errorf("%s is on %s: choose one with --cluster", name, strings.Join(clusters, ", "))
	}
	return clusters[0], nil
}

// federateOne creates the federated object of a Minecraft kind, placed on op.cluster, and waits until that has its copy.
func federateOne[Spec any](ctx context.Context, op serverOperation, kind, name string, spec Spec) error {
	template, err := json.Marshal(map[string]Spec{"spec": spec})
	if err != nil {
		return fmt.Errorf("encoding the %s: %w", kind, err)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&kubefed.Spec{
		Template:  runtime.RawExtension{Raw: template},
		Placement: kubefed.Placement{Clusters: []kubefed.ClusterReference{{Name: op.cluster}}},
	})
	if err != nil {
		return fmt.Errorf("converting the %s: %w", kind, err)
	}
	obj := command.NewFederated(kind)
	obj.SetNamespace(op.namespace)
	obj.SetName(name)
	obj.Object["spec"] = fields
	if err := op.Create(ctx, obj); err != nil {
		return err
	}
	step := fmt.Sprintf("Delivering the new %s %s to %s", obj.GetKind(), name, op.cluster)
	return op.progress.Wait(ctx, step, func() (status.Condition, error) { return op.isDelivered(ctx, obj) })
}

func (op serverOperation) isDelivered(ctx context.Context, obj *unstructured.Unstructured) (status.Condition, error) {
	if err := op.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return status.Condition{}, err
	}
	federated, err := command.Decode(obj)
	if err != nil {
		return status.Condition{}, err
	}
	ready := status.ReadyOf(federated)
	at := slices.IndexFunc(federated.Status.Clusters, func(cluster kubefed.ClusterStatus) bool { return cluster.Name == op.cluster })
	switch {
	case federated.Status.ObservedGeneration != federated.Generation:
		return ready, nil
	case at < 0:
		return ready, fmt.Errorf("%s is not delivered: %s", obj.GetName(), progress.OneLine(ready.Message))
	}
	cluster := federated.Status.Clusters[at]
	if cluster.Status == "" || cluster.Status == skerrymeta.ReasonPending {
		return status.Condition{OK: cluster.Status == "", Message: cluster.Message}, nil
	}
	return ready, fmt.Errorf("%s is not delivered to %s: %s", obj.GetName(), op.cluster, progress.OneLine(cluster.Message))
}

// backupOfServer is a MinecraftBackup, or a federated one with its clusters.
type backupOfServer struct {
	name, server string
	federated    bool
	clusters     []string
}

// federatedBackups returns none on a cluster that is no hub, or for a user who may not list them.
func (op serverOperation) federatedBackups(ctx context.Context) ([]backupOfServer, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(command.NewFederated(backupKind + "List").GroupVersionKind())
	err := op.List(ctx, list, client.InNamespace(op.namespace))
	if status.IgnoreAbsent(err) != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("listing the FederatedMinecraftBackups: %w", err)
	}
	var backups []backupOfServer
	for _, item := range list.Items {
		federated, err := command.Decode(&item)
		if err != nil {
			return nil, err
		}
		server, _, _ := unstructured.NestedString(item.Object, "spec", "template", "spec", "server")
		backup := backupOfServer{name: item.GetName(), server: server, federated: true, clusters: command.ClustersOf(federated)}
		backups = append(backups, backup)
	}
	return backups, nil
}

// findBackup prefers a FederatedMinecraftBackup to a local one of the name, which may be its copy.
func (op serverOperation) findBackup(ctx context.Context, name string) (backupOfServer, error) {
	federated, err := op.federatedBackups(ctx)
	if err != nil {
		return backupOfServer{}, err
	}
	for _, backup := range federated {
		if backup.name == name {
			return backup, nil
		}
	}
	local := &minecraftv1.MinecraftBackup{}
	err = op.find(ctx, client.ObjectKey{Namespace: op.namespace, Name: name}, local)
	return backupOfServer{name: name, server: local.Spec.Server}, err
}

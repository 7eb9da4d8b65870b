package action

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftservers/status;minecraftdeployments/status,verbs=patch

// wake wakes all that the command names, and waits until it is ready. It passes over a workload's stopped members.
func wake(ctx context.Context, run *Run) error {
	name := run.Command.Spec.Server
	return run.Until(ctx, func() (bool, error) {
		awake, err := run.wakeDeployment(ctx)
		if err != nil || !awake {
			return false, err
		}
		servers, err := run.servers(ctx)
		if err != nil {
			return false, err
		}
		ready := 0
		var waiting []*minecraftv1.MinecraftServer
		for _, server := range servers {
			switch {
			case server.Spec.Stopped || server.Retiring():
			case server.Open():
				ready++
			default:
				waiting = append(waiting, &server)
			}
		}
		if ready == 0 && len(waiting) == 0 {
			return false, fmt.Errorf(`%s is stopped, or has no replicas: "skerry mc start" starts a stopped server`, name)
		}
		if len(waiting) > 0 {
			return false, run.wakeServers(ctx, waiting)
		}
		run.Say("%s is ready", name)
		return true, nil
	})
}

// wakeDeployment is true once the deployment that the command names has a ready server, or if it names none.
func (r *Run) wakeDeployment(ctx context.Context) (bool, error) {
	target, err := r.target(ctx)
	if err != nil {
		return false, err
	}
	deployment, isDeployment := target.Object.(*minecraftv1.MinecraftDeployment)
	if !isDeployment || target.IsServer() {
		return true, nil
	}
	if deployment.Status.Asleep {
		r.Say("waking %s", deployment.Name)
		return false, r.clearSleep(ctx, deployment)
	}
	wantsNone := deployment.Spec.Replicas != nil && *deployment.Spec.Replicas == 0
	if deployment.Status.Ready > 0 || wantsNone {
		return true, nil
	}
	ready := status.ReadyOf(deployment)
	r.Say("waiting for %s: %s", deployment.Name, ready.Message)
	return false, refusedSpec(deployment.Name, ready)
}

// wakeServers takes at least one server that is not ready.
func (r *Run) wakeServers(ctx context.Context, servers []*minecraftv1.MinecraftServer) error {
	for _, server := range servers {
		if err := refusedSpec(server.Name, status.ReadyOf(server)); err != nil {
			return err
		}
		if !server.Status.Asleep {
			continue
		}
		if err := r.clearSleep(ctx, server); err != nil {
			return err
		}
	}
	r.Say("waiting for %s: %s", servers[0].Name, status.ReadyOf(servers[0]).Message)
	return nil
}

func (r *Run) clearSleep(ctx context.Context, obj client.Object) error {
	if err := r.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(minecraftv1.WakePatch))); err != nil {
		return fmt.Errorf("waking %s: %w", obj.GetName(), err)
	}
	return nil
}

// refusedSpec is an error if waiting cannot help.
func refusedSpec(name string, ready status.Condition) error {
	if ready.Reason == skerrymeta.ReasonInvalidSpec {
		return fmt.Errorf("%s cannot start: %s", name, ready.Message)
	}
	return nil
}

func awaitStopped(ctx context.Context, run *Run) error {
	return run.awaitEach(ctx, "stopped", func(server *minecraftv1.MinecraftServer) (bool, error) {
		if !server.Spec.Stopped {
			run.Say("waiting for the edit to reach %s", server.Name)
			return false, nil
		}
		err := run.Get(ctx, client.ObjectKeyFromObject(server), &corev1.Pod{})
		if apierrors.IsNotFound(err) {
			// Until the server's controller has seen the edit, it may still make a pod.
			return server.Status.ObservedGeneration == server.Generation && !server.Status.Ready, nil
		}
		run.Say("%s", whyNotDown(server))
		return false, err
	})
}

func awaitStarted(ctx context.Context, run *Run) error {
	return run.awaitEach(ctx, "ready", func(server *minecraftv1.MinecraftServer) (bool, error) {
		if server.Spec.Stopped {
			run.Say("waiting for the edit to reach %s", server.Name)
			return false, nil
		}
		if server.Open() && server.Status.ObservedGeneration == server.Generation {
			return true, nil
		}
		return false, run.wakeServers(ctx, []*minecraftv1.MinecraftServer{server})
	})
}

// awaitEach waits until each server that the command names is in a state.
func (r *Run) awaitEach(ctx context.Context, state string, isInState func(*minecraftv1.MinecraftServer) (bool, error)) error {
	return r.Until(ctx, func() (bool, error) {
		servers, err := r.servers(ctx)
		if err != nil {
			return false, err
		}
		servers = slices.DeleteFunc(servers, func(server minecraftv1.MinecraftServer) bool { return server.Retiring() })
		if len(servers) == 0 && r.Command.Spec.Action == minecraftv1.ActionStart {
			r.Say("%s has no server yet: check its spec.replicas", r.Command.Spec.Server)
			return false, nil
		}
		for _, server := range servers {
			reached, err := isInState(&server)
			if !reached || err != nil {
				return false, err
			}
		}
		r.Say("%s is %s", r.Command.Spec.Server, state)
		return true, nil
	})
}

package labtest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/kubefed"
)

// AwaitWorld waits until a federated object reports on a server's world at its present generation, and that passes the check.
func (c *Cluster) AwaitWorld(obj *unstructured.Unstructured, server string, check func(kubefed.WorldStatus) error) {
	c.t.Helper()
	c.Await(obj, func() error {
		decoded, err := federation.Decode(obj)
		if err != nil {
			return err
		}
		for _, world := range decoded.Status.Worlds {
			if world.Server == server && decoded.Status.ObservedGeneration == decoded.Generation {
				return check(world)
			}
		}
		return fmt.Errorf("there is no current report on the world of %s: %+v", server, decoded.Status)
	})
}

// AwaitHome waits until a world is on a cluster, and is not moving.
func (c *Cluster) AwaitHome(obj *unstructured.Unstructured, server, cluster string) {
	c.t.Helper()
	c.AwaitWorld(obj, server, func(world kubefed.WorldStatus) error {
		if world.Cluster != cluster || world.Move != nil {
			return fmt.Errorf("want the world at rest on %s, and it is on %s with the move %+v", cluster, world.Cluster, world.Move)
		}
		return nil
	})
}

// AwaitMove waits until a world's move is in a phase.
func (c *Cluster) AwaitMove(obj *unstructured.Unstructured, server string, phase minecraftv1.MovePhase) {
	c.t.Helper()
	c.AwaitWorld(obj, server, func(world kubefed.WorldStatus) error {
		if world.Move == nil || world.Move.Phase != string(phase) {
			return fmt.Errorf("want the phase %s, and the world is on %s with the move %+v", phase, world.Cluster, world.Move)
		}
		return nil
	})
}

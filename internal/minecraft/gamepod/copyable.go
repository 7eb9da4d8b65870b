package gamepod

import (
	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// RestorePending is true until a server has the world that its spec.restoreFrom names.
func RestorePending(server *minecraftv1.MinecraftServer) bool {
	return server.Spec.RestoreFrom != nil && server.Status.Restored != RestoreID(server.Spec.RestoreFrom)
}

// BeingReplaced is true while a restore or an import may change a server's world.
func BeingReplaced(server *minecraftv1.MinecraftServer) bool {
	return RestorePending(server) || server.Status.Hold != nil
}

// Settled is true if a server is ready, stopped or asleep, so that its world can be copied. game is its pod, or nil.
func Settled(server *minecraftv1.MinecraftServer, game *corev1.Pod) bool {
	if game == nil {
		return server.Spec.Stopped || server.Status.Asleep
	}
	return game.DeletionTimestamp == nil && server.Status.Ready
}

// GameOrDraft returns the game's pod, or if that is nil, the one that the server would get.
func GameOrDraft(server *minecraftv1.MinecraftServer, game *corev1.Pod, image string) (*corev1.Pod, error) {
	if game != nil {
		return game, nil
	}
	plan, err := Draft(server, image)
	return plan.Pod, err
}

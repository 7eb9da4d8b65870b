package gamepod

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/content"
)

func isGeyserPort(port corev1.ContainerPort) bool {
	return port.Protocol == corev1.ProtocolUDP && port.ContainerPort == minecraftv1.DefaultBedrockPort
}

// declareGeyserPort gives the port no name, which the template might use already.
func (b *builder) declareGeyserPort() {
	if b.spec.Bedrock == nil || slices.ContainsFunc(b.game.Ports, isGeyserPort) {
		return
	}
	b.game.Ports = append(b.game.Ports, corev1.ContainerPort{Protocol: corev1.ProtocolUDP, ContainerPort: minecraftv1.DefaultBedrockPort})
}

// bedrockPort is zero without spec.bedrock.
func (b *builder) bedrockPort() int32 {
	if b.spec.Bedrock == nil {
		return 0
	}
	return b.spec.Bedrock.PublicPort()
}

// bedrockContent is nil without spec.bedrock.
func (b *builder) bedrockContent() *content.Bedrock {
	wanted := b.spec.Bedrock
	if wanted == nil {
		return nil
	}
	return &content.Bedrock{Geyser: wanted.Geyser, Floodgate: wanted.Floodgate, Last: b.server.Status.Bedrock.BedrockBuilds}
}

// BedrockPort returns the public port that a pod's Geyser tells its players, or zero for a pod that has none.
func BedrockPort(pod *corev1.Pod) int32 { return setupOf(pod).BedrockPort }

// BedrockBuilds returns what a pod has installed. found is false until it has said so.
func BedrockBuilds(pod *corev1.Pod) (builds minecraftv1.BedrockBuilds, found bool) {
	for _, container := range pod.Status.InitContainerStatuses {
		ended := container.State.Terminated
		if container.Name != "skerry-"+TaskConfigure || ended == nil || ended.ExitCode != 0 {
			continue
		}
		err := json.Unmarshal([]byte(ended.Message), &builds)
		// The record that they come from is on the game's volume, where anything may have written it.
		isValid := func(build string) bool { return build == "" || content.IsBuild(build) }
		return builds, err == nil && isValid(builds.Geyser) && isValid(builds.Floodgate)
	}
	return builds, false
}

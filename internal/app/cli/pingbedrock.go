package cli

import (
	"context"
	"fmt"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/minecraft/bedrock"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

// pingBedrock takes control characters out of the texts, as JSON would escape only some of them.
func pingBedrock(ctx context.Context, target string) (pingResult, error) {
	address, err := mcproto.WithDefaultPort(target, minecraftv1.DefaultBedrockPort)
	if err != nil {
		return pingResult{}, err
	}
	pong, latency, err := bedrock.Ping(ctx, address)
	if err != nil {
		return pingResult{}, fmt.Errorf("no Bedrock status from %s: %w", address, err)
	}
	return pingResult{
		Address:       address,
		Version:       mcproto.Version{Name: progress.OneLine(pong.Version), Protocol: pong.Protocol},
		Players:       &mcproto.Players{Online: pong.Online, Max: pong.Max},
		MOTD:          progress.OneLine(mcproto.Chat(pong.MOTD).Plain()),
		Latency:       float64(latency.Microseconds()) / 1000,
		BroadcastPort: pong.Port,
	}, nil
}

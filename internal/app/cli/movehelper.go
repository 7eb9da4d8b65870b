package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"

	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/minecraft/worldsync"
)

// runMovePod sends or receives a world, until its pod is deleted.
func runMovePod(ctx context.Context, job worldsync.Job) error {
	key, listener, err := listenForStreams(ctx)
	if err != nil {
		return err
	}
	// Most of the memory is the list of files, and the copy makes little garbage, so collecting it early costs little.
	debug.SetGCPercent(40)
	return worldsync.Run(ctx, job, key, listener)
}

// listenForStreams returns a helper pod's key, and its open port.
func listenForStreams(ctx context.Context) (stream.Key, net.Listener, error) {
	key, err := stream.ParseKey(os.Getenv(gamepod.KeyVariable))
	if err != nil {
		return stream.Key{}, nil, fmt.Errorf("reading $%s: %w", gamepod.KeyVariable, err)
	}
	host := os.Getenv("POD_IP")
	if host == "" {
		return stream.Key{}, nil, errors.New("$POD_IP is not set, so there is no address to listen on")
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", gamepod.Address(host, stream.PodPort))
	return key, listener, err
}

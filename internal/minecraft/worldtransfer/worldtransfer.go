// Package worldtransfer is what the pods of "skerry mc import" and "skerry mc export" do on a server's volume.
// The agent is their only peer, and passes the world on between them and the user.
package worldtransfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/minecraft/worldfiles"
)

const (
	// BufferSize gathers a world's small files into fewer frames.
	BufferSize = 256 << 10
	// patience is how long a pod waits for an agent, which may have been killed.
	patience = 5 * time.Minute
)

// Job is a pod's argument.
type Job struct {
	// Dir is the game's folder.
	Dir string `json:"dir"`
	// Level is the level-name that the server's spec sets. Unset, it is that of its server.properties.
	Level string `json:"level,omitempty"`
	// Peer is the agent's public key.
	Peer string `json:"peer,omitempty"`

	// Capacity is the size of an import's volume claim, which not every volume enforces. Zero is unknown.
	Capacity int64 `json:"capacity,omitempty"`
	// OneFolder is true if the server is known to look for the Nether and the End inside the world's folder only.
	OneFolder bool `json:"oneFolder,omitempty"`

	// Scratch is the folder for an export's local copy.
	Scratch string `json:"scratch,omitempty"`
	// RCON is the address of the game's console. It is empty if the game is not running.
	RCON string `json:"rcon,omitempty"`
}

// Message is what the user, the agent and the pod tell each other. An empty one says that a step is done.
type Message struct {
	// World announces the bytes that follow.
	World worldfiles.Summary `json:"world,omitzero"`
	// LeftOut names the first of the things that an export cannot take along.
	LeftOut []string `json:"leftOut,omitempty"`
}

// Agent is a pod's end of a command.Stream.
type Agent interface {
	io.ReadWriter
	Send(message any) error
	Receive(message any) error
}

// AcceptAgent returns the first connection that has the agent's key, and closes the listener.
func (j Job) AcceptAgent(ctx context.Context, listener net.Listener, key stream.Key) (net.Conn, error) {
	defer listener.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the agent has not connected"))
	defer cancel()
	stopWatching := context.AfterFunc(ctx, func() { listener.Close() })
	defer stopWatching()
	keys := func(stream.Hello) (stream.Key, []string, bool) { return key, []string{j.Peer}, true }
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil, errors.Join(context.Cause(ctx), err)
		}
		secured, _, _, err := stream.Accept(ctx, conn, keys)
		if err == nil {
			return secured, nil
		}
	}
}

// open returns the game's folder and the name of the world's folder in it.
func (j Job) open() (root *os.Root, level string, err error) {
	root, err = os.OpenRoot(j.Dir)
	if err != nil {
		return nil, "", fmt.Errorf("opening the server's volume: %w", err)
	}
	level, err = j.levelName(root)
	if err != nil {
		root.Close()
		return nil, "", err
	}
	return root, level, nil
}

package action

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/streamroute"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/stream"
)

// +kubebuilder:rbac:roleName=skerry-agent,namespace=skerry-system,groups="",resources=services,verbs=get
// +kubebuilder:rbac:roleName=skerry-agent,groups=fleet.skerry.dev,resources=connectionhubs,verbs=get

const (
	// PodIPVariable holds the address that the agent listens on for streams.
	PodIPVariable = "POD_IP"

	// connectTime lets the user try each router in turn.
	connectTime = 2 * command.StartTime
	// lingerTime is how long the user has to read the outcome. Closing with unread data would reset the connection.
	lingerTime  = 10 * time.Second
	acceptPause = 100 * time.Millisecond
)

// serve waits for the command's one connection, and carries the action out on it.
func (r *Runner) serve(ctx context.Context, run *Run) {
	conn, err := r.awaitUser(ctx, run)
	if err != nil {
		finish(ctx, run, err)
		return
	}
	// The stream marks its own end, and TLS's would only meet a user who has gone.
	hangUp := func() { conn.NetConn().Close() }
	defer hangUp()
	context.AfterFunc(ctx, hangUp)
	acting, input := run.watchUser(ctx, conn)
	defer input.Close()
	run.Stream = command.NewStream(struct {
		io.Reader
		io.Writer
	}{input, conn})
	run.setPhase(minecraftv1.CommandRunning, "")

	outcome := r.act(acting, run)
	if outcome != nil && acting.Err() != nil {
		outcome = context.Cause(acting)
	}
	run.SetStatus(func(status *minecraftv1.MinecraftCommandStatus) { status.Holding = false })
	// The hub deletes a command that has finished, which would cut off a slow reader.
	linger := lingerTime
	if outcome == nil {
		linger = command.Timeout(run.Command)
	}
	giveUp := time.AfterFunc(linger, hangUp)
	defer giveUp.Stop()
	if err := run.Stream.End(outcome); err == nil {
		_, _ = io.Copy(io.Discard, input) // It ends when the user hangs up.
	}
	finish(ctx, run, outcome)
}

// watchUser reads ahead of the action, to end its context as soon as the user hangs up. It returns what is read.
func (r *Run) watchUser(ctx context.Context, conn io.Reader) (context.Context, io.ReadCloser) {
	acting, stop := context.WithCancelCause(ctx)
	input, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, conn)
		feed.CloseWithError(err)
		if !r.outlastsUser.Load() {
			stop(errors.New("the user has hung up"))
		}
	}()
	context.AfterFunc(ctx, func() { stop(nil) })
	return acting, input
}

func (r *Runner) awaitUser(ctx context.Context, run *Run) (*tls.Conn, error) {
	if run.Command.Spec.ClientKey == "" {
		return nil, fmt.Errorf("the action %s needs spec.clientKey", run.Command.Spec.Action)
	}
	address, err := r.listen()
	if err != nil {
		return nil, err
	}
	routers := r.ownRouters(ctx, run.Command)
	run.SetStatus(func(status *minecraftv1.MinecraftCommandStatus) {
		status.Key = run.key.Public()
		status.Address = address
		status.Routers = routers
	})
	run.setPhase(minecraftv1.CommandListening, "waiting for the user to connect")
	select {
	case conn := <-run.connected:
		return conn, nil
	case <-time.After(connectTime):
		return nil, errors.New("nobody has opened the command's stream")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ownRouters returns nothing for a copy, whose routers the hub knows. Without any, the user goes through a port-forward.
func (r *Runner) ownRouters(ctx context.Context, stored *minecraftv1.MinecraftCommand) []string {
	if stored.Labels[minecraftv1.CommandLabel] != "" {
		return nil
	}
	routers, err := streamroute.FromOutside(ctx, r.Reader, "")
	if err != nil {
		log.FromContext(ctx).V(1).Info("Found no address of the router", "cause", err)
	}
	return routers
}

// listen returns the address of the one listener, which it opens at the first call.
func (r *Runner) listen() (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.address != "" {
		return r.address, nil
	}
	// An agent that is in no pod can serve only a router on its own machine.
	address := net.JoinHostPort(cmp.Or(os.Getenv(PodIPVariable), "127.0.0.1"), strconv.Itoa(stream.PodPort))
	var config net.ListenConfig
	listener, err := config.Listen(r.ctx, "tcp", address)
	if err != nil {
		return "", fmt.Errorf("the agent cannot listen for streams: %w", err)
	}
	context.AfterFunc(r.ctx, func() { listener.Close() })
	go r.acceptAll(r.ctx, listener)
	r.address = listener.Addr().String()
	return r.address, nil
}

func (r *Runner) acceptAll(ctx context.Context, listener net.Listener) {
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			// Running out of descriptors passes.
			time.Sleep(acceptPause)
			continue
		}
		go r.admit(ctx, conn)
	}
}

// admit hands a connection to the run that it asks for, if it has that command's key and is its first.
func (r *Runner) admit(ctx context.Context, conn net.Conn) {
	var run *Run
	secured, _, _, err := stream.Accept(ctx, conn, func(hello stream.Hello) (stream.Key, []string, bool) {
		run = r.find(client.ObjectKey{Namespace: hello.Namespace, Name: hello.ID})
		if run == nil {
			return stream.Key{}, nil, false
		}
		status, _ := run.state()
		return run.key, []string{run.Command.Spec.ClientKey}, status.Phase == minecraftv1.CommandListening
	})
	if err != nil {
		log.FromContext(ctx).V(1).Info("Refused a stream", "cause", err)
		conn.Close()
		return
	}
	select {
	case run.connected <- secured:
	case <-time.After(time.Second):
		// The run takes one connection, and another has come first.
		conn.Close()
	}
}

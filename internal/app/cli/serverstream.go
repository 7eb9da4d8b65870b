package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/operate"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/stream"
)

const (
	listenPoll = 50 * time.Millisecond
	// progressPoll is slow, as a stream may be open for hours.
	progressPoll = 2 * time.Second
	// causeTime is how long the status may take to say why a stream was cut.
	causeTime = 2 * time.Second
)

// stream has a command with a stream carried out. use is the user's side, and the action's own error counts after it.
func (op serverOperation) stream(ctx context.Context, spec minecraftv1.MinecraftCommandSpec, use func(*command.Stream) error) error {
	key := stream.NewKey()
	spec.ClientKey = key.Public()
	created, err := op.create(ctx, spec)
	if err != nil {
		return err
	}
	defer op.discard(ctx, created)
	listening, err := op.awaitListening(ctx, created)
	if err != nil {
		return err
	}

	open, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := operate.Dialer{Reader: op, Config: op.config, Key: key, Router: op.router}.Dial(open, listening)
	if err != nil {
		return errors.New(progress.OneLine(err.Error()))
	}
	context.AfterFunc(open, func() { conn.Close() })
	go op.showProgress(open, created)

	ends := command.NewStream(conn)
	err = use(ends)
	if err == nil {
		_ = ends.CloseWrite() // If that matters, the read fails too.
		_, err = io.Copy(io.Discard, ends)
	}
	return op.explain(ctx, created, err)
}

func (op serverOperation) awaitListening(
	ctx context.Context, created *minecraftv1.MinecraftCommand,
) (*minecraftv1.MinecraftCommand, error) {
	latest := created
	ctx, cancel := context.WithTimeout(ctx, 2*command.StartTime)
	defer cancel()
	err := wait.PollUntilContextCancel(ctx, listenPoll, false, func(ctx context.Context) (bool, error) {
		current, err := op.reread(ctx, created)
		if err != nil {
			return false, err
		}
		latest = current
		return current.Status.Phase == minecraftv1.CommandListening, failureOf(current)
	})
	if err != nil && ctx.Err() != nil {
		return nil, endedEarly(ctx, status.ReadyOf(latest).Message)
	}
	return latest, err
}

func endedEarly(ctx context.Context, cause string) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return errors.New("interrupted")
	}
	return fmt.Errorf("timed out: %s", progress.OneLine(cause))
}

// showProgress prints each message of a running command that lasts, until ctx ends.
func (op serverOperation) showProgress(ctx context.Context, created *minecraftv1.MinecraftCommand) {
	var seen, shown string
	_ = wait.PollUntilContextCancel(ctx, progressPoll, false, func(ctx context.Context) (bool, error) { // It only ends with ctx.
		current, err := op.reread(ctx, created)
		if err == nil && current.Status.Phase == minecraftv1.CommandRunning {
			message := status.ReadyOf(current).Message
			if message == seen && message != shown && message != "" {
				op.progress.Step("%s", message)
				shown = message
			}
			seen = message
		}
		return false, nil
	})
}

// explain gives the cause of a stream that was cut, if the command's status has it. An error may hold another cluster's text.
func (op serverOperation) explain(ctx context.Context, created *minecraftv1.MinecraftCommand, streamErr error) error {
	if streamErr == nil {
		return nil
	}
	if ctx.Err() != nil {
		return endedEarly(ctx, "the command has not ended: give a longer --timeout")
	}
	if errors.Is(streamErr, command.ErrCut) {
		cause := wait.PollUntilContextTimeout(ctx, 4*listenPoll, causeTime, true, func(context.Context) (bool, error) {
			current, err := op.reread(ctx, created)
			if err != nil {
				return false, err
			}
			return false, failureOf(current)
		})
		if !wait.Interrupted(cause) {
			streamErr = fmt.Errorf("%w: %w", command.ErrCut, cause)
		}
	}
	return errors.New(progress.OneLine(streamErr.Error()))
}

// receiveAll reads messages until the stream's end.
func receiveAll[T any](from *command.Stream) ([]T, error) {
	var all []T
	for {
		var message T
		err := from.Receive(&message)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, message)
	}
}

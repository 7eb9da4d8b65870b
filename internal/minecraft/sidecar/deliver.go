package sidecar

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

const answerTimeout = 15 * time.Second

var errNoAnswer = fmt.Errorf("no answer came within %s", answerTimeout)

// Console joins in and out to a container's standard streams, until ctx or the container ends.
type Console func(ctx context.Context, in io.Reader, out io.Writer) error

// reloads has each proxy's command, and a part of what it prints when that has worked and when it has not.
var reloads = map[minecraftv1.ConfigurationMode]struct{ command, success, failure string }{
	minecraftv1.ModeVelocity: {
		command: "velocity reload",
		success: "Velocity configuration successfully reloaded",
		failure: "Unable to reload your Velocity configuration",
	},
	minecraftv1.ModeBungeeCord: {
		command: "greload",
		success: "BungeeCord has been reloaded",
		failure: "An internal error occurred whilst executing this command",
	},
}

// Send hands a sidecar its orders.
func Send(ctx context.Context, sidecar Console, orders Orders) (Receipt, error) {
	orders.ID = rand.Text()
	encoded, err := json.Marshal(orders)
	if err != nil {
		return Receipt{}, fmt.Errorf("encoding the list: %w", err)
	}
	// The first line feed ends what a broken connection may have left.
	line, err := ask(ctx, sidecar, "\n"+string(encoded), orders.ID)
	if err != nil {
		return Receipt{}, fmt.Errorf("handing the list to the sidecar: %w", err)
	}
	var reply answer
	if err := json.Unmarshal([]byte(line), &reply); err != nil {
		return Receipt{}, fmt.Errorf("decoding the sidecar's answer: %w", err)
	}
	if reply.Error != "" {
		return Receipt{}, errors.New(reply.Error)
	}
	return reply.Receipt, nil
}

// Reload has a proxy read its file again. What the proxy prints stays out of the error, as it may quote that file.
func Reload(ctx context.Context, proxy Console, mode minecraftv1.ConfigurationMode) error {
	reload := reloads[mode]
	line, err := ask(ctx, proxy, reload.command, reload.success, reload.failure)
	if errors.Is(err, errNoAnswer) {
		return fmt.Errorf("typing %q: %w, so see that the proxy reads its standard input, and logs in English", reload.command, err)
	}
	if err != nil {
		return fmt.Errorf("typing %q: %w", reload.command, err)
	}
	if !strings.Contains(line, reload.success) {
		return fmt.Errorf("the proxy has refused its file at %q, and its log says why", reload.command)
	}
	return nil
}

// ask types a line, and returns the first one of the output that has one of the marks.
func ask(ctx context.Context, console Console, question string, marks ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errNoAnswer)
	defer cancel()
	// A runtime ends the output together with the input, so that stays open.
	silence, endInput := io.Pipe()
	defer endInput.Close()
	output, out := io.Pipe()
	defer output.Close()
	go func() {
		err := console(ctx, io.MultiReader(strings.NewReader(question+"\n"), silence), out)
		out.CloseWithError(cmp.Or(context.Cause(ctx), err, errors.New("the container has ended")))
	}()

	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return "", err
		}
		for _, mark := range marks {
			if strings.Contains(line, mark) {
				return line, nil
			}
		}
	}
}

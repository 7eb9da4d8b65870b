package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"skerry.dev/skerry/internal/minecraft/rcon"
)

const (
	commandTimeout = 10 * time.Second
	// saveTimeout is under the minute after which the game's watchdog ends a stalled server.
	saveTimeout  = 55 * time.Second
	quietTime    = 2 * time.Second
	regionSuffix = ".mca"
)

var errChanged = errors.New("the world changed while it was copied")

// atRest calls write, which copies the world, and fails unless the world was at rest throughout.
func (b Backup) atRest(ctx context.Context, root *os.Root, outcome *Outcome, write func() error) error {
	switch {
	case b.RCON == "":
		return b.whileUnchanged(root, "", write)
	case b.SkipFlush:
		return b.whileNotSaving(ctx, outcome, func() error { return b.onceWritten(ctx, root, write) })
	}
	return b.whileNotSaving(ctx, outcome, write)
}

// whileUnchanged fails if a file whose name ends in suffix changes during write.
func (b Backup) whileUnchanged(root *os.Root, suffix string, write func() error) error {
	before, err := fingerprint(root, b.Exclude, suffix)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	after, err := fingerprint(root, b.Exclude, suffix)
	if err != nil {
		return errors.Join(errChanged, err)
	}
	if after != before {
		return errChanged
	}
	return nil
}

// onceWritten waits for the region files to come to rest: without "flush", the game answers while it is still writing.
func (b Backup) onceWritten(ctx context.Context, root *os.Root, write func() error) error {
	pause := func() error {
		time.Sleep(quietTime)
		return context.Cause(ctx)
	}
	var err error
	for range saveTimeout / quietTime {
		err = b.whileUnchanged(root, regionSuffix, pause)
		if !errors.Is(err, errChanged) {
			break
		}
	}
	if err != nil {
		return err
	}
	return b.whileUnchanged(root, regionSuffix, write)
}

// whileNotSaving turns saving back on over the same connection, which also proves that the game has not died meanwhile.
func (b Backup) whileNotSaving(ctx context.Context, outcome *Outcome, write func() error) (err error) {
	dialCtx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	console, err := rcon.Dial(dialCtx, b.RCON, b.Password)
	if err != nil {
		return fmt.Errorf("a running server is backed up through RCON: %w", err)
	}
	defer console.Close()

	outcome.Saving = false
	since := time.Now()
	defer func() {
		resumeErr := b.resumeSaving(context.WithoutCancel(ctx), console, since, outcome)
		err = cmp.Or(err, resumeErr)
	}()
	if err := runCommand(ctx, console, commandTimeout, "save-off"); err != nil {
		return err
	}
	save := "save-all flush"
	if b.SkipFlush {
		save = "save-all"
	}
	if err := runCommand(ctx, console, saveTimeout, save); err != nil {
		return err
	}
	return write()
}

// resumeSaving fails if the console that turned saving off has been lost, even if a new one can turn it on.
func (b Backup) resumeSaving(ctx context.Context, console *rcon.Client, offSince time.Time, outcome *Outcome) error {
	err := runCommand(ctx, console, commandTimeout, "save-on")
	outcome.SavingOff = time.Since(offSince)
	if err == nil {
		outcome.Saving = true
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	_, retryErr := rcon.Once(ctx, b.RCON, b.Password, "save-on")
	outcome.Saving = retryErr == nil
	return fmt.Errorf("the server died or stalled while its world was copied: %w", err)
}

// runCommand also fails if the game's answer says that the command did.
func runCommand(ctx context.Context, console *rcon.Client, timeout time.Duration, command string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := console.Run(ctx, command)
	if err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	if strings.HasPrefix(answer, "Unknown") {
		return fmt.Errorf("the game lacks this command, as Folia does, so back it up while it is asleep or stopped: %s: %s", command, answer)
	}
	notSaved := strings.Contains(answer, "Unable to save") || strings.Contains(answer, "Saving failed")
	if notSaved {
		return fmt.Errorf("%s: %s", command, answer)
	}
	return nil
}

// fingerprint changes whenever a file does whose name ends in suffix.
func fingerprint(root *os.Root, exclude []string, suffix string) (string, error) {
	var text strings.Builder
	err := walk(root, exclude, func(name string, info fs.FileInfo) error {
		if strings.HasSuffix(name, suffix) {
			fmt.Fprintln(&text, name, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return text.String(), err
}

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
	"skerry.dev/skerry/internal/minecraft/sidecar"
	"skerry.dev/skerry/internal/minecraft/world"
)

// maxReport leaves room under the 4,096 bytes that a kubelet keeps, if every byte has to be escaped.
const maxReport = 600

// helper is what the agent's pods run on a server's files.
func helper() *cobra.Command {
	cmd := &cobra.Command{Use: "helper", Hidden: true}
	cmd.AddCommand(
		jobCommand(gamepod.TaskConfigure, runConfigure),
		jobCommand(gamepod.TaskRefresh, runRefresh),
		jobCommand(gamepod.TaskBackends, runBackends),
		jobCommand(gamepod.RoleRestore, runRestore),
		jobCommand(gamepod.TaskFinish, runFinish),
		jobCommand(gamepod.RoleBackup, runBackup),
		jobCommand(gamepod.RoleCheck, runCheck),
		jobCommand(gamepod.RoleList, runList),
		jobCommand(gamepod.RoleMove, runMovePod),
		jobCommand(gamepod.TaskInstall, runInstall),
	)
	cmd.AddCommand(transferHelpers()...)
	return cmd
}

// jobCommand returns a command whose one argument is a job in JSON.
func jobCommand[Job any](name string, run func(context.Context, Job) error) *cobra.Command {
	return &cobra.Command{
		Use:  name + " JOB",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var job Job
			if err := json.Unmarshal([]byte(args[0]), &job); err != nil {
				return fmt.Errorf("decoding the job: %w", err)
			}
			return run(cmd.Context(), job)
		},
	}
}

func secretsFromEnv() world.Secrets {
	return world.Secrets{
		RCON:       strings.TrimSpace(os.Getenv(gamepod.PasswordVariable)),
		Forwarding: strings.TrimSpace(os.Getenv(proxyconfig.SecretVariable)),
	}
}

func runConfigure(ctx context.Context, job gamepod.Configuration) error {
	job.Secret = secretsFromEnv().Forwarding
	if err := job.Run(ctx); err != nil || job.Content.Bedrock == nil {
		return err
	}
	builds, err := job.Content.InstalledBuilds(job.Dir)
	if err != nil {
		return err
	}
	return report(builds)
}

func runRefresh(ctx context.Context, setup proxyconfig.Setup) error {
	setup.Secret = secretsFromEnv().Forwarding
	setup.Refresh(ctx)
	return nil
}

func runBackends(ctx context.Context, job gamepod.BackendsJob) error {
	return sidecar.Run(ctx, job, os.Stdin, os.Stdout)
}

func runBackup(ctx context.Context, backup world.Backup) error {
	secrets := secretsFromEnv()
	backup.Password = secrets.RCON
	backup.ForwardingSecret = secrets.Forwarding
	backup.ScratchLimit, _ = strconv.ParseInt(os.Getenv(gamepod.DiskLimitVariable), 10, 64) // Without one, there is no limit.
	outcome := backup.Run(ctx)
	outcome.Error = status.Clip(outcome.Error, maxReport)
	reportErr := report(outcome)
	if outcome.Error != "" {
		return errors.New(outcome.Error)
	}
	if outcome.Size > 0 {
		fmt.Printf("Stored %s, %d bytes\n", backup.Archive, outcome.Size)
	}
	return reportErr
}

func runRestore(ctx context.Context, restore world.Restore) error {
	restore.Secrets = secretsFromEnv()
	outcome := restore.RunIfNewest(ctx)
	outcome.Error = status.Clip(outcome.Error, maxReport)
	reportErr := report(outcome)
	if outcome.Error != "" {
		return errors.New(outcome.Error)
	}
	return reportErr
}

func runFinish(_ context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return world.FinishSwap(root)
}

func runCheck(ctx context.Context, check world.Check) error {
	if err := check.Run(ctx); err != nil {
		return errors.New(status.Clip(err.Error(), maxReport))
	}
	return nil
}

func runList(ctx context.Context, storage world.Location) error {
	entries, err := storage.List(ctx)
	if err != nil {
		return errors.New(status.Clip(err.Error(), maxReport))
	}
	encoder := json.NewEncoder(os.Stdout)
	for _, entry := range entries {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	return nil
}

// runInstall copies this program to target, for a container of another image to run.
func runInstall(_ context.Context, target string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.Open(self)
	if err != nil {
		return err
	}
	defer program.Close()
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, program)
	return errors.Join(err, file.Close())
}

// report leaves the outcome in the pod's status, through a file that only a node makes.
func report(outcome any) error {
	// The variable is for a node whose pods share its file system.
	path := cmp.Or(os.Getenv("SKERRY_TERMINATION_LOG"), corev1.TerminationMessagePathDefault)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(outcome)
	return errors.Join(err, file.Close())
}

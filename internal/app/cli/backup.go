package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
)

// storageFlags returns a function that gives the storage in the flags, or nil if there is none.
func storageFlags(cmd *cobra.Command) func() (*minecraftv1.BackupStorage, error) {
	var s3 minecraftv1.S3Storage
	flags := cmd.Flags()
	claim := flags.String("volume", "", "volume claim that holds the archives")
	bucket := flags.String("s3-bucket", "", "BUCKET or BUCKET/PREFIX that holds the archives")
	flags.StringVar(&s3.Endpoint, "s3-endpoint", "", "URL of the S3 store")
	flags.StringVar(&s3.Region, "s3-region", "", "region of the bucket")
	flags.StringVar(&s3.CredentialsSecretRef.Name, "s3-secret", "",
		"Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and ca.crt for a private certificate authority")
	cmd.MarkFlagsMutuallyExclusive("volume", "s3-bucket")
	cmd.MarkFlagsRequiredTogether("s3-bucket", "s3-endpoint", "s3-secret")
	var restic minecraftv1.ResticRepository
	flags.StringVar(&restic.PasswordSecretRef.Name, "restic-secret", "", "Secret with RESTIC_PASSWORD, which makes the storage a restic repository")
	flags.StringVar(&restic.Path, "restic-path", "", "the repository's folder in the storage")
	flags.StringVar(&restic.Image, "restic-image", "", "image with the restic program; unset, restic's own")
	return func() (*minecraftv1.BackupStorage, error) {
		storage := &minecraftv1.BackupStorage{}
		if restic != (minecraftv1.ResticRepository{}) {
			storage.Restic = &restic
		}
		s3.Bucket, s3.Prefix, _ = strings.Cut(strings.TrimPrefix(*bucket, "s3://"), "/")
		switch {
		case storage.Restic != nil && restic.PasswordSecretRef.Name == "":
			return nil, errors.New("--restic-path and --restic-image need --restic-secret")
		case s3.Bucket != "":
			storage.S3 = &s3
		case *claim != "":
			storage.Volume = &minecraftv1.VolumeStorage{ClaimName: *claim}
		case storage.Restic != nil:
			return nil, errors.New("--restic-secret needs --volume or --s3-bucket")
		default:
			return nil, nil
		}
		return storage, nil
	}
}

func newID() string { return strings.ToLower(rand.Text()[:8]) }

// backupResult is the output of "skerry mc backup". Its JSON form is a stable interface.
type backupResult struct {
	Backup  string `json:"backup"`
	Archive string `json:"archive"`
	Size    int64  `json:"size"`
	// Snapshot is restic's ID for the archive.
	Snapshot string `json:"snapshot,omitempty"`
}

func (g *globals) backup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup SERVER",
		Args:  cobra.ExactArgs(1),
		Short: "Back a server's world up now, and print the archive's name",
		Long: "Back a server's world up now, and print the archive's name.\n" +
			"With --volume or --s3-bucket, it makes a new MinecraftBackup, which is federated if the server is.\n" +
			"Without, it runs the one that the server has.",
		Example: `  # Run the MinecraftBackup that the server has
  skerry mc backup survival

  # Make a new one, to the volume claim "backups"
  skerry mc backup survival --volume backups`,
	}
	readStorage := storageFlags(cmd)
	name := cmd.Flags().String("name", "", "the MinecraftBackup to make or to run")
	return g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		storage, err := readStorage()
		if err != nil {
			return err
		}
		spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionBackup, Server: args[0], Backup: *name}
		if storage != nil {
			spec.Backup = cmp.Or(*name, spec.Server+"-"+time.Now().UTC().Format("20060102-150405"))
			spec.FirstRun = true
			if err := op.makeBackup(ctx, spec.Backup, minecraftv1.MinecraftBackupSpec{Server: spec.Server, Storage: *storage}); err != nil {
				return err
			}
		}
		ended, err := op.run(ctx, "Backing up "+spec.Server, spec)
		if err != nil {
			return err
		}
		if warning := status.ReadyOf(ended).Message; warning != "" {
			op.progress.Step("%s", warning)
		}
		archive := ended.Status.Archive
		if archive == nil {
			return errors.New(`the run has ended, but its cluster has not named the archive: "skerry mc archives" lists them`)
		}
		result := backupResult{Backup: ended.Status.Backup, Archive: archive.Name, Size: archive.Size, Snapshot: archive.Snapshot}
		return g.print(cmd.OutOrStdout(), result, printLine(progress.OneLine(result.Archive)))
	})
}

// makeBackup creates a MinecraftBackup where the server is. That of a server on another cluster is federated, so the hub sees it.
func (op serverOperation) makeBackup(ctx context.Context, name string, spec minecraftv1.MinecraftBackupSpec) error {
	target, err := command.Find(ctx, op, op.namespace, spec.Server)
	switch {
	case errors.Is(err, command.ErrNotFound) && op.cluster != "":
		// A pack has made the server there.
	case err != nil:
		return err
	case !target.IsServer():
		return fmt.Errorf(`%s is a %s: name one of its servers, which "skerry mc players %[1]s" lists`, target.Name, target.Kind)
	case target.Federated == nil && op.cluster == "":
		return op.Create(ctx, &minecraftv1.MinecraftBackup{ObjectMeta: metav1.ObjectMeta{Namespace: op.namespace, Name: name}, Spec: spec})
	}
	op.cluster, err = op.oneCluster(spec.Server, target.Clusters())
	if err != nil {
		return err
	}
	return federateOne(ctx, op, backupKind, name, spec)
}

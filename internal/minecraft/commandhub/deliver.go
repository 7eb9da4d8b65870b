package commandhub

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	delivery "skerry.dev/skerry/internal/fleet/work"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
)

// What a member reports is not trusted to be small.
const (
	maxKey  = 128
	maxName = 253
)

// feedbackPaths are single fields, as a value in JSON has at most 1,024 characters. The copy's address stays where it is.
var feedbackPaths = []workv1.JsonPath{
	{Name: "uid", Path: ".metadata.uid"},
	{Name: "phase", Path: ".status.phase"},
	{Name: "message", Path: `.status.conditions[?(@.type=="Ready")].message`},
	{Name: "key", Path: ".status.key"},
	{Name: "holding", Path: ".status.holding"},
	{Name: "backup", Path: ".status.backup"},
	{Name: "archive", Path: ".status.archive"},
}

var reportedPhases = []minecraftv1.CommandPhase{
	minecraftv1.CommandListening, minecraftv1.CommandRunning, minecraftv1.CommandSucceeded, minecraftv1.CommandFailed,
}

func workName(stored *minecraftv1.MinecraftCommand) string {
	return delivery.CommandPrefix + string(stored.UID)
}

// copyName differs from the command's, as the hub may deliver it to itself.
func copyName(stored *minecraftv1.MinecraftCommand) string {
	return "copy-" + names.Hash(20, stored.UID)
}

// deliver makes the command's work, or follows it. work is nil if the cache has none.
func (r *Reconciler) deliver(ctx context.Context, stored *minecraftv1.MinecraftCommand, work *workv1.ManifestWork) error {
	cluster := stored.Status.Cluster
	hasBegun := stored.Status.Phase != minecraftv1.CommandPending
	wasConfirmed := work != nil && work.Annotations[minecraftv1.ConfirmedAnnotation] != ""
	switch {
	case !hasBegun && !wasConfirmed && command.Age(stored) > command.StartTime:
		fail(stored, "%s has not taken the command in time, and it was not run", cluster)
	case work == nil && stored.Status.Copy == "":
		return r.createWork(ctx, stored)
	case work == nil || work.DeletionTimestamp != nil:
		fail(stored, "the command's work was deleted, so its outcome on %s is not known", cluster)
	case stored.Status.Copy == "":
		// Once this is stored, the work is never made again.
		stored.Status.Copy = copyName(stored)
	case !wasConfirmed:
		return r.confirm(ctx, stored, work)
	default:
		return r.follow(ctx, stored, work)
	}
	return nil
}

func (r *Reconciler) createWork(ctx context.Context, stored *minecraftv1.MinecraftCommand) error {
	// A role with a wildcard lets a tenant write the status, so its cluster is not trusted.
	if _, err := r.reach(ctx, stored, stored.Status.Cluster); err != nil {
		fail(stored, "%v", err)
		return nil
	}
	manifest, err := copyOf(stored, nil)
	if err != nil {
		return err
	}
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Namespace:   stored.Status.Cluster,
		Name:        workName(stored),
		Labels:      map[string]string{minecraftv1.CommandLabel: string(stored.UID)},
		Annotations: map[string]string{minecraftv1.CommandAnnotation: client.ObjectKeyFromObject(stored).String()},
		// Setting the agent's finalizer here saves it a write.
		Finalizers: []string{workv1.ManifestWorkFinalizer},
	}}
	work.Spec.Workload.Manifests = []workv1.Manifest{manifest}
	work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{{
		ResourceIdentifier: workv1.ResourceIdentifier{
			Group:     minecraftv1.GroupVersion.Group,
			Resource:  "minecraftcommands",
			Namespace: stored.Namespace,
			Name:      copyName(stored),
		},
		FeedbackRules:      []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: feedbackPaths}},
		FeedbackScrapeType: workv1.FeedbackWatchType,
	}}
	if err := r.Create(ctx, work); err != nil {
		return fmt.Errorf("creating the command's work: %w", err)
	}
	r.announce(ctx, stored)
	return nil
}

func copyOf(stored *minecraftv1.MinecraftCommand, annotations map[string]string) (workv1.Manifest, error) {
	delivered := minecraftv1.MinecraftCommand{
		TypeMeta: metav1.TypeMeta{APIVersion: minecraftv1.GroupVersion.String(), Kind: "MinecraftCommand"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   stored.Namespace,
			Name:        copyName(stored),
			Labels:      map[string]string{minecraftv1.CommandLabel: string(stored.UID)},
			Annotations: annotations,
		},
		Spec: stored.Spec,
	}
	delivered.Spec.Remote = false
	delivered.Spec.Cluster = ""
	raw, err := json.Marshal(delivered)
	if err != nil {
		return workv1.Manifest{}, fmt.Errorf("encoding the command's copy: %w", err)
	}
	return workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}}, nil
}

// confirm lets the copy that the member has made run, and no later one.
func (r *Reconciler) confirm(ctx context.Context, stored *minecraftv1.MinecraftCommand, work *workv1.ManifestWork) error {
	uid := status.Clip(feedbackOf(work).text("uid"), maxName)
	if uid == "" {
		applied, reported := status.Find(work.Status.Conditions, workv1.WorkApplied, work.Generation)
		if reported && !applied.OK {
			fail(stored, "%s does not take the command, and may need an update of Skerry: %s", stored.Status.Cluster, applied.Message)
		}
		return nil
	}
	manifest, err := copyOf(stored, map[string]string{minecraftv1.ConfirmedAnnotation: uid})
	if err != nil {
		return err
	}
	err = patch.Locked(ctx, r.Client, work, func() {
		work.Annotations[minecraftv1.ConfirmedAnnotation] = uid
		work.Spec.Workload.Manifests = []workv1.Manifest{manifest}
	})
	if err != nil {
		return fmt.Errorf("confirming the command: %w", err)
	}
	return r.follow(ctx, stored, work)
}

// follow copies the status of the confirmed copy.
func (r *Reconciler) follow(ctx context.Context, stored *minecraftv1.MinecraftCommand, work *workv1.ManifestWork) error {
	cluster := stored.Status.Cluster
	reported := feedbackOf(work)
	phase := minecraftv1.CommandPhase(reported.text("phase"))
	if uid := reported.text("uid"); uid != "" && uid != work.Annotations[minecraftv1.ConfirmedAnnotation] {
		fail(stored, "the command was deleted on %s, so its outcome is not known; it is not run a second time", cluster)
		return nil
	}
	if phase == minecraftv1.CommandSucceeded && stored.Spec.Action == minecraftv1.ActionRelease {
		if err := r.forgetReleased(ctx, stored); err != nil {
			return err
		}
	}
	if slices.Contains(reportedPhases, phase) {
		stored.Status.Key = status.Clip(reported.text("key"), maxKey)
		stored.Status.Holding = reported.flag("holding")
		stored.Status.Backup = status.Clip(reported.text("backup"), maxName)
		stored.Status.Archive = reported.archive()
		command.SetPhase(stored, phase, "%s", reported.text("message"))
	}
	if !stored.Finished() {
		r.checkStillFollowed(ctx, stored)
	}
	return nil
}

// checkStillFollowed ends a command whose outcome will not come. A restore stays, as only its deletion is to end its hold.
func (r *Reconciler) checkStillFollowed(ctx context.Context, stored *minecraftv1.MinecraftCommand) {
	cluster := stored.Status.Cluster
	member, err := r.member(ctx, cluster)
	if err == nil {
		err = checkReachable(member)
	}
	switch {
	case err != nil && stored.Status.Holding:
		command.SetPhase(stored, stored.Status.Phase, "%v", err)
	case err != nil:
		fail(stored, "the command's outcome is not known, as %v", err)
	case stored.Status.Phase == minecraftv1.CommandPending && command.Age(stored) > 2*command.StartTime:
		fail(stored, `%s has not begun the command: its agent has to run the controller "minecraft"`, cluster)
	}
}

// feedback is what a member has reported of a copy, by name.
type feedback map[string]workv1.FieldValue

func feedbackOf(work *workv1.ManifestWork) feedback {
	values := feedback{}
	for _, manifest := range work.Status.ResourceStatus.Manifests {
		for _, value := range manifest.StatusFeedbacks.Values {
			values[value.Name] = value.Value
		}
	}
	return values
}

func (f feedback) text(name string) string { return ptr.Deref(f[name].String, "") }

func (f feedback) flag(name string) bool { return ptr.Deref(f[name].Boolean, false) }

func (f feedback) archive() *minecraftv1.Archive {
	archive := &minecraftv1.Archive{}
	if err := json.Unmarshal([]byte(ptr.Deref(f["archive"].JsonRaw, "")), archive); err != nil || archive.Time.IsZero() {
		return nil
	}
	return archive
}

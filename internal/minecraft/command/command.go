// Package command has what the command line, the hub and the agent share about MinecraftCommands.
package command

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
)

const (
	// StartTime is how long after its creation a command may still begin.
	StartTime = time.Minute
	// KeepTime is how long a finished command stays, for a user who is not there to delete it.
	KeepTime = 10 * time.Minute

	defaultTimeout = time.Hour
	// maxNote is the longest note that an event accepts.
	maxNote = 1024
)

// Age is the time since a command was created. It goes by the real clock, as the API server does.
func Age(command *minecraftv1.MinecraftCommand) time.Duration {
	return time.Since(command.CreationTimestamp.Time)
}

// SinceFinish is the time since a finished command ended.
func SinceFinish(command *minecraftv1.MinecraftCommand) time.Duration {
	if command.Status.FinishTime == nil {
		return Age(command)
	}
	return time.Since(command.Status.FinishTime.Time)
}

// Timeout returns spec.timeout, or its default.
func Timeout(command *minecraftv1.MinecraftCommand) time.Duration {
	return command.Spec.Timeout.Or(defaultTimeout)
}

// SetPhase puts a phase and its message into a command's status.
func SetPhase(command *minecraftv1.MinecraftCommand, phase minecraftv1.CommandPhase, format string, args ...any) {
	command.Status.ObservedGeneration = command.Generation
	command.Status.Phase = phase
	ready := status.False(string(phase), format, args...)
	ready.OK = phase == minecraftv1.CommandSucceeded
	status.Set(command, skerrymeta.ConditionReady, ready)
	if command.Finished() {
		command.Status.FinishTime = new(metav1.Now())
		command.Status.Holding = false
		command.Status.Address = ""
	}
}

// Announce records who has run a command, on the object that it is about.
func Announce(recorder events.EventRecorder, about runtime.Object, command *minecraftv1.MinecraftCommand) {
	spec := command.Spec
	words := []string{strings.ToLower(string(spec.Action))}
	if spec.Server != "" {
		words = append(words, spec.Server)
	}
	words = append(words, spec.Claims...)
	if spec.To != "" {
		words = append(words, "--to", spec.To)
	}
	note := fmt.Sprintf("%s ran %q", spec.User, strings.Join(words, " "))
	if command.Status.Cluster != "" {
		note += " on " + command.Status.Cluster
	}
	note = status.Clip(note, maxNote)
	// Naming the command keeps the recorder from merging the events of two users.
	recorder.Eventf(about, command, corev1.EventTypeNormal, minecraftv1.ReasonCommand, string(spec.Action), "%s", note)
}

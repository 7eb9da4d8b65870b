// Package action carries out MinecraftCommands in the agent.
package action

import (
	"context"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// actions has what carries out each action. Each runs in a goroutine of its own, until it returns,
// its command is deleted, or its user hangs up.
// One without a stream is started again after a restart of the agent, so it has to be repeatable.
var actions = map[minecraftv1.CommandAction]func(context.Context, *Run) error{
	minecraftv1.ActionPlayers:  listPlayers,
	minecraftv1.ActionRCON:     runOneLine,
	minecraftv1.ActionConsole:  runConsole,
	minecraftv1.ActionLogs:     sendLog,
	minecraftv1.ActionArchives: listArchives,
	minecraftv1.ActionImport:   importWorld,
	minecraftv1.ActionExport:   exportWorld,
	minecraftv1.ActionWake:     wake,
	minecraftv1.ActionBackup:   runBackup,
	minecraftv1.ActionRestore:  restore,
	minecraftv1.ActionVolumes:  listVolumes,
	minecraftv1.ActionRelease:  releaseVolumes,
	minecraftv1.ActionStop:     awaitStopped,
	minecraftv1.ActionStart:    awaitStarted,
	minecraftv1.ActionMove:     onlyRecord,
	minecraftv1.ActionRecover:  onlyRecord,
}

func onlyRecord(context.Context, *Run) error { return nil }

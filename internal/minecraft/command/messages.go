package command

import "skerry.dev/skerry/internal/minecraft/world"

// Answer is the agent's reply to each line of the actions RCON and Console.
type Answer struct {
	Text string `json:"text,omitempty"`
	// Error is set if the game has not answered.
	Error string `json:"error,omitempty"`
}

// LogOptions is the user's message of the action Logs. The log follows as bytes.
type LogOptions struct {
	Follow bool `json:"follow,omitempty"`
	// Tail is how many of the last lines to begin with. A negative number means all.
	Tail int64 `json:"tail"`
}

// ServerPlayers is the agent's message for each server of the action Players. Its JSON form is a stable interface.
type ServerPlayers struct {
	Server string   `json:"server"`
	Count  int32    `json:"count"`
	Names  []string `json:"names"`
	// Note says why the server has no players, or why some are not named.
	Note string `json:"note,omitempty"`
}

// ListedArchive is the agent's message for each archive of the action Archives. Its JSON form is a stable interface.
type ListedArchive struct {
	world.Entry
	// Backup is a MinecraftBackup with the archive's storage, if that was found through one.
	Backup string `json:"backup,omitempty"`
}

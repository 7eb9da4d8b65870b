package world

import (
	"path"
	"slices"
	"time"
)

// Recovery is the last time that a world came back from an archive on another cluster, while its old home may have gone on.
type Recovery struct {
	// Epoch is the one that it began, and ArchiveTime that of the archive which it restored.
	Epoch       int64     `json:"epoch"`
	ArchiveTime time.Time `json:"archiveTime"`
}

// abandons is true for an archive whose play the recovery has given up. It goes by the name, and so takes it to be of this world.
func (r Recovery) abandons(archive string) bool {
	return epochOf(archive) < r.Epoch && ArchiveTime(archive).After(r.ArchiveTime)
}

// Recoveries has those of the worlds that have had one, by NAMESPACE/NAME.
type Recoveries map[string]Recovery

// Abandoned is true for an archive of a world that must not count as its newest. It can still be restored by its name.
func (r Recoveries) Abandoned(world, archive string) bool { return r[world].abandons(archive) }

// Current leaves out the abandoned entries. One that does not record its server is taken to be of server if it is in folder.
func (r Recoveries) Current(entries []Entry, folder, server string) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool {
		if entry.Server == "" && path.Dir(entry.Name) == folder {
			return r.Abandoned(server, entry.Name)
		}
		return r.Abandoned(entry.Server, entry.Name)
	})
}

package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// headerReaders is how many archives are asked for their server at once.
const headerReaders = 8

// ErrNoArchive is the error of a storage that has nothing to restore.
var ErrNoArchive = errors.New("there is no archive to restore")

// Entry is an archive in a storage. Its JSON form is a stable interface.
type Entry struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Size is in bytes. It is zero for a snapshot that does not record it.
	Size int64 `json:"size"`
	// Origin is Server, or HOST:PATHS for another program's snapshot. It is empty if the archive does not say.
	Origin string `json:"origin,omitempty"`
	// Server is the one that Skerry made it of, as NAMESPACE/NAME.
	Server string `json:"server,omitempty"`
	// Snapshot is restic's ID for it.
	Snapshot string `json:"snapshot,omitempty"`
}

// List returns the storage's archives, whoever wrote them, with the newest first.
func (l Location) List(ctx context.Context) ([]Entry, error) {
	from, err := l.open(".")
	if err != nil {
		return nil, err
	}
	entries, err := from.entries(ctx)
	return entries, l.explain(err)
}

func (s storage) entries(ctx context.Context) ([]Entry, error) {
	entries, err := s.tarFiles(ctx)
	if err != nil {
		return nil, err
	}
	var readers errgroup.Group
	readers.SetLimit(headerReaders)
	for i := range entries {
		entry := &entries[i]
		entry.Time = cmp.Or(ArchiveTime(entry.Name), entry.Time.UTC())
		readers.Go(func() error {
			entry.Server, _ = s.serverOf(ctx, entry.Name) // One that cannot be read does not say, and is listed all the same.
			entry.Origin = entry.Server
			return context.Cause(ctx)
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	if s.repository != nil {
		snapshots, err := s.repository.snapshots(ctx)
		if err != nil {
			return nil, err
		}
		for _, snapshot := range slices.Backward(snapshots) {
			entries = append(entries, snapshot.entry())
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	return entries, nil
}

func isTarFile(name string) bool {
	return strings.HasSuffix(name, archiveSuffix) || strings.HasSuffix(name, ".tgz")
}

// PickNewest chooses among entries, which have the newest first. It takes those of the server.
// If there are none and no backup's folder is given, it takes them all. It never guesses between worlds.
func PickNewest(entries []Entry, folder, server string) (Entry, error) {
	var candidates []Entry
	for _, entry := range entries {
		if entry.isOf(folder, server) {
			candidates = append(candidates, entry)
		}
	}
	if len(candidates) == 0 && folder == "" {
		candidates = entries
	}
	if len(candidates) == 0 {
		return Entry{}, ErrNoArchive
	}
	newest := candidates[0]
	// Only the hub's record tells a copy that was cut off from a world that has gone on without that record.
	if i := slices.IndexFunc(candidates, func(entry Entry) bool { return epochOf(entry.Name) > epochOf(newest.Name) }); i >= 0 {
		return Entry{}, fmt.Errorf(`%s may be of a copy that was cut off, as %s is from after a recovery: `+
			`choose an archive that "skerry mc archives" lists`, newest.Name, candidates[i].Name)
	}
	if rival, found := rivalOf(candidates, folder, server); found {
		return Entry{}, fmt.Errorf(`%s and %s may be of different worlds: choose an archive that "skerry mc archives" lists`, newest.Name, rival.Name)
	}
	return newest, nil
}

// isOf goes by the backup's folder for an archive that does not record its server.
func (e Entry) isOf(folder, server string) bool {
	if e.Server == "" {
		return path.Dir(e.Name) == folder
	}
	return e.Server == server
}

// rivalOf finds a candidate that may be of another world than the first.
func rivalOf(candidates []Entry, folder, server string) (Entry, bool) {
	newest := candidates[0]
	var between *Entry
	for _, entry := range candidates[1:] {
		sameFolder := path.Dir(entry.Name) == path.Dir(newest.Name)
		sameServer := entry.Server != "" && entry.Server == newest.Server
		// The first release's archives have no origin.
		sameOrigin := entry.Origin == newest.Origin || entry.Origin == "" || newest.Origin == ""
		alike := sameFolder && sameOrigin && ownNameOf(entry) == ownNameOf(newest)
		sameWorld := sameServer || alike || entry.isOf(folder, server)
		if !sameWorld {
			return entry, true
		}
		// A copy that was cut off has written beside the world's new home.
		if epochOf(entry.Name) < epochOf(newest.Name) {
			continue
		}
		// A backup that is made again follows the old one. Two that take turns in one folder run in two clusters.
		sameSeries := seriesOf(entry.Name) == seriesOf(newest.Name)
		if sameFolder && sameSeries && between != nil {
			return *between, true
		}
		if sameFolder && !sameSeries && seriesOf(entry.Name) != "" && between == nil {
			between = &entry
		}
	}
	return Entry{}, false
}

var digits = regexp.MustCompile(`[0-9]{6,}`)

// ownNameOf is the name that another program gave a file, without its date. It is empty for Skerry's names.
func ownNameOf(entry Entry) string {
	if seriesOf(entry.Name) != "" {
		return ""
	}
	return digits.ReplaceAllString(entry.Name, "")
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

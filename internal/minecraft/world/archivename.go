package world

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	timeLayout     = "20060102T150405Z"
	archiveSuffix  = ".tar.gz"
	snapshotSuffix = ".restic"
	// epochMark comes between a series and its epoch.
	epochMark = "_e"
)

// snapshotID matches restic's own name for a snapshot, short or long.
var snapshotID = regexp.MustCompile(`^[0-9a-f]{8,64}$`)

// ArchiveName sorts by time, and ends in the ID of its series. Retention deletes only within one series,
// so backups of the same name in several clusters can share a bucket.
func ArchiveName(dir string, start time.Time, series string) string {
	return path.Join(dir, start.UTC().Format(timeLayout)+"_"+series+archiveSuffix)
}

// SnapshotName is ArchiveName for a restic snapshot. No file has this name: the snapshot carries it as a tag.
func SnapshotName(dir string, start time.Time, series string) string {
	return strings.TrimSuffix(ArchiveName(dir, start, series), archiveSuffix) + snapshotSuffix
}

func isSnapshot(archive string) bool { return strings.HasSuffix(archive, snapshotSuffix) }

// WithEpoch returns the series to name an archive by that a recovered world makes in an epoch. It is still the same series.
func WithEpoch(series string, epoch int64) string {
	return series + epochMark + strconv.FormatInt(epoch, 10)
}

// seriesOf is empty for a name that is not from ArchiveName or SnapshotName.
func seriesOf(archive string) string {
	series, _, _ := strings.Cut(endOf(archive), epochMark)
	return series
}

// epochOf is 0 for an archive from before its world's first recovery.
func epochOf(archive string) int64 {
	_, number, _ := strings.Cut(endOf(archive), epochMark)
	epoch, _ := strconv.ParseInt(number, 10, 32) // No number gives 0.
	return max(epoch, 0)
}

// endOf returns what comes between a name's time and its suffix.
func endOf(archive string) string {
	if ArchiveTime(archive).IsZero() {
		return ""
	}
	_, end, _ := strings.Cut(path.Base(archive), "_")
	return strings.TrimSuffix(strings.TrimSuffix(end, archiveSuffix), snapshotSuffix)
}

// ArchiveTime reads the time in a name from ArchiveName or SnapshotName. It is zero for any other name.
func ArchiveTime(archive string) time.Time {
	timestamp, _, _ := strings.Cut(path.Base(archive), "_")
	made, err := time.Parse(timeLayout, timestamp)
	hasSuffix := strings.HasSuffix(archive, archiveSuffix) || isSnapshot(archive)
	if err != nil || !hasSuffix {
		return time.Time{}
	}
	return made
}

// Later returns the archive that was made later, by its name. Either may be empty.
func Later(a, b string) string {
	if ArchiveTime(b).After(ArchiveTime(a)) {
		return b
	}
	return a
}

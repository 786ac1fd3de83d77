// Package lake keeps an Apache Iceberg table of events, partitioned by UTC day, in a folder of a bucket.
//
// Apache's iceberg-go makes the snapshots, manifests and metadata. This package gives it the bucket, and stands in
// for a catalog: a commit creates metadata/vN.metadata.json unless that exists, so of two writers that start from
// one version only one succeeds. The caller uploads the data files, under the names that DataName gives.
//
// A commit is whole without what follows it. Announce then tells readers of it, and Garbage finds what it left behind.
// Both are safe to repeat.
package lake

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"peerlens/exports"
)

// The table's properties that say who made its last commit.
const (
	ownerProperty = "peerlens.destination"
	runProperty   = "peerlens.run"
)

var (
	metadataPattern = regexp.MustCompile(`^metadata/v([1-9]\d{0,8})\.metadata\.json$`)
	manifestPattern = regexp.MustCompile(`^metadata/(snap-\d+-\d+-)?[0-9a-f-]{36}(-m\d+)?\.avro$`)
	dataPattern     = regexp.MustCompile(`^data/` + dayField + `=(\d{4}-\d\d-\d\d)/exp_\w{1,32}-[0-9a-f]{16}\.parquet$`)
)

// MetadataName returns the name, within the folder, of a version's metadata.
func MetadataName(version int64) string { return fmt.Sprintf("metadata/v%d.metadata.json", version) }

// DataName returns the name of a run's file for a day. The checksum is part of it, so that a writer
// which stalled cannot put other rows under a name that has been committed.
func DataName(day time.Time, run, sha256 string) string {
	return fmt.Sprintf("data/%s=%s/%s-%.16s.parquet", dayField, day.UTC().Format(time.DateOnly), run, sha256)
}

// Table is one version of a table.
type Table struct {
	// Version is 0, and the rest is empty, if the folder has no table.
	Version int64
	// Owner and Run are those of the last Change.
	Owner, Run string
	// Days has the days with rows, by their start in UTC.
	Days map[time.Time]Day

	folder   Folder
	metadata table.Metadata
	// present has the names of the objects that were there when it was opened.
	present map[string]bool
}

// Day is one partition.
type Day struct {
	Rows int64
	// Lost says that one of its files is not in the bucket.
	Lost bool

	files []iceberg.DataFile
}

// Files returns the number of its data files.
func (d Day) Files() int { return len(d.files) }

// Open returns the latest version of the folder's table.
func Open(ctx context.Context, f Folder) (*Table, error) {
	t, err := Peek(ctx, f)
	if err != nil || t.Version == 0 {
		return t, err
	}
	return t, t.readDays(ctx)
}

// Peek is Open without Days, which can take a request for each day. It serves only to learn whose the table is.
func Peek(ctx context.Context, f Folder) (*Table, error) {
	t := &Table{folder: f, Days: map[time.Time]Day{}, present: map[string]bool{}}
	err := f.list(ctx, "", false, func(o Object) {
		if ours(o.name) {
			t.present[o.name], t.Version = true, max(t.Version, versionOf(o.name))
		}
	})
	if err != nil || t.Version == 0 {
		return t, err
	}
	text, err := f.read(ctx, MetadataName(t.Version))
	if err != nil {
		return nil, err
	}
	if t.metadata, err = table.ParseMetadataBytes(text); err != nil {
		return nil, err
	}
	t.Owner, t.Run = t.metadata.Properties()[ownerProperty], t.metadata.Properties()[runProperty]
	return t, nil
}

// ours reports whether a name is of a kind that this package gives. Nothing else is ever deleted.
func ours(name string) bool {
	return dataPattern.MatchString(name) || manifestPattern.MatchString(name) || metadataPattern.MatchString(name)
}

// versionOf returns 0 for a name that is not a version's.
func versionOf(name string) (version int64) {
	if match := metadataPattern.FindStringSubmatch(name); match != nil {
		version, _ = strconv.ParseInt(match[1], 10, 64) // it has few digits
	}
	return version
}

func (t *Table) readDays(ctx context.Context) error {
	current, fs := t.metadata.CurrentSnapshot(), files{ctx, t.folder}
	if current == nil {
		return nil
	}
	manifests, err := current.Manifests(fs)
	if err != nil {
		return err
	}
	for _, manifest := range manifests {
		for entry, err := range manifest.Entries(fs, true) {
			if err != nil {
				return err
			}
			file := entry.DataFile()
			name := t.folder.nameOf(file.FilePath())
			start, err := time.Parse(time.DateOnly, dataPattern.ReplaceAllString(name, "$1"))
			if err != nil {
				return err
			}
			d := t.Days[start]
			t.Days[start] = Day{Rows: d.Rows + file.Count(), Lost: d.Lost || !t.present[name], files: append(d.files, file)}
		}
	}
	return nil
}

// Rows returns the number of rows.
func (t *Table) Rows() (rows int64) {
	for _, d := range t.Days {
		rows += d.Rows
	}
	return rows
}

// Lacks reports whether the table was written without some of the fields, which its next commit adds.
func (t *Table) Lacks(fields []exports.Field) bool {
	return t.metadata != nil && t.metadata.CurrentSchema().NumFields() < len(fields)
}

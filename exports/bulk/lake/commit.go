package lake

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/minio/minio-go/v7"

	"peerlens/exports"
	"peerlens/internal/core/problem"
)

const (
	// snapshotLife is how long a snapshot can be read, unless files are replaced before that.
	snapshotLife = 7 * day
	// keptVersions is how many earlier versions keep their metadata, which holds no value of an event.
	keptVersions = 10
	hintName     = "metadata/version-hint.text"
)

// ErrOvertaken says that another writer made the version first, or that this one did and the answer was lost.
var ErrOvertaken = problem.Unavailable(nil, "The table changed while it was being written.")

// File is an uploaded data file with rows of one day.
type File struct {
	Name        string
	Day         time.Time
	Rows, Bytes int64
}

// Change is what one commit does.
type Change struct {
	Owner, Run string
	// Fields are the files' columns. They may be more than the table has had.
	Fields []exports.Field
	// Clear are the days that lose the files which they have.
	Clear []time.Time
	Add   []File
}

// Commit makes the next version, or fails with ErrOvertaken. The files must have been there when t was opened.
// If it removes any, the earlier snapshots go too, since they would keep those files.
func (t *Table) Commit(ctx context.Context, c Change) error {
	tx, base, err := t.begin(ctx, c.Fields)
	if err != nil {
		return err
	}
	var removed, added []iceberg.DataFile
	for _, start := range c.Clear {
		removed = append(removed, t.Days[start].files...)
	}
	for _, f := range c.Add {
		if !t.present[f.Name] {
			return problem.Conflict("destination_failed", "The file %s was deleted from the bucket before it became part of the table.", f.Name)
		}
		file, err := describe(base, t.folder.URL(f.Name), f)
		if err != nil {
			return err
		}
		added = append(added, file)
	}
	if err := tx.SetProperties(iceberg.Properties{ownerProperty: c.Owner, runProperty: c.Run}); err != nil {
		return err
	}
	if err := tx.ReplaceDataFilesWithDataFiles(ctx, removed, added, iceberg.Properties{runProperty: c.Run}, table.WithoutAutoNameMapping()); err != nil {
		return err
	}
	staged, err := tx.StagedTable()
	if err != nil {
		return err
	}
	next, err := t.successor(staged.Metadata(), len(removed) > 0)
	if err != nil {
		return err
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return t.folder.write(ctx, MetadataName(t.Version+1), text, ifAbsent)
}

// begin starts a transaction in which the table has the fields.
func (t *Table) begin(ctx context.Context, fields []exports.Field) (*table.Transaction, table.Metadata, error) {
	schema, err := schemaOf(fields)
	if err != nil {
		return nil, nil, err
	}
	base := t.metadata
	if base == nil {
		base, err = newMetadata(schema, t.folder.URL(""))
	} else if t.Lacks(fields) {
		schema.ID = base.CurrentSchema().ID + 1
		base, err = table.UpdateTableMetadata(base, []table.Update{table.NewAddSchemaUpdate(schema), table.NewSetCurrentSchemaUpdate(-1)}, "")
	}
	if err != nil {
		return nil, nil, err
	}
	fs := func(context.Context) (icebergio.IO, error) { return files{ctx, t.folder}, nil }
	// Given the location of base, the transaction would log it again at each of its steps.
	return table.New(table.Identifier{"events"}, base, "", fs, nil).NewTransaction(), base, nil
}

// successor logs t as the version before m, and expires m's old snapshots, or all but the current one.
// The library's own expiry goes by age alone, and so would spare a snapshot from a server whose clock is ahead.
func (t *Table) successor(m table.Metadata, all bool) (table.Metadata, error) {
	next, err := table.MetadataBuilderFromBase(m, "")
	if err != nil {
		return nil, err
	}
	if t.metadata != nil {
		next.AppendMetadataLog(table.MetadataLogEntry{MetadataFile: t.folder.URL(MetadataName(t.Version)), TimestampMs: t.metadata.LastUpdatedMillis()})
	}
	var ids []int64
	for _, s := range m.Snapshots() {
		if s.SnapshotID != m.CurrentSnapshot().SnapshotID && (all || time.Since(time.UnixMilli(s.TimestampMs)) > snapshotLife) {
			ids = append(ids, s.SnapshotID)
		}
	}
	if err := next.RemoveSnapshots(ids, false); err != nil {
		return nil, err
	}
	return next.TrimMetadataLogs(keptVersions).Build()
}

// Announce puts the version where readers without a catalog look for it. It fails with ErrOvertaken
// in place of taking them back from a later one.
func (t *Table) Announce(ctx context.Context) error {
	f, unchanged := t.folder, condition(ifAbsent)
	hint, err := f.Client.StatObject(ctx, f.Bucket, f.key(hintName), minio.StatObjectOptions{})
	if err == nil {
		unchanged = ifStill(hint.ETag)
	} else if !answered(err, http.StatusNotFound) {
		return f.Explain("to give a file", err)
	}
	latest := t.Version
	if err := f.list(ctx, "metadata/v", false, func(o Object) { latest = max(latest, versionOf(o.name)) }); err != nil {
		return err
	}
	if latest > t.Version {
		return ErrOvertaken
	}
	return f.write(ctx, hintName, []byte(strconv.FormatInt(t.Version, 10)), unchanged)
}

package bulk

import (
	"context"

	"peerlens/exports"
	"peerlens/exports/bulk/lake"
	"peerlens/internal/control/store"
)

// finishTable commits the run's files and ends it. The table itself says whether the run has committed already,
// since no other record of that survives every crash.
func (s *Service) finishTable(ctx context.Context, e Export) error {
	d, client, err := s.clientOf(ctx, e.DestinationID)
	if err != nil {
		return err
	}
	// These are read first, so that each had been uploaded when the table is opened.
	files, err := store.All[dayFile](ctx, s.db, `SELECT * FROM bulk_files WHERE export_id = $1 ORDER BY day`, e.ID)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, tableTimeout)
	defer cancel()
	folder := s.tableFolder(d, client)
	t, err := s.openTable(ctx, d, folder)
	switch {
	case err != nil:
		return err
	case t.Run == e.ID:
		return s.settleTable(ctx, e, folder, t)
	case t.Run != e.TablePlan.V.Base:
		return s.startOver(ctx, e)
	}
	change := lake.Change{Owner: d.ID, Run: e.ID, Fields: exports.IcebergFields()}
	for _, start := range e.TablePlan.V.Whole {
		change.Clear = append(change.Clear, start.Time())
	}
	for _, f := range files {
		change.Add = append(change.Add, lake.File{Name: e.fileName(f), Day: f.Day.Time(), Rows: f.RowsDone, Bytes: f.Bytes})
	}
	if err := t.Commit(ctx, change); err != nil {
		return err
	}
	if t, err = lake.Open(ctx, folder); err != nil {
		return err
	}
	if t.Run != e.ID {
		return lake.ErrOvertaken
	}
	return s.settleTable(ctx, e, folder, t)
}

// settleTable records a commit, and deletes what it has replaced. Only then do the changes count as applied.
func (s *Service) settleTable(ctx context.Context, e Export, folder lake.Folder, t *lake.Table) error {
	// While the run is active, no later one has begun.
	record := func() error {
		return store.Swap(ctx, s.db, `UPDATE bulk_destinations SET sent_seq = $3, sent_at = $4, table_run = $2, table_version = $5, table_rows = $6
			WHERE id = $1 AND EXISTS (SELECT 1 FROM bulk_exports WHERE id = $2 AND `+active+`)`,
			e.DestinationID, e.ID, e.ThroughSeq, e.CreatedAt, t.Version, t.Rows())
	}
	if err := record(); err != nil {
		return err
	}
	if err := t.Announce(ctx); err != nil {
		return err
	}
	garbage, err := t.Garbage(ctx)
	if err != nil {
		return err
	}
	// A server that has stalled must not take a later run's files for garbage, so it looks again now that it has the list.
	if err := record(); err != nil {
		return err
	}
	if err := folder.Remove(ctx, garbage); err != nil {
		return err
	}
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		if err := recordDone(ctx, tx, e); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM bulk_outdated WHERE destination_id = $1 AND export_id = $2`, e.DestinationID, e.ID)
		return err
	})
}

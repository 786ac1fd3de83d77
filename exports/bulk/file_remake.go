package bulk

import (
	"context"
	"errors"
	"slices"
	"time"

	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
)

// expiryGrace is the least age at which a file is made again because its rows expire. They expire
// all through a day, and without it the file would be made again at every sweep.
const expiryGrace = 12 * time.Hour

// unsent is the SQL condition that an export's file has not reached a tenant's bucket.
const unsent = `(destination_id IS NULL OR made_at = 0)`

// Remake deletes a project's stored files that overlap the time from from, included, to to, and has them made
// again. Files that are being written start over. Call it after the events have changed; it is safe to repeat.
// What has reached a tenant's bucket is the tenant's, and stays, but a table's next run replaces those days.
func (s *Service) Remake(ctx context.Context, projectID string, from, to time.Time) error {
	err := s.remake(ctx, `day > $2 AND day < $3 AND export_id IN (SELECT id FROM bulk_exports WHERE project_id = $1 AND `+unsent+`)`,
		projectID, store.At(from.Add(-day)), store.At(to))
	return errors.Join(err, outdate(ctx, s.db, projectID, from, to), s.removeStrays(ctx))
}

// Retype is Remake for each export or table whose project's event types have changed since its files were made.
func (s *Service) Retype(ctx context.Context) error {
	if err := s.retypeTables(ctx); err != nil {
		return err
	}
	outdated, err := store.All[struct{ ID, EventTypes string }](ctx, s.db, `SELECT e.id, p.event_types
		FROM bulk_exports e JOIN projects p ON p.id = e.project_id WHERE p.event_types NOT IN ('', e.event_types)`)
	for _, e := range outdated {
		if err := s.remake(ctx, `export_id IN (SELECT id FROM bulk_exports WHERE id = $1 AND `+unsent+`)`, e.ID); err != nil {
			return err
		}
		if _, err := s.db.Exec(ctx, `UPDATE bulk_exports SET event_types = $2 WHERE id = $1`, e.ID, e.EventTypes); err != nil {
			return err
		}
	}
	return err
}

// remake deletes the files within the transaction, so that it cannot take one that was made after it.
func (s *Service) remake(ctx context.Context, condition string, args ...any) error {
	if found, err := store.Get[int](ctx, s.db, `SELECT count(*) FROM bulk_files WHERE `+condition, args...); err != nil || found == 0 {
		return err
	}
	defer s.wakeWorker()
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		// Exports are locked before their files, as everywhere.
		if _, err := tx.Exec(ctx, `UPDATE bulk_exports SET status = CASE status WHEN 'done' THEN 'running' ELSE status END
			WHERE id IN (SELECT export_id FROM bulk_files WHERE `+condition+`)`, args...); err != nil {
			return err
		}
		files, err := store.All[dayFile](ctx, tx, `UPDATE bulk_files SET version = version + 1, made_at = 0, rows_done = 0, bytes = 0, sha256 = ''
			WHERE `+condition+` RETURNING export_id, day`, args...)
		for _, f := range files {
			err = errors.Join(err, s.folder.remove(f.ExportID, f.date()))
		}
		return err
	})
}

// Sweep deletes the exports whose time is up, and makes again the files that hold rows past their retention,
// or under other event types.
func (s *Service) Sweep(ctx context.Context) error {
	now := s.db.Now()
	_, err := s.db.Exec(ctx, `DELETE FROM bulk_exports WHERE expires_at > 0 AND expires_at <= $1`, store.At(now))
	for _, class := range event.RetentionClasses {
		err = errors.Join(err, s.remake(ctx, `retention_class = $1 AND day < $2 AND made_at > 0 AND made_at < $3
			AND export_id IN (SELECT id FROM bulk_exports WHERE destination_id IS NULL)`,
			class, store.At(class.Oldest(now)), store.At(now.Add(-expiryGrace))))
	}
	return errors.Join(err, s.Retype(ctx), s.removeStrays(ctx))
}

// removeStrays deletes the files that no export needs. It lists the folder first, so a new export is never taken for gone.
func (s *Service) removeStrays(ctx context.Context) error {
	present, err := s.folder.exports()
	if err != nil {
		return err
	}
	needed, err := store.All[string](ctx, s.db, `SELECT id FROM bulk_exports WHERE status NOT IN ('failed', 'cancelled')`)
	if err != nil {
		return err
	}
	slices.Sort(needed)
	for _, id := range present {
		if _, found := slices.BinarySearch(needed, id); !found {
			err = errors.Join(err, s.folder.removeExport(id))
		}
	}
	return err
}

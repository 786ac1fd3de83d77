package bulk

import (
	"context"
	"errors"
	"time"

	"peerlens/exports"
	"peerlens/internal/control/store"
)

// runTime is how long after midnight UTC the daily runs start.
const runTime = 30 * time.Minute

// schedule starts the daily runs that are due.
func (s *Service) schedule(ctx context.Context) error {
	due, err := store.All[string](ctx, s.db, `SELECT id FROM bulk_destinations WHERE daily AND next_run_at <= $1 AND NOT EXISTS (
		SELECT 1 FROM bulk_exports e WHERE e.destination_id = bulk_destinations.id AND e.daily AND `+active+`)`, store.At(s.db.Now()))
	for _, id := range due {
		err = errors.Join(err, s.db.Tx(ctx, func(tx *store.Tx) error { return startRun(ctx, tx, id) }))
		s.wakeWorker()
	}
	return err
}

// startRun queues an export of what was stored since the last run. If that one failed, it goes on in place of
// a new one, which would send its first files' events a second time. A table shows nothing of a run before its commit,
// so there a new run takes over, with what has been stored and erased since.
func startRun(ctx context.Context, tx *store.Tx, destinationID string) error {
	now := tx.Now()
	due, err := store.All[Destination](ctx, tx, `UPDATE bulk_destinations SET next_run_at = $2 WHERE id = $1 AND next_run_at <= $3 RETURNING *`,
		destinationID, store.At(now.Add(-runTime).Truncate(day).Add(day+runTime)), store.At(now))
	if err != nil || len(due) == 0 {
		return err
	}
	if _, err := tx.Exec(ctx, `DELETE FROM bulk_exports WHERE destination_id = $1 AND format = $2 AND status = 'failed'`, destinationID, exports.Iceberg); err != nil {
		return err
	}
	resumed, err := tx.Exec(ctx, `UPDATE bulk_exports SET status = 'running', failures = 0, cause = '', due_at = $2
		WHERE destination_id = $1 AND daily AND status <> 'done'`, destinationID, store.At(now))
	if err != nil || resumed > 0 {
		return err
	}
	d := due[0]
	return insertExport(ctx, tx, Export{
		ID: store.NewID("exp"), TenantID: d.TenantID, ProjectID: d.ProjectID, DestinationID: d.ID,
		Daily: true, Format: d.Format, Raw: d.Raw, AfterSeq: d.SentSeq,
	})
}

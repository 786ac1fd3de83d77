package lifecycle

import (
	"context"
	"errors"

	"peerlens/ingest"
	"peerlens/internal/store"
)

// Kept gives the control tables whose rows outlive their project or tenant, each with the reason.
// Deletion empties every other table that has a project_id or a tenant_id.
var Kept = map[string]string{
	"audit_entries":      "the audit chain must verify",
	"deletions":          "the record of the deletion itself",
	"ledger":             "a bill needs the counts",
	"tenant_plans":       "a bill needs the plans",
	"billing_statements": "they are the operator's accounts",
	"usage_days":         "a deleted project's usage still counts for its tenant, and goes with the tenant",
}

// advanceDeletions takes each unfinished deletion one step further.
func (s *Service) advanceDeletions(ctx context.Context) error {
	unfinished, err := store.All[Deletion](ctx, s.DB, selectDeletions+`WHERE finished_at = 0 ORDER BY requested_at, id`)
	for _, d := range unfinished {
		err = errors.Join(err, s.advance(ctx, d))
	}
	return err
}

func (s *Service) advance(ctx context.Context, d Deletion) error {
	switch {
	case !d.Journalled:
		return s.announce(ctx, d)
	case d.Status == Purging:
		return s.finishDeletion(ctx, d)
	case s.DB.Now().Before(d.RequestedAt.Time().Add(ingest.CommitBound)):
		// Requests that began before the deletion can still commit.
		return nil
	}
	// The loader finishes their batches as any others, so it never misses one, and stores nothing afterwards.
	if err := s.Pipeline.Drain(ctx); err != nil {
		return err
	}
	return s.Pipeline.Exclusively(ctx, func(ctx context.Context) error {
		// Another process may have taken this step while this one waited for the lease.
		if status, err := store.Get[Status](ctx, s.DB, `SELECT status FROM deletions WHERE id = $1`, d.ID); err != nil || status != Deleting {
			return err
		}
		return s.deleteData(ctx, d)
	})
}

func (s *Service) deleteData(ctx context.Context, d Deletion) error {
	loaded, err := s.loaded(ctx)
	if err != nil {
		return err
	}
	// The control rows go first, since they are what makes other jobs write to the warehouse.
	if err := s.deleteRecords(ctx, d); err != nil {
		return err
	}
	if err := errors.Join(s.SyncStar(ctx), s.Warehouse.AwaitGoldBuilds(ctx)); err != nil {
		return err
	}
	if err := s.Warehouse.DeleteOwned(ctx, d.owner(), loaded); err != nil {
		return err
	}
	replaced, err := s.Warehouse.AllReplacedParts(ctx)
	if err != nil {
		return err
	}
	return s.mark(ctx, d.ID, Purging, replaced)
}

// deleteRecords empties the control tables, which it finds in the schema, and the export files.
func (s *Service) deleteRecords(ctx context.Context, d Deletion) error {
	owners := map[string][]string{"project_id": d.ProjectIDs.V}
	if d.ofTenant() {
		owners["tenant_id"] = []string{d.ID}
	}
	for column, ids := range owners {
		tables, err := s.DB.TablesWith(ctx, column)
		if err != nil {
			return err
		}
		for _, table := range tables {
			for _, id := range ids {
				if err := s.deleteRows(ctx, table, column, id); err != nil {
					return err
				}
			}
		}
	}
	return s.SweepFiles(ctx)
}

func (s *Service) deleteRows(ctx context.Context, table, column, id string) error {
	if Kept[table] != "" {
		return nil
	}
	if table == "batches" {
		return s.deleteBatches(ctx, column+` = $1`, id)
	}
	rows := ` FROM ` + table + ` WHERE ` + column + ` = $1`
	found, err := store.Get[bool](ctx, s.DB, `SELECT EXISTS (SELECT 1`+rows+`)`, id)
	if err == nil && found {
		_, err = s.DB.Exec(ctx, `DELETE`+rows, id)
	}
	return err
}

// finishDeletion looks before it says done, and starts over if anything was written meanwhile.
func (s *Service) finishDeletion(ctx context.Context, d Deletion) error {
	if gone, err := s.gone(ctx, d.ReplacedParts.V); err != nil || !gone {
		return err
	}
	if holds, err := s.Warehouse.HoldsOwned(ctx, d.owner()); err != nil {
		return err
	} else if holds {
		return s.mark(ctx, d.ID, Deleting, nil)
	}
	if err := s.deleteRecords(ctx, d); err != nil {
		return err
	}
	if err := s.DB.ShedDeleted(ctx); err != nil {
		return err
	}
	return s.DB.Tx(ctx, func(tx *store.Tx) error {
		mine, err := tx.Exec(ctx, `UPDATE deletions SET status = $2, replaced_parts = '[]', finished_at = $3 WHERE id = $1 AND status = $4`,
			d.ID, Done, store.At(tx.Now()), Purging)
		if err != nil || mine == 0 {
			return err
		}
		return s.Auth.Audit.AppendTx(ctx, tx, d.record("finish"))
	})
}

func (s *Service) mark(ctx context.Context, id string, status Status, replaced []string) error {
	_, err := s.DB.Exec(ctx, `UPDATE deletions SET status = $2, replaced_parts = $3, finished_at = 0 WHERE id = $1`,
		id, status, store.JSON[[]string]{V: replaced})
	return err
}

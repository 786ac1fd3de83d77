package bulk

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"peerlens/auth"
	"peerlens/exports"
	"peerlens/internal/control/mail"
	"peerlens/internal/control/store"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

// maxFailures in a row end an export. The waits between them double from 2 s, and add up to over an hour.
const maxFailures = 12

// work takes one step of the export that has waited longest, among the tenants that no other worker serves.
func (s *Service) work(ctx context.Context) error {
	due, err := store.All[struct{ ID, TenantID string }](ctx, s.db,
		`SELECT id, tenant_id FROM bulk_exports WHERE `+active+` AND due_at <= $1 AND (expires_at = 0 OR expires_at > $1)
		AND NOT EXISTS (SELECT 1 FROM tenants t WHERE t.id = tenant_id AND t.suspended_at > 0) ORDER BY due_at, id`,
		store.At(s.db.Now()))
	for _, next := range due {
		if _, taken := s.busy.LoadOrStore(next.TenantID, true); !taken {
			if err = s.takeTurn(ctx, next.TenantID, next.ID); err == nil {
				s.wakeWorker()
			}
			return err
		}
	}
	return err
}

func (s *Service) takeTurn(ctx context.Context, tenantID, id string) error {
	defer s.busy.Delete(tenantID)
	e, err := loadExport(ctx, s.db, id)
	if err != nil && problem.From(err).Status != http.StatusNotFound {
		return err
	}
	if !e.Active() {
		return nil
	}
	if err = s.step(ctx, e); err != nil && !errors.Is(err, store.ErrOvertaken) && ctx.Err() == nil {
		return s.noteFailure(ctx, e, err)
	}
	_, err = s.db.Exec(ctx, `UPDATE bulk_exports SET due_at = $2, failures = 0, cause = '' WHERE id = $1 AND `+active, id, store.At(s.db.Now()))
	return err
}

func (s *Service) step(ctx context.Context, e Export) error {
	begin, finish := s.listDays, s.finish
	if e.Format == exports.Iceberg {
		begin, finish = s.planTable, s.finishTable
	}
	if !e.Planned {
		return begin(ctx, e)
	}
	f, err := store.Get[dayFile](ctx, s.db, `SELECT * FROM bulk_files WHERE export_id = $1 AND made_at = 0 ORDER BY day LIMIT 1`, e.ID)
	if errors.Is(err, sql.ErrNoRows) {
		return finish(ctx, e)
	}
	if err != nil {
		return err
	}
	return s.makeFile(ctx, e, f)
}

func (e Export) principal() auth.Principal { return auth.OnBehalfOf(e.TenantID, e.ID) }

func (e Export) selection(action string, from, to store.Time) query.Selection {
	return query.Selection{
		Range:  query.Range{From: from.Time().Format(time.RFC3339Nano), To: to.Time().Format(time.RFC3339Nano)},
		Action: action, Format: string(e.Format), Feature: plan.BulkExports, After: e.AfterSeq, Through: e.ThroughSeq,
	}
}

func (s *Service) listDays(ctx context.Context, e Export) (err error) {
	var days []query.DayRows
	extent := query.Extent{Through: e.ThroughSeq}
	// The plan's history can leave nothing of a range, and to a selection the sequence number 0 means no limit.
	if e.Daily || e.RangeFrom < e.RangeTo && e.ThroughSeq > 0 {
		selection := e.selection("export.count", e.RangeFrom, e.RangeTo)
		selection.Incremental = e.Daily
		if days, extent, err = s.query.CountDays(ctx, e.principal(), e.ProjectID, selection); err != nil {
			return err
		}
	}
	return s.db.Tx(ctx, func(tx *store.Tx) error { return recordDays(ctx, tx, e, extent, days) })
}

func recordDays(ctx context.Context, tx *store.Tx, e Export, extent query.Extent, days []query.DayRows) error {
	err := store.Swap(ctx, tx, `UPDATE bulk_exports SET status = 'running', planned = TRUE, through_seq = $2, truncated = truncated OR $3
		WHERE id = $1 AND NOT planned AND `+active, e.ID, extent.Through, extent.Truncated)
	for _, d := range days {
		if err == nil {
			_, err = tx.Exec(ctx, `INSERT INTO bulk_files (export_id, day, rows_total) VALUES ($1, $2, $3)`, e.ID, store.At(d.Start), d.Rows)
		}
	}
	return err
}

// finish sends the manifest, if there is a destination. That of stored files is served from their records.
func (s *Service) finish(ctx context.Context, e Export) (err error) {
	var erased *File
	if e.Daily {
		if erased, err = s.sendErased(ctx, e); err != nil {
			return err
		}
	}
	if e.DestinationID != "" {
		text, err := s.manifest(ctx, e, erased)
		if err != nil {
			return err
		}
		if err := s.upload(ctx, e, manifestName, bytes.NewReader(text), int64(len(text))); err != nil {
			return err
		}
	}
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		err := recordDone(ctx, tx, e)
		if err == nil && e.Daily {
			_, err = tx.Exec(ctx, `UPDATE bulk_destinations SET sent_seq = $2, sent_at = $3 WHERE id = $1`, e.DestinationID, e.ThroughSeq, e.CreatedAt)
		}
		if err != nil {
			return err
		}
		return s.tell(ctx, tx, e, "your export is ready", "The export that you asked for is finished. It is listed for 7 days:")
	})
}

func recordDone(ctx context.Context, tx *store.Tx, e Export) error {
	// Files that were made again keep their first expiry.
	return store.Swap(ctx, tx, `UPDATE bulk_exports SET status = 'done', failures = 0, cause = '', finished_at = $2,
		expires_at = coalesce(nullif(expires_at, 0), $3)
		WHERE id = $1 AND `+active+` AND NOT EXISTS (SELECT 1 FROM bulk_files WHERE export_id = $1 AND made_at = 0)`,
		e.ID, store.At(tx.Now()), store.At(tx.Now().Add(KeepFor)))
}

// tell mails the member who asked for an export in the console, the first time that it ends.
func (s *Service) tell(ctx context.Context, tx *store.Tx, e Export, subject, text string) error {
	asker, err := store.Get[string](ctx, tx, `SELECT asked_by FROM bulk_exports WHERE id = $1`, e.ID)
	if err != nil || asker == "" {
		return err
	}
	if _, err := tx.Exec(ctx, `UPDATE bulk_exports SET asked_by = '' WHERE id = $1`, e.ID); err != nil {
		return err
	}
	return s.auth.Tell(ctx, tx, auth.ExportRows, asker, mail.Message{
		TenantID: e.TenantID, Kind: "export_ended", Subject: subject, Text: text, Path: "/projects/" + e.ProjectID + "/exports/" + e.ID,
	})
}

// noteFailure has the step tried again later, or ends the export if that cannot help.
func (s *Service) noteFailure(ctx context.Context, e Export, failure error) error {
	s.log.WarnContext(ctx, "export.step.failed", "export", e.ID, "error", failure)
	cause, now := problem.From(failure), s.db.Now()
	detail := store.MendText(cause.Detail)
	transient := cause.Status >= http.StatusInternalServerError || cause.Status == http.StatusTooManyRequests
	if transient && e.Failures+1 < maxFailures {
		_, err := s.db.Exec(ctx, `UPDATE bulk_exports SET failures = failures + 1, cause = $2, due_at = $3 WHERE id = $1 AND `+active,
			e.ID, detail, store.At(now.Add(2*time.Second<<e.Failures)))
		return err
	}
	if e.Daily {
		// It keeps its place and never expires, since the schedule takes it up again.
		_, err := s.db.Exec(ctx, `UPDATE bulk_exports SET status = 'failed', cause = $2 WHERE id = $1 AND `+active, e.ID, detail)
		return err
	}
	var ended bool
	err := s.db.Tx(ctx, func(tx *store.Tx) (err error) {
		if ended, err = abandon(ctx, tx, e.ID, Failed, detail); err != nil || !ended {
			return err
		}
		return s.tell(ctx, tx, e, "your export has failed", "The export that you asked for could not be finished. Its page says why:")
	})
	if err != nil || !ended {
		return err
	}
	return s.folder.removeExport(e.ID)
}

package bulk

import (
	"context"
	"errors"

	"peerlens/auth"
	"peerlens/exports"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/journal"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

// NewExport asks for an export.
type NewExport struct {
	query.Range
	// Format is by default CSV.
	Format exports.Format `json:"format"`
	// Raw is exports.CSVOptions.Raw.
	Raw bool `json:"raw"`
	// DestinationID, if set, sends the files there in place of storing them.
	DestinationID string `json:"destination_id"`
}

// Create queues an export of the events that are stored by now.
func (s *Service) Create(ctx context.Context, p auth.Principal, projectID string, in NewExport) (Export, error) {
	extent, err := s.query.PinRows(ctx, p, projectID, query.Selection{Range: in.Range, Action: "export.pin", Feature: plan.BulkExports})
	if err != nil {
		return Export{}, err
	}
	defer s.wakeWorker()
	return auth.ChangeProject(ctx, s.auth, p, auth.ExportRows, "export.create", projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (e Export, err error) {
		if in.Format, err = checkFormat(in.Format); err != nil {
			return e, err
		}
		if in.DestinationID != "" {
			if d, err := findDestination(ctx, tx, p, project, in.DestinationID); err != nil {
				return e, err
			} else if d.Table != nil {
				return e, problem.Invalid("destination_id names an Iceberg table, which takes only its daily runs.")
			}
			r.Detail["destination"] = in.DestinationID
		}
		if err := checkRoom(ctx, tx, project.TenantID); err != nil {
			return e, err
		}
		e = Export{
			ID: store.NewID("exp"), TenantID: project.TenantID, ProjectID: project.ID, DestinationID: in.DestinationID, Format: in.Format, Raw: in.Raw,
			RangeFrom: store.At(extent.From), RangeTo: store.At(extent.To), Truncated: extent.Truncated, ThroughSeq: extent.Through, AskedBy: p.Actor(),
		}
		r.Detail["export"], r.Detail["format"] = e.ID, e.Format
		if err := insertExport(ctx, tx, e); err != nil {
			return e, err
		}
		return loadExport(ctx, tx, e.ID)
	})
}

func checkRoom(ctx context.Context, tx *store.Tx, tenantID string) error {
	has, err := store.Get[struct{ Running, Kept int }](ctx, tx, `SELECT count(CASE WHEN `+active+` THEN 1 END) AS running, count(*) AS kept
		FROM bulk_exports WHERE tenant_id = $1 AND NOT daily AND (expires_at = 0 OR expires_at > $2)`, tenantID, store.At(tx.Now()))
	switch {
	case has.Running >= MaxRunning:
		return problem.Conflict("limit_reached", "A tenant runs at most %d exports at a time. Wait for one, or cancel it.", MaxRunning)
	case has.Kept >= MaxStored:
		return problem.Conflict("limit_reached", "A tenant keeps at most %d exports. Delete one first.", MaxStored)
	}
	return err
}

func insertExport(ctx context.Context, tx *store.Tx, e Export) error {
	_, err := tx.Exec(ctx, `INSERT INTO bulk_exports (id, tenant_id, project_id, destination_id, daily, format, raw,
		range_from, range_to, truncated, after_seq, through_seq, status, due_at, created_at, asked_by, event_types)
		VALUES ($1, $2, $3, nullif($4, ''), $5, $6, $7, $8, $9, $10, $11, $12, 'queued', $13, $13, $14, (SELECT event_types FROM projects WHERE id = $3))`,
		e.ID, e.TenantID, e.ProjectID, e.DestinationID, e.Daily, e.Format, e.Raw,
		e.RangeFrom, e.RangeTo, e.Truncated, e.AfterSeq, e.ThroughSeq, store.At(tx.Now()), e.AskedBy)
	return err
}

// List returns a project's exports, newest first, without their files.
func (s *Service) List(ctx context.Context, p auth.Principal, projectID string) ([]Export, error) {
	project, err := s.auth.AllowProject(ctx, p, auth.ExportRows, "export.list", projectID)
	if err != nil {
		return nil, err
	}
	return store.All[Export](ctx, s.db, selectExports+`e.tenant_id = $2 AND e.project_id = $3 GROUP BY e.id ORDER BY e.created_at DESC, e.id`,
		store.At(s.db.Now()), project.TenantID, project.ID)
}

// Get returns an export. One that is done comes with its files and, if they are stored here, fresh links.
func (s *Service) Get(ctx context.Context, p auth.Principal, projectID, id string) (Export, error) {
	return auth.Read(ctx, s.auth, p, auth.ExportRows, "export.get", func(r *audit.Record) (Export, error) {
		project, err := auth.Project(ctx, s.db, p, auth.ExportRows, projectID)
		if err != nil {
			return Export{}, err
		}
		r.ProjectID, r.Purpose = project.ID, event.ServiceDelivery
		e, err := findExport(ctx, s.db, p, project, id)
		if err != nil {
			return e, err
		}
		if r.Detail["export"] = e.ID; e.Status != Done {
			return e, nil
		}
		if e.Files, err = s.files(ctx, e); errors.Is(err, errRemaking) {
			e.Status = Running
			return e, nil
		}
		if err == nil && e.DestinationID == "" {
			s.addLinks(&e, p)
			r.Detail["links"] = len(e.Files) + 1
		}
		return e, err
	})
}

var cancelExport = journal.NewStep("export.cancel", func(ctx context.Context, tx *store.Tx, id string) (bool, error) {
	return abandon(ctx, tx, id, Cancelled, "")
})

// Cancel stops an export and deletes the files that it has stored here.
func (s *Service) Cancel(ctx context.Context, p auth.Principal, projectID, id string) (Export, error) {
	return s.end(ctx, p, "export.cancel", projectID, id, func(tx *store.Tx, e Export) (Export, error) {
		ended, err := cancelExport.Do(ctx, tx, e.ID)
		if err != nil {
			return e, err
		}
		if !ended && e.Status != Cancelled {
			return e, problem.Conflict("export_ended", "The export has already ended, with the status %s.", e.Status)
		}
		return loadExport(ctx, tx, e.ID)
	})
}

var deleteExport = journal.NewStatement("export.delete", `DELETE FROM bulk_exports WHERE id = $1`)

// Delete removes an export, whether or not it has ended, with its stored files. What reached a bucket stays there.
func (s *Service) Delete(ctx context.Context, p auth.Principal, projectID, id string) error {
	_, err := s.end(ctx, p, "export.delete", projectID, id, func(tx *store.Tx, e Export) (Export, error) {
		_, err := deleteExport.Exec(ctx, tx, e.ID)
		return e, err
	})
	return err
}

// end makes a change after which the export has no stored files.
func (s *Service) end(ctx context.Context, p auth.Principal, action, projectID, id string, change func(*store.Tx, Export) (Export, error)) (Export, error) {
	e, err := auth.ChangeProject(ctx, s.auth, p, auth.ExportRows, action, projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (Export, error) {
		e, err := findExport(ctx, tx, p, project, id)
		if err != nil {
			return e, err
		}
		if r.Detail["export"] = e.ID; e.Daily && e.Status != Done {
			return e, problem.Conflict("daily_run", "A daily run must finish, or its events would be missed or sent twice. To stop it, delete its destination.")
		}
		return change(tx, e)
	})
	if err != nil {
		return e, err
	}
	return e, s.folder.removeExport(e.ID)
}

// abandon ends an active export without a result, and reports whether it was active. The caller removes its files.
func abandon(ctx context.Context, tx *store.Tx, id string, status Status, cause string) (bool, error) {
	ended, err := tx.Exec(ctx, `UPDATE bulk_exports SET status = $2, cause = $3, finished_at = $4, expires_at = $5 WHERE id = $1 AND `+active,
		id, status, cause, store.At(tx.Now()), store.At(tx.Now().Add(KeepFor)))
	if err != nil || ended == 0 {
		return false, err
	}
	_, err = tx.Exec(ctx, `DELETE FROM bulk_files WHERE export_id = $1`, id)
	return true, err
}

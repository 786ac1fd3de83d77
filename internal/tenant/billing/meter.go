package billing

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"peerlens/internal/control/store"
)

const (
	day = 24 * time.Hour
	// meterStep is the most audit entries of one tenant, or numbers of one webhook, that a pass covers.
	meterStep = 10_000
)

// calls are the audited reads that count as API calls when a key or a token makes them.
var calls = []string{
	"query", "funnel", "retention", "paths", "explain", "experiment", "query.dashboard", "benchmark", "benchmark.series", "pull", "events.latest",
}

// Meter adds the API calls and exported rows since its last pass to the daily counts.
// Each cursor moves in the same transaction as the counts, so nothing is counted twice.
func (s *Service) Meter(ctx context.Context) error {
	chains, err := store.All[stretch](ctx, s.db, `SELECT t.id, COALESCE(c.seq, 0) AS counted, h.seq AS head
		FROM tenants t JOIN audit_heads h ON h.chain = t.id LEFT JOIN usage_cursors c ON c.tenant_id = t.id WHERE h.seq > COALESCE(c.seq, 0)`)
	if err != nil {
		return err
	}
	webhooks, err := store.All[stretch](ctx, s.db, `SELECT w.id, COALESCE(c.number, 0) AS counted, w.last_number AS head
		FROM webhooks w LEFT JOIN usage_webhooks c ON c.webhook_id = w.id WHERE w.last_number > COALESCE(c.number, 0)`)
	return errors.Join(err, each(ctx, chains, s.meterChain), each(ctx, webhooks, s.meterWebhook))
}

// stretch is the part of a numbered log that is not yet counted.
type stretch struct {
	ID            string
	Counted, Head int64
}

func (st stretch) through() int64 { return min(st.Head, st.Counted+meterStep) }

type read struct {
	Time                     store.Time
	Actor, Action, ProjectID string
	Detail                   store.JSON[struct {
		Rows int64     `json:"rows"`
		From time.Time `json:"from"`
	}]
}

func (s *Service) meterChain(ctx context.Context, st stretch) error {
	reads, err := store.All[read](ctx, s.db, `SELECT time, actor, action, project_id,
		CASE WHEN action IN ('pull', 'export.read') THEN detail ELSE '{}' END AS detail
		FROM audit_entries WHERE chain = $1 AND seq > $2 AND seq <= $3 AND outcome = 'ok'`, st.ID, st.Counted, st.through())
	if err != nil {
		return err
	}
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		moved, err := tx.Exec(ctx, `INSERT INTO usage_cursors (tenant_id, seq) VALUES ($1, $3)
			ON CONFLICT (tenant_id) DO UPDATE SET seq = $3 WHERE usage_cursors.seq = $2`, st.ID, st.Counted, st.through())
		if err != nil || moved == 0 {
			return err
		}
		counts := tally{}
		for _, r := range reads {
			rows, err := r.newRows(ctx, tx, st.ID)
			if err != nil {
				return err
			}
			counts.add(st.ID, r.ProjectID, r.Time, r.calls(), rows)
		}
		if err := counts.write(ctx, tx); err != nil || st.through() < st.Head {
			return err
		}
		_, err = tx.Exec(ctx, `DELETE FROM usage_files WHERE tenant_id = $1
			AND export_id NOT IN (SELECT id FROM bulk_exports WHERE tenant_id = $1)`, st.ID)
		return err
	})
}

func (r read) calls() int64 {
	if slices.Contains(calls, r.Action) && (strings.HasPrefix(r.Actor, "key_") || strings.HasPrefix(r.Actor, "tok_")) {
		return 1
	}
	return 0
}

// newRows returns the rows that the read exported. A bulk export reads as itself, a day at a time,
// and only its first read of a day counts.
func (r read) newRows(ctx context.Context, tx *store.Tx, tenantID string) (int64, error) {
	if r.Action != "export.read" {
		return r.Detail.V.Rows, nil
	}
	first, err := tx.Exec(ctx, `INSERT INTO usage_files (tenant_id, export_id, day) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		tenantID, r.Actor, store.At(r.Detail.V.From.Truncate(day)))
	return first * r.Detail.V.Rows, err
}

// meterWebhook counts batches, because the audit log has a read for every attempt and a batch is cut only once.
func (s *Service) meterWebhook(ctx context.Context, st stretch) error {
	batches, err := store.All[struct {
		TenantID, ProjectID string
		CreatedAt           store.Time
		Events              int64
	}](ctx, s.db, `SELECT w.tenant_id, w.project_id, b.created_at, b.events FROM webhook_batches b JOIN webhooks w ON w.id = b.webhook_id
		WHERE b.webhook_id = $1 AND b.number > $2 AND b.number <= $3`, st.ID, st.Counted, st.through())
	if err != nil {
		return err
	}
	counts := tally{}
	for _, b := range batches {
		counts.add(b.TenantID, b.ProjectID, b.CreatedAt, 0, b.Events)
	}
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		moved, err := tx.Exec(ctx, `INSERT INTO usage_webhooks (webhook_id, number) VALUES ($1, $3)
			ON CONFLICT (webhook_id) DO UPDATE SET number = $3 WHERE usage_webhooks.number = $2`, st.ID, st.Counted, st.through())
		if err != nil || moved == 0 {
			return err
		}
		return counts.write(ctx, tx)
	})
}

type projectDay struct {
	tenantID, projectID string
	day                 store.Time
}

// tally is counts that are not yet written.
type tally map[projectDay]Meters

func (t tally) add(tenantID, projectID string, at store.Time, calls, rows int64) {
	if calls+rows > 0 {
		key := projectDay{tenantID, projectID, store.At(at.Time().Truncate(day))}
		t[key] = t[key].plus(Meters{APICalls: calls, ExportedRows: rows})
	}
}

func (t tally) write(ctx context.Context, tx *store.Tx) error {
	for key, m := range t {
		if _, err := tx.Exec(ctx, `INSERT INTO usage_days (tenant_id, day, project_id, api_calls, exported_rows) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (tenant_id, day, project_id) DO UPDATE SET api_calls = usage_days.api_calls + excluded.api_calls,
			exported_rows = usage_days.exported_rows + excluded.exported_rows`,
			key.tenantID, key.day, key.projectID, m.APICalls, m.ExportedRows); err != nil {
			return err
		}
	}
	return nil
}

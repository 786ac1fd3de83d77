package bulk

import (
	"cmp"
	"context"
	"time"

	"peerlens/auth"
	"peerlens/exports"
	"peerlens/exports/bulk/lake"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
)

// Status is how far an export has come.
type Status string

// The statuses. An export that is done runs again while Remake replaces some of its files.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Done      Status = "done"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// active is the SQL condition for an export that has steps to take.
const active = `status IN ('queued', 'running')`

// Export is one job.
type Export struct {
	ID        string `json:"id"`
	TenantID  string `json:"-"`
	ProjectID string `json:"project_id"`
	Status    Status `json:"status"`
	// Cause is why it failed or, while it is active, why it waits to try again.
	Cause  string         `json:"cause,omitempty"`
	Format exports.Format `json:"format"`
	Raw    bool           `json:"raw"`
	// DestinationID is "" if the files are stored here.
	DestinationID string `json:"destination_id,omitempty"`
	// Daily marks a scheduled run, which has no range.
	Daily     bool       `json:"daily"`
	RangeFrom store.Time `json:"from"`
	RangeTo   store.Time `json:"to"`
	// Truncated says that the plan's history cut the range.
	Truncated bool `json:"truncated"`
	// The totals are 0 while it is queued.
	RowsDone   int64      `json:"rows_done"`
	RowsTotal  int64      `json:"rows_total"`
	FilesDone  int64      `json:"files_done"`
	FilesTotal int64      `json:"files_total"`
	Bytes      int64      `json:"bytes"`
	CreatedAt  store.Time `json:"created_at"`
	FinishedAt store.Time `json:"finished_at"`
	ExpiresAt  store.Time `json:"expires_at"`
	// Only Get fills in the rest, and only for an export that is done. Links are paths on this server.
	Files         []File     `json:"files,omitempty"`
	ManifestURL   string     `json:"manifest_url,omitempty"`
	LinksExpireAt store.Time `json:"links_expire_at,omitempty"`

	AfterSeq   uint64 `json:"-"`
	ThroughSeq uint64 `json:"-"`
	Planned    bool   `json:"-"`
	Failures   int    `json:"-"`
	// TablePlan is empty unless Format is Iceberg.
	TablePlan store.JSON[tablePlan] `json:"-"`
	// AskedBy is set only on a new export.
	AskedBy string `json:"-"`
}

// File is one UTC day of an export.
type File struct {
	Name   string `json:"name"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	// URL is set for a file that is stored here.
	URL string `json:"url,omitempty"`
}

// dayFile is a row of bulk_files.
type dayFile struct {
	ExportID       string
	Day            store.Time
	Version        int64
	RowsTotal      int64
	RowsDone       int64
	Bytes          int64
	SHA256         string
	RetentionClass event.RetentionClass
	MadeAt         store.Time
}

func (f dayFile) date() string { return f.Day.Time().Format(time.DateOnly) }

// Active reports whether the export has yet to end.
func (e Export) Active() bool { return e.Status == Queued || e.Status == Running }

func (e Export) fileName(f dayFile) string {
	switch e.Format {
	case exports.Iceberg:
		return lake.DataName(f.Day.Time(), e.ID, f.SHA256)
	case exports.Parquet:
		return f.date() + ".parquet"
	default:
		return f.date() + ".csv.gz"
	}
}

const selectExports = `SELECT e.id, e.tenant_id, e.project_id, e.status, e.cause, e.format, e.raw, e.daily,
	coalesce(e.destination_id, '') AS destination_id, e.range_from, e.range_to, e.truncated,
	e.created_at, e.finished_at, e.expires_at, e.after_seq, e.through_seq, e.planned, e.failures, e.table_plan,
	CAST(coalesce(sum(f.rows_done), 0) AS BIGINT) AS rows_done, CAST(coalesce(sum(f.rows_total), 0) AS BIGINT) AS rows_total,
	CAST(coalesce(sum(f.bytes), 0) AS BIGINT) AS bytes, count(nullif(f.made_at, 0)) AS files_done, count(f.day) AS files_total
	FROM bulk_exports e LEFT JOIN bulk_files f ON f.export_id = e.id
	WHERE (e.expires_at = 0 OR e.expires_at > $1) AND `

// loadExport returns any tenant's export that has not expired, or a 404.
func loadExport(ctx context.Context, q store.Querier, id string) (Export, error) {
	return store.Find[Export](ctx, q, "export", selectExports+`e.id = $2 GROUP BY e.id`, store.At(q.Now()), id)
}

// findExport is loadExport for an id that a caller named.
func findExport(ctx context.Context, q store.Querier, p auth.Principal, project store.Project, id string) (Export, error) {
	e, err := store.Find[Export](ctx, q, "export", selectExports+`e.id = $2 AND e.project_id = $3 GROUP BY e.id`, store.At(q.Now()), id, project.ID)
	return e, auth.NoteForeign(ctx, q, p, err, "export", "bulk_exports", id)
}

func checkFormat(f exports.Format) (exports.Format, error) {
	if f = cmp.Or(f, exports.CSV); f != exports.CSV && f != exports.Parquet {
		return f, problem.Invalid("format must be csv or parquet.")
	}
	return f, nil
}

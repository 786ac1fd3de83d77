package bulk

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"peerlens/auth"
	"peerlens/exports"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/journal"
	"peerlens/internal/control/store"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/problem"
)

// Location is a place in S3, or in a service that speaks its API.
type Location struct {
	// Endpoint is a URL without a path, such as https://s3.amazonaws.com.
	Endpoint string `json:"endpoint"`
	// Region is by default the one in Endpoint, or else us-east-1.
	Region string `json:"region"`
	Bucket string `json:"bucket"`
	Prefix string `json:"prefix"`
}

// AccessKey may write to a bucket.
type AccessKey struct {
	AccessKeyID     string `json:"access_key_id"`
	SecretAccessKey string `json:"secret_access_key"`
}

// Schedule says whether a destination gets a run each day, and of what files.
type Schedule struct {
	Daily  bool           `json:"daily"`
	Format exports.Format `json:"format"`
	Raw    bool           `json:"raw"`
}

// NewDestination asks for a destination.
type NewDestination struct {
	Location
	AccessKey
	Schedule
}

// DestinationChange replaces the access key, if it has one, and turns the daily run on or off.
type DestinationChange struct {
	AccessKey
	Daily *bool `json:"daily"`
}

// Destination is a tenant's bucket.
type Destination struct {
	ID        string `json:"id"`
	TenantID  string `json:"-"`
	ProjectID string `json:"project_id"`
	Location
	Schedule
	// NextRunAt means nothing unless Daily is set.
	NextRunAt store.Time `json:"next_run_at"`
	CreatedAt store.Time `json:"created_at"`
	// Table is set if Format is Iceberg.
	Table *Table `json:"table,omitempty" db:"-"`

	// Credentials is the sealed AccessKey.
	Credentials string     `json:"-"`
	SentSeq     uint64     `json:"-"`
	SentAt      store.Time `json:"-"`

	TableVersion int64  `json:"-"`
	TableRun     string `json:"-"`
	TableRows    int64  `json:"-"`
	EventTypes   string `json:"-"`
}

var (
	regionPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	prefixPattern = regexp.MustCompile(`^([\w=-][\w.=-]*(/[\w=-][\w.=-]*)*)?$`)
	keyPattern    = regexp.MustCompile(`^[!-~]{1,256}$`)
)

// CreateDestination saves a bucket, if a test object can be written to it. A daily one gets its first run at once.
func (s *Service) CreateDestination(ctx context.Context, p auth.Principal, projectID string, in NewDestination) (Destination, error) {
	const action = "export_destination.create"
	project, err := s.auth.AllowProject(ctx, p, auth.Configure, action, projectID)
	if err != nil {
		return Destination{}, err
	}
	// The bucket is tried outside the transaction, which then records the outcome.
	refusal := s.checkNew(ctx, project, &in)
	return auth.ChangeProject(ctx, s.auth, p, auth.Configure, action, projectID, func(tx *store.Tx, _ store.Project, r *audit.Record) (Destination, error) {
		if err := cmp.Or(refusal, checkDestinationRoom(ctx, tx, project.TenantID), checkOverlap(ctx, tx, project.TenantID, in)); err != nil {
			return Destination{}, err
		}
		id := store.NewID("dst")
		r.Detail["destination"], r.Detail["daily"] = id, in.Daily
		if _, err := tx.Exec(ctx, `INSERT INTO bulk_destinations (id, tenant_id, project_id, endpoint, region, bucket, prefix,
			credentials, daily, format, raw, next_run_at, created_at, event_types) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $12, $13)`,
			id, project.TenantID, project.ID, in.Endpoint, in.Region, in.Bucket, in.Prefix,
			s.sealKey(id, in.AccessKey), in.Daily, in.Format, in.Raw, store.At(tx.Now()), project.EventTypes); err != nil {
			return Destination{}, err
		}
		return findDestination(ctx, tx, p, project, id)
	})
}

func (s *Service) checkNew(ctx context.Context, project store.Project, in *NewDestination) (err error) {
	in.Prefix = strings.Trim(in.Prefix, "/")
	err = in.check()
	if err := cmp.Or(s.plans[project.Plan].Require(plan.BulkExports), err,
		s.guard.CheckURL("endpoint", in.Endpoint), checkDestinationRoom(ctx, s.db, project.TenantID)); err != nil {
		return err
	}
	u, _ := url.Parse(in.Endpoint) // which the guard has done
	in.Region = cmp.Or(in.Region, regionOf(u))
	switch {
	case strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "":
		return problem.Invalid("endpoint must have no path; the bucket's name goes in bucket.")
	case !regionPattern.MatchString(in.Region):
		return problem.Invalid("region must be a name such as eu-west-1.")
	case s3utils.CheckValidBucketName(in.Bucket) != nil:
		return problem.Invalid("bucket must be the name of a bucket, of 3 to 63 characters.")
	case len(in.Prefix) > 512 || !prefixPattern.MatchString(in.Prefix):
		return problem.Invalid("prefix must be up to 512 bytes of letters, digits and _ - = . in folders that do not start with a dot.")
	}
	if err := checkOverlap(ctx, s.db, project.TenantID, *in); err != nil {
		return err
	}
	return s.tryBucket(ctx, Destination{ProjectID: project.ID, Location: in.Location, Schedule: in.Schedule}, in.AccessKey)
}

func (s *Schedule) check() error {
	switch s.Format = cmp.Or(s.Format, exports.CSV); {
	case !slices.Contains([]exports.Format{exports.CSV, exports.Parquet, exports.Iceberg}, s.Format):
		return problem.Invalid("format must be csv, parquet or iceberg.")
	case s.Format == exports.Iceberg && !s.Daily:
		return problem.Invalid("daily must be on for an Iceberg table, since only daily runs fill it.")
	}
	return nil
}

func checkDestinationRoom(ctx context.Context, q store.Querier, tenantID string) error {
	count, err := store.Get[int](ctx, q, `SELECT count(*) FROM bulk_destinations WHERE tenant_id = $1`, tenantID)
	if count >= MaxDestinations {
		return problem.Conflict("limit_reached", "A tenant has at most %d destinations. Delete one first.", MaxDestinations)
	}
	return err
}

// Destinations returns a project's destinations, oldest first.
func (s *Service) Destinations(ctx context.Context, p auth.Principal, projectID string) ([]Destination, error) {
	project, err := s.auth.AllowProject(ctx, p, auth.Configure, "export_destination.list", projectID)
	if err != nil {
		return nil, err
	}
	all, err := store.All[Destination](ctx, s.db, `SELECT * FROM bulk_destinations WHERE project_id = $1 ORDER BY created_at, id`, project.ID)
	for i := 0; err == nil && i < len(all); i++ {
		err = all[i].describeTable(ctx, s.db)
	}
	return all, err
}

var setDestination = journal.NewStatement("destination.set", `UPDATE bulk_destinations SET credentials = coalesce(nullif($2, ''), credentials),
	daily = coalesce($3, daily), next_run_at = $4 WHERE id = $1`)

// UpdateDestination changes a destination, which keeps its place in the sequence. If it is daily afterwards,
// a run starts at once, or the one that failed goes on.
func (s *Service) UpdateDestination(ctx context.Context, p auth.Principal, projectID, id string, in DestinationChange) (Destination, error) {
	const action = "export_destination.update"
	project, err := s.auth.AllowProject(ctx, p, auth.Configure, action, projectID)
	if err != nil {
		return Destination{}, err
	}
	var sealed string
	d, refusal := findDestination(ctx, s.db, p, project, id)
	if refusal == nil && in.AccessKey != (AccessKey{}) {
		sealed = s.sealKey(id, in.AccessKey)
		if refusal = s.plans[project.Plan].Require(plan.BulkExports); refusal == nil {
			refusal = s.tryBucket(ctx, d, in.AccessKey)
		}
	}
	return auth.ChangeProject(ctx, s.auth, p, auth.Configure, action, projectID, func(tx *store.Tx, _ store.Project, r *audit.Record) (Destination, error) {
		if refusal != nil {
			return Destination{}, refusal
		}
		r.Detail["destination"], r.Detail["new_key"], r.Detail["daily"] = id, sealed != "", *cmp.Or(in.Daily, &d.Daily)
		if _, err := setDestination.Exec(ctx, tx, id, sealed, in.Daily, store.At(tx.Now())); err != nil {
			return Destination{}, err
		}
		return findDestination(ctx, tx, p, project, id)
	})
}

var deleteDestination = journal.NewStatement("destination.delete", `DELETE FROM bulk_destinations WHERE id = $1`)

// DeleteDestination removes a destination and its exports. What reached the bucket stays there.
func (s *Service) DeleteDestination(ctx context.Context, p auth.Principal, projectID, id string) error {
	_, err := auth.ChangeProject(ctx, s.auth, p, auth.Configure, "export_destination.delete", projectID,
		func(tx *store.Tx, project store.Project, r *audit.Record) (int64, error) {
			if _, err := findDestination(ctx, tx, p, project, id); err != nil {
				return 0, err
			}
			r.Detail["destination"] = id
			return deleteDestination.Exec(ctx, tx, id)
		})
	return err
}

func findDestination(ctx context.Context, q store.Querier, p auth.Principal, project store.Project, id string) (Destination, error) {
	d, err := store.Find[Destination](ctx, q, "destination", `SELECT * FROM bulk_destinations WHERE id = $1 AND project_id = $2`, id, project.ID)
	if err == nil {
		err = d.describeTable(ctx, q)
	}
	return d, auth.NoteForeign(ctx, q, p, err, "destination", "bulk_destinations", id)
}

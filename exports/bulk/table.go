package bulk

import (
	"context"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"peerlens/exports"
	"peerlens/exports/bulk/lake"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
)

// tableTimeout bounds a step's work on a table's metadata.
const tableTimeout = 15 * time.Minute

// Table is a destination's Iceberg table, as of the last commit that this installation made.
type Table struct {
	Location string `json:"location"`
	// MetadataLocation is "" before the first commit.
	MetadataLocation string `json:"metadata_location,omitempty"`
	Rows             int64  `json:"rows"`
	// AsOf is when the run of that commit began.
	AsOf store.Time `json:"as_of"`
	// ChangesWaiting says that stored events have changed, as by an erasure, and the bucket may still hold their old values.
	ChangesWaiting bool `json:"changes_waiting"`
}

func (d *Destination) describeTable(ctx context.Context, q store.Querier) (err error) {
	if d.Format != exports.Iceberg {
		return nil
	}
	folder := lake.Folder{Bucket: d.Bucket, Prefix: d.Prefix}
	d.Table = &Table{Location: folder.URL(""), Rows: d.TableRows, AsOf: d.SentAt}
	if d.TableVersion > 0 {
		d.Table.MetadataLocation = folder.URL(lake.MetadataName(d.TableVersion))
	}
	d.Table.ChangesWaiting, err = store.Get[bool](ctx, q, `SELECT EXISTS (SELECT 1 FROM bulk_outdated WHERE destination_id = $1)`, d.ID)
	return err
}

func (s *Service) tableFolder(d Destination, client *minio.Client) lake.Folder {
	return lake.Folder{Client: client, Bucket: d.Bucket, Prefix: d.Prefix, Key: s.keys.Key("lake", d.ProjectID), Explain: explain}
}

func (s *Service) openTable(ctx context.Context, d Destination, folder lake.Folder) (*lake.Table, error) {
	t, err := lake.Open(ctx, folder)
	if err != nil {
		return nil, err
	}
	return t, s.checkOwner(ctx, d, t)
}

// checkOwner refuses a table that another destination keeps. That of one which is gone is taken over.
func (s *Service) checkOwner(ctx context.Context, d Destination, t *lake.Table) error {
	taken, err := store.Get[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM bulk_destinations WHERE id = $1 AND id <> $2)`, t.Owner, d.ID)
	if taken {
		return problem.Conflict("destination_failed", "The folder holds the table of the destination %s.", t.Owner)
	}
	return err
}

// tryTable checks the key and, for a new destination, that its folder is empty or holds a table that it can take over.
func (s *Service) tryTable(ctx context.Context, d Destination, client *minio.Client) error {
	folder := s.tableFolder(d, client)
	if err := folder.Try(ctx, testObject); err != nil || d.ID != "" {
		return err
	}
	if empty, err := folder.Empty(ctx, testObject); err != nil || empty {
		return err
	}
	t, err := lake.Peek(ctx, folder)
	if err != nil {
		return err
	}
	if t.Version == 0 {
		return problem.Invalid("%s already holds files. An Iceberg table needs an empty folder, so give it another prefix.", folder.URL(""))
	}
	return s.checkOwner(ctx, d, t)
}

// checkOverlap keeps a tenant's other destinations out of a table's folder, which may still be empty.
func checkOverlap(ctx context.Context, q store.Querier, tenantID string, in NewDestination) error {
	others, err := store.All[Destination](ctx, q, `SELECT * FROM bulk_destinations WHERE tenant_id = $1 AND bucket = $2`, tenantID, in.Bucket)
	within := func(inner, outer string) bool { return outer == "" || strings.HasPrefix(inner+"/", outer+"/") }
	for _, d := range others {
		if strings.EqualFold(strings.TrimRight(d.Endpoint, "/"), strings.TrimRight(in.Endpoint, "/")) &&
			(d.Format == exports.Iceberg && within(in.Prefix, d.Prefix) || in.Format == exports.Iceberg && within(d.Prefix, in.Prefix)) {
			return problem.Invalid("prefix overlaps that of the destination %s, and an Iceberg table needs a folder of its own.", d.ID)
		}
	}
	return err
}

package bulk

import (
	"context"
	"math"
	"time"

	"peerlens/exports"
	"peerlens/internal/control/store"
)

// outdated is a row of bulk_outdated.
type outdated struct{ FirstDay, LastDay store.Time }

// outdate has the next run of each of a project's tables replace the days that overlap the time from from, included, to to.
// A run that is planned already may have read them, so it does not count.
func outdate(ctx context.Context, q store.Querier, projectID string, from, to time.Time) error {
	_, err := q.Exec(ctx, `INSERT INTO bulk_outdated (destination_id, first_day, last_day)
		SELECT id, CAST($3 AS BIGINT), CAST($4 AS BIGINT) FROM bulk_destinations WHERE project_id = $1 AND format = $2
		ON CONFLICT (destination_id, first_day, last_day) DO UPDATE SET export_id = ''`,
		projectID, exports.Iceberg, store.At(from.Truncate(day)), store.At(to.Add(-time.Millisecond).Truncate(day)))
	return err
}

// outdateTable is outdate for every day of one table.
func outdateTable(ctx context.Context, q store.Querier, destinationID string) error {
	_, err := q.Exec(ctx, `INSERT INTO bulk_outdated (destination_id, first_day, last_day) VALUES ($1, 0, $2)
		ON CONFLICT (destination_id, first_day, last_day) DO UPDATE SET export_id = ''`, destinationID, int64(math.MaxInt64))
	return err
}

// retypeTables outdates the whole of each table whose project's event types have changed.
func (s *Service) retypeTables(ctx context.Context) error {
	changed, err := store.All[struct{ ID, EventTypes string }](ctx, s.db, `SELECT d.id, p.event_types
		FROM bulk_destinations d JOIN projects p ON p.id = d.project_id WHERE d.format = $1 AND p.event_types NOT IN ('', d.event_types)`, exports.Iceberg)
	for _, d := range changed {
		if err := outdateTable(ctx, s.db, d.ID); err != nil {
			return err
		}
		if _, err := s.db.Exec(ctx, `UPDATE bulk_destinations SET event_types = $2 WHERE id = $1`, d.ID, d.EventTypes); err != nil {
			return err
		}
	}
	return err
}

package gold

import (
	"context"
	"slices"
	"time"

	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

// grace is how long a superseded build is kept: far longer than a question may run.
const grace = 2 * time.Minute

// Invalidate deletes the rollups that depend on a project's events from from to to, and defeats any build
// of them that has started. Call it after changing or deleting those events in silver. The job builds the days again.
func (k Keeper) Invalidate(ctx context.Context, projectID string, from, to time.Time) error {
	if err := k.Discard(ctx, projectID, from, to); err != nil {
		return err
	}
	return k.Sweep(ctx)
}

// Discard is Invalidate without the Sweep, so that many ranges can share one.
func (k Keeper) Discard(ctx context.Context, projectID string, from, to time.Time) error {
	const days = ` WHERE project_id = $1 AND day BETWEEN $2 AND $3`
	args := []any{projectID, dayOf(from.UnixMilli()) - 1, dayOf(to.UnixMilli()) + 1}
	return k.DB.Tx(ctx, func(tx *store.Tx) error {
		for _, statement := range []string{
			// First, so that a build which is being published has either finished or lost.
			`UPDATE gold_discards SET due_at = 0` + days,
			`UPDATE gold_days SET version = version + 1, own_version = version + 1, wipes = wipes + 1, rest_until = 0` + days,
			`INSERT INTO gold_discards (project_id, day, build, due_at, writing_until)
				SELECT project_id, day, build, 0, 0 FROM gold_days` + days + ` AND build <> 0`,
			`UPDATE gold_days SET build = 0` + days,
			`UPDATE gold_discards SET due_at = 0` + days,
		} {
			if _, err := tx.Exec(ctx, statement, args...); err != nil {
				return err
			}
		}
		return nil
	})
}

// Sweep deletes the rows of every discard that is due.
func (k Keeper) Sweep(ctx context.Context) error {
	type discard struct {
		ProjectID  string
		Day, Build int64
	}
	now := store.At(time.Now())
	due, err := store.All[discard](ctx, k.DB, `SELECT project_id, day, build FROM gold_discards WHERE due_at <= $1 ORDER BY day`, now)
	for some := range slices.Chunk(due, 4000) {
		builds := make([]warehouse.DayBuild, len(some))
		for i, d := range some {
			builds[i] = warehouse.DayBuild{Day: d.Day, Build: d.Build}
		}
		if err := k.Warehouse.DeleteGold(ctx, builds); err != nil {
			return err
		}
		if err := k.DB.Tx(ctx, func(tx *store.Tx) error {
			for _, d := range some {
				if _, err := tx.Exec(ctx, `DELETE FROM gold_discards WHERE project_id = $1 AND day = $2 AND build = $3 AND writing_until <= $4`,
					d.ProjectID, d.Day, d.Build, now); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return err
}

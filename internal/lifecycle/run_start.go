package lifecycle

import (
	"context"
	"errors"
	"maps"
	"time"

	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

const (
	// runEvery leaves room for three failed runs in the day within which expired events must go.
	runEvery = 6 * time.Hour
	// minRunGap is the least time between runs when tenants shorten their retention.
	minRunGap = time.Minute
)

// run is a row of retention_runs.
type run struct {
	Number               int64
	StartedAt, SettledAt store.Time
	ThroughSeq           uint64
	Limits               store.JSON[map[string]int]
	Status               Status
	ReplacedParts        store.JSON[[]string]
}

const selectRuns = `SELECT number, started_at, settled_at, through_seq, limits, status, replaced_parts FROM retention_runs `

func (r run) expiry() warehouse.Expiry {
	return warehouse.Expiry{Run: r.Number, At: r.StartedAt.Time(), Limits: r.Limits.V, ThroughSeq: r.ThroughSeq, SettledAt: r.SettledAt.Time()}
}

// open reports whether some of the run's events may still be in silver, where a later run would count them again.
func (r run) open() bool { return r.Status == Counting || r.Status == Deleting }

// lastRun returns the zero run if there has been none.
func (s *Service) lastRun(ctx context.Context) (run, error) {
	runs, err := store.All[run](ctx, s.DB, selectRuns+`ORDER BY number DESC LIMIT 1`)
	if len(runs) == 0 {
		return run{}, err
	}
	return runs[0], err
}

func (s *Service) limits(ctx context.Context) (map[string]int, error) {
	tenants, err := store.All[store.Tenant](ctx, s.DB, store.SelectTenants+`WHERE t.retention_days > 0`)
	limits := map[string]int{}
	for _, t := range tenants {
		limits[t.ID] = t.RetentionDays
	}
	return limits, err
}

func (s *Service) expireWhenDue(ctx context.Context) error {
	due, err := s.runDue(ctx)
	if err == nil && due {
		err = s.expire(ctx)
	}
	return errors.Join(err, s.finishRuns(ctx))
}

func (s *Service) runDue(ctx context.Context) (bool, error) {
	last, err := s.lastRun(ctx)
	if err != nil {
		return false, err
	}
	if last.Number == 0 {
		return store.Get[bool](ctx, s.DB, `SELECT EXISTS (SELECT 1 FROM batches WHERE received_at < $1)`, store.At(s.DB.Now().Add(-minRunGap)))
	}
	limits, err := s.limits(ctx)
	age := s.DB.Now().Sub(last.StartedAt.Time()).Abs()
	return last.open() || age >= runEvery || age >= minRunGap && !maps.Equal(limits, last.Limits.V), err
}

// Expire makes a run now, over everything accepted so far. The parts that it replaces leave the disk a little later.
func (s *Service) Expire(ctx context.Context) error {
	if err := s.Pipeline.Drain(ctx); err != nil {
		return err
	}
	return s.expire(ctx)
}

// expire takes an interrupted run to its end, and then makes a new one. It does not wait for the loader.
func (s *Service) expire(ctx context.Context) error {
	return s.Pipeline.Exclusively(ctx, func(ctx context.Context) error {
		last, err := s.lastRun(ctx)
		if err == nil && last.open() {
			err = s.execute(ctx, last)
		}
		if err != nil {
			return err
		}
		next, err := s.startRun(ctx, last.Number+1)
		if err != nil {
			return err
		}
		return s.execute(ctx, next)
	})
}

func (s *Service) startRun(ctx context.Context, number int64) (r run, err error) {
	loaded, err := s.loaded(ctx)
	if err != nil {
		return r, err
	}
	r = run{Number: number, StartedAt: store.At(s.DB.Now()), SettledAt: store.At(loaded.Before), Status: Counting}
	if r.ThroughSeq, err = store.Get[uint64](ctx, s.DB, `SELECT loaded_seq FROM loader_state`); err != nil {
		return r, err
	}
	if r.Limits.V, err = s.limits(ctx); err != nil {
		return r, err
	}
	_, err = s.DB.Exec(ctx, `INSERT INTO retention_runs (number, started_at, settled_at, through_seq, limits, status) VALUES ($1, $2, $3, $4, $5, $6)`,
		r.Number, r.StartedAt, r.SettledAt, r.ThroughSeq, r.Limits, r.Status)
	return r, err
}

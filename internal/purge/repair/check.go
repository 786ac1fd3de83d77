package repair

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/holdings"
	"peerlens/internal/warehouse/writer"
)

const (
	// checkEvery is the pause between whole checks. A loss must be found while bronze still has the events.
	checkEvery = 6 * time.Hour
	// restFactor is how many times as long as each step the background check then rests.
	restFactor = 10
	// startPatience is how long a server's start waits for the check. The background does what is left.
	startPatience = 5 * time.Second
)

// CheckJob returns the slow check for damage that nothing has met yet.
func (s *Service) CheckJob() jobs.Job {
	return s.placements.Apart("damage.check", 10*time.Second, func(ctx context.Context, placement string) error {
		checked, err := store.Get[store.Time](ctx, s.db, `SELECT checked_at FROM placements WHERE name = $1`, placement)
		if err != nil || time.Since(checked.Time()).Abs() < checkEvery {
			return err
		}
		if down, err := cold.Down(ctx, s.db, placement); err != nil || down {
			return err
		}
		return s.check(ctx, placement, restFactor, false)
	})
}

// MergeJob returns the job that checks the parts which merges have left behind.
func (s *Service) MergeJob() jobs.Job {
	return s.placements.Apart("damage.merges", 20*time.Second, func(ctx context.Context, placement string) error {
		k, err := s.keeper(ctx, placement)
		if err != nil {
			return err
		}
		parts, err := k.Site.Unmerged(ctx)
		if err != nil {
			return err
		}
		return checkParts(ctx, k, parts, func(step func() error) error { return step() })
	})
}

// Check compares every placement with its holdings and reads all of its parts, as fast as it can. Settle comes next.
func (s *Service) Check(ctx context.Context) error {
	return s.placements.Each(ctx, func(placement string) error { return s.check(ctx, placement, 0, true) })
}

// CheckAtStart is Check for as long as a start can wait. CheckJob goes on from there, and reports any failure.
func (s *Service) CheckAtStart() {
	ctx, cancel := context.WithTimeout(context.Background(), startPatience)
	defer cancel()
	if _, err := s.db.Exec(ctx, `UPDATE placements SET checked_at = 0`); err != nil {
		return
	}
	var all sync.WaitGroup
	defer all.Wait()
	_ = s.placements.Each(ctx, func(placement string) error {
		all.Go(func() { _ = s.check(ctx, placement, 0, false) })
		return nil
	})
}

// check needs no lease, and changes nothing in the warehouse. It counts the cold months, but downloads them whole only if asked.
func (s *Service) check(ctx context.Context, placement string, rest int, withCold bool) error {
	k, err := s.keeper(ctx, placement)
	if err != nil {
		return err
	}
	if err := k.Look(ctx); err != nil {
		return err
	}
	gently := func(step func() error) error {
		began := time.Now()
		err := step()
		jobs.Sleep(ctx, time.Duration(rest)*time.Since(began))
		return err
	}
	months, err := holdings.Months(ctx, s.db, k.Site)
	counted := true
	for i := 0; err == nil && i < len(months); i++ {
		err = gently(func() error {
			_, exact, err := k.Compare(ctx, months[i])
			counted = counted && exact
			return err
		})
	}
	if err != nil {
		return err
	}
	parts, err := k.Site.Parts(ctx)
	if err != nil {
		return err
	}
	placed, err := cold.List(ctx, s.placements, k.Site)
	if err != nil {
		return err
	}
	if !withCold {
		parts = slices.DeleteFunc(parts, placed.Has)
	}
	// ClickHouse passes a part that it cannot fetch.
	if err := cmp.Or(checkParts(ctx, k, parts, gently), placed.Probe(ctx)); err != nil {
		return err
	}
	if _, err := k.CheckBronze(ctx, s.db); err != nil {
		return err
	}
	_, err = s.db.Exec(ctx, `UPDATE placements SET checked_at = $2, counted = counted OR $3 WHERE name = $1`, placement, store.At(time.Now()), counted)
	return err
}

func checkParts(ctx context.Context, k holdings.Keeper, parts []writer.Part, paced func(step func() error) error) error {
	for _, p := range parts {
		if err := paced(func() error {
			news, err := k.Check(ctx, p)
			if news {
				err = errors.Join(err, k.Count(ctx))
			}
			return err
		}); err != nil {
			return err
		}
	}
	return k.Count(ctx)
}

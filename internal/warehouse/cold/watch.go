package cold

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

const (
	watchEvery = 5 * time.Second
	tidyEvery  = time.Hour
)

// WatchJobs note whether each placement's cold months can be read, and tidy the built-in engine's bucket.
// Like the loader, which waits for the end of an outage, they run beside a command too.
func WatchJobs(set *placements.Set) []jobs.Job {
	// tidied has, by placement, the cold parts and the hour at the last tidying.
	var tidied sync.Map
	each := func(name string, pass func(context.Context, Parts) error) jobs.Job {
		return set.Apart(name, watchEvery, func(ctx context.Context, placement string) error {
			if setting, err := SettingOf(ctx, set, placement); err != nil || setting.Policy == "" {
				return err
			}
			site, err := set.Reach(ctx, placement)
			if err != nil {
				return err
			}
			parts, err := List(ctx, set, site)
			if err != nil {
				return err
			}
			return pass(ctx, parts)
		})
	}
	return []jobs.Job{
		each("cold.watch", func(ctx context.Context, parts Parts) error { return parts.watch(ctx, set) }),
		each("cold.tidy", func(ctx context.Context, parts Parts) error {
			state := fmt.Sprint(parts.cold(), time.Now().Truncate(tidyEvery).Unix())
			if last, _ := tidied.Load(parts.site.Placement); !parts.BuiltIn || last == state {
				return nil
			}
			if down, err := Down(ctx, set.DB, parts.site.Placement); err != nil || down {
				return err
			}
			err := set.Engine.TidyBucket(ctx)
			if err == nil {
				tidied.Store(parts.site.Placement, state)
			}
			return unlessBusy(err)
		}),
	}
}

func (p Parts) watch(ctx context.Context, set *placements.Set) error {
	if err := p.record(ctx, set.DB); err != nil {
		return err
	}
	switch err := p.Probe(ctx); {
	case errors.Is(err, ErrDown):
		return NoteOutage(ctx, set, p.site.Placement, err)
	case err != nil:
		return err
	}
	ended, err := set.DB.Exec(ctx, `UPDATE placements SET cold_outage = '' WHERE name = $1 AND cold_outage <> ''`, p.site.Placement)
	if ended > 0 {
		set.Log.Info("cold.up", "placement", p.site.Placement)
	}
	return err
}

// NoteOutage records that a placement's cold months cannot be read. WatchJobs notice when they can again.
func NoteOutage(ctx context.Context, set *placements.Set, placement string, cause error) error {
	began, err := set.DB.Exec(ctx, `UPDATE placements SET cold_outage = $2 WHERE name = $1 AND cold_outage = ''`, placement, writer.Brief(cause))
	if began > 0 {
		set.Log.Error("cold.down", "placement", placement, "error", writer.Brief(cause))
	}
	return err
}

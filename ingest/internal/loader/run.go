package loader

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"peerlens/internal/fleet"
	"peerlens/internal/store"
)

// maxStall is how long Wait bears with a placement at which no load finishes.
const maxStall = 2*loadTimeout + time.Minute

// Run loads each placement whenever this process holds its lease, until ctx ends.
func (l *Loader) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	stops := map[string]context.CancelFunc{}
	for ctx.Err() == nil {
		if names, err := fleet.Names(ctx, l.db); err == nil { // else the loaders report the control database's fault
			for name, stop := range stops {
				if !slices.Contains(names, name) {
					stop()
					delete(stops, name)
				}
			}
			for _, name := range names {
				if stops[name] == nil {
					ctx, stop := context.WithCancel(ctx)
					stops[name] = stop
					running.Go(func() { l.db.Work(ctx, l.log, "loader."+name, l.job(name)) })
					if l.Buffer != nil {
						running.Go(func() { l.db.Work(ctx, l.log, "buffer."+name, l.unbufferJob(name)) })
					}
				}
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// Wait returns once every batch that was committed to a placement before the call is in silver, whichever process loads it.
func Wait(ctx context.Context, db *store.DB, placement string) error {
	const unloaded = ` FROM batches WHERE NOT loaded AND placement = $1`
	last, err := store.All[string](ctx, db, `SELECT id`+unloaded+` ORDER BY id DESC LIMIT 1`, placement)
	if err != nil || len(last) == 0 {
		return err
	}
	for before, since := 0, time.Now(); time.Since(since) < maxStall; time.Sleep(10 * time.Millisecond) {
		left, err := store.Get[int](ctx, db, `SELECT count(*)`+unloaded+` AND id <= $2`, placement, last[0])
		if err != nil || left == 0 {
			return err
		}
		if left != before {
			before, since = left, time.Now()
		}
	}
	return fmt.Errorf("nothing has been loaded for %s; the accepted events are kept, and a server goes on trying", maxStall)
}

package store

import (
	"context"

	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

// leaseTerm is how long a holder that died keeps others waiting. Leases use the real clock.
const leaseTerm = 6 * time.Second

// Job is background work that one process at a time should do.
//
// A process can stall past its lease and wake up beside the next holder, so Run must be safe to
// interrupt at any point and to repeat. The lease keeps that rare; it does not rule it out.
type Job struct {
	Name string
	// Every is the pause between passes.
	Every time.Duration
	// Wake, if set, cuts the pause short.
	Wake <-chan struct{}
	// Run makes one bounded pass. Its context ends when the lease is lost.
	Run func(context.Context) error
}

// Work runs the jobs whenever this process holds the named lease, until ctx ends.
func (db *DB) Work(ctx context.Context, log *slog.Logger, lease string, jobs ...Job) {
	holder := NewID("run")
	defer func() {
		_, _ = db.Exec(context.WithoutCancel(ctx), `DELETE FROM leases WHERE name = $1 AND holder = $2`, lease, holder)
	}()
	for ctx.Err() == nil {
		if db.hold(ctx, lease, holder) {
			db.workWhileHeld(ctx, log, lease, holder, jobs)
		}
		pause(ctx, leaseTerm/20, nil)
	}
}

func (db *DB) workWhileHeld(ctx context.Context, log *slog.Logger, lease, holder string, jobs []Job) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job.repeat(ctx, log) })
	}
	for pause(ctx, leaseTerm/4, nil) && db.hold(ctx, lease, holder) {
		continue
	}
	stop()
	running.Wait()
}

// hold takes or renews the lease. It looks first, so that waiting for a lease costs no write.
func (db *DB) hold(ctx context.Context, lease, holder string) bool {
	now := time.Now()
	taken, err := Get[int](ctx, db, `SELECT count(*) FROM leases WHERE name = $1 AND holder <> $2 AND expires_at >= $3`,
		lease, holder, At(now))
	if err != nil || taken > 0 {
		return false
	}
	held, err := db.Exec(ctx, `INSERT INTO leases (name, holder, expires_at) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET holder = $2, expires_at = $3 WHERE leases.holder = $2 OR leases.expires_at < $4`,
		lease, holder, At(now.Add(leaseTerm)), At(now))
	return err == nil && held == 1
}

func (j Job) repeat(ctx context.Context, log *slog.Logger) {
	for ctx.Err() == nil {
		if err := j.pass(ctx); err != nil && ctx.Err() == nil {
			log.Error("job.failed", "job", j.Name, "error", err)
			pause(ctx, min(max(j.Every, time.Second), time.Minute), nil)
			continue
		}
		pause(ctx, j.Every, j.Wake)
	}
}

// pass keeps a fault in one job from ending the server.
func (j Job) pass(ctx context.Context) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	return j.Run(ctx)
}

// pause waits for d or for wake, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

package store

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"peerlens/internal/problem"

	"github.com/gofrs/flock"
)

// leaseTerm is how long a holder that stalls keeps others waiting, and with PostgreSQL one that died.
// Leases go by the database's clock, so servers need not agree on the time.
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
	for ctx.Err() == nil {
		db.workOneTerm(ctx, log, lease, jobs)
		pause(ctx, leaseTerm/20, nil)
	}
}

// workOneTerm takes the lease if it is free, and runs the jobs until it is lost or ctx ends.
func (db *DB) workOneTerm(ctx context.Context, log *slog.Logger, lease string, jobs []Job) {
	if !db.postgres() {
		// Holders share this lock, and the kernel takes it from one that dies.
		alive := flock.New(db.path + "." + lease + ".lock")
		defer func() { _ = alive.Close() }()
		db.evictDead(ctx, lease, alive)
		if shared, _ := alive.TryRLock(); !shared {
			return
		}
	}
	holder := NewID("run")
	if db.hold(ctx, lease, holder) {
		db.workWhileHeld(ctx, log, lease, holder, jobs)
		db.vacate(context.WithoutCancel(ctx), lease, holder)
	}
}

// evictDead frees a lease at once if no holder is alive. The name is read first, so that one who
// takes the lease in between keeps it.
func (db *DB) evictDead(ctx context.Context, lease string, alive *flock.Flock) {
	holder, err := Get[string](ctx, db, `SELECT holder FROM leases WHERE name = $1`, lease)
	if err != nil {
		return
	}
	if alone, _ := alive.TryLock(); alone && alive.Unlock() == nil {
		db.vacate(ctx, lease, holder)
	}
}

// vacate ends a holder's lease. If it fails, the lease runs out by itself.
func (db *DB) vacate(ctx context.Context, lease, holder string) {
	_, _ = db.changeLease(ctx, `DELETE FROM leases WHERE name = $1 AND holder = $2`, lease, holder)
}

func (db *DB) workWhileHeld(ctx context.Context, log *slog.Logger, lease, holder string, jobs []Job) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job.Repeat(ctx, log) })
	}
	for pause(ctx, leaseTerm/4, nil) && db.hold(ctx, lease, holder) {
		continue
	}
	stop()
	running.Wait()
}

// hold takes or renews the lease. It looks first, so that waiting for a lease costs no write.
func (db *DB) hold(ctx context.Context, lease, holder string) bool {
	now := `CAST(unixepoch('subsec') * 1000 AS BIGINT)`
	if db.postgres() {
		now = `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`
		// A holder that cannot reach the database stops before its lease runs out.
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, leaseTerm*2/3)
		defer cancel()
	}
	taken, err := Get[int](ctx, db, `SELECT count(*) FROM leases WHERE name = $1 AND holder <> $2 AND expires_at >= `+now, lease, holder)
	if err != nil || taken > 0 {
		return false
	}
	held, err := db.changeLease(ctx, `INSERT INTO leases (name, holder, expires_at) VALUES ($1, $2, $3 + `+now+`)
		ON CONFLICT (name) DO UPDATE SET holder = $2, expires_at = $3 + `+now+` WHERE leases.holder = $2 OR leases.expires_at < `+now,
		lease, holder, leaseTerm.Milliseconds())
	return err == nil && held == 1
}

// changeLease skips the writers' queue on PostgreSQL, so that one stalled process costs no other its leases.
func (db *DB) changeLease(ctx context.Context, statement string, args ...any) (int64, error) {
	if !db.postgres() {
		return db.Exec(ctx, statement, args...)
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTerm)
	defer cancel()
	return exec(ctx, db.pool, statement, args)
}

// Repeat makes passes until ctx ends, and logs those that fail. The caller holds any lease that the job needs.
func (j Job) Repeat(ctx context.Context, log *slog.Logger) {
	for ctx.Err() == nil {
		if err := j.pass(ctx); err != nil && ctx.Err() == nil {
			failedPasses.WithLabelValues(j.Name).Inc()
			log.Error("job.failed", "job", j.Name, "error", err)
			pause(ctx, min(max(j.Every, time.Second), time.Minute), nil)
			continue
		}
		pause(ctx, j.Every, j.Wake)
	}
}

// pass keeps a fault in one job from ending the server.
func (j Job) pass(ctx context.Context) (err error) {
	defer problem.Recover(&err)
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

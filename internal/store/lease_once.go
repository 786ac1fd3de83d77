package store

import (
	"context"
	"log/slog"
)

// Exclusively waits for a lease, and runs work once while it holds it. The context of work ends if the lease is lost.
func (db *DB) Exclusively(ctx context.Context, log *slog.Logger, lease string, work func(context.Context) error) (err error) {
	held, release := context.WithCancel(ctx)
	defer release()
	var ran bool
	db.Work(held, log, lease, Job{Name: lease, Run: func(ctx context.Context) error {
		defer release()
		ran = true
		err = Job{Run: work}.pass(ctx)
		return nil
	}})
	if !ran {
		return ctx.Err()
	}
	return err
}

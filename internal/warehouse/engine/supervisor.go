package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"peerlens/internal/control/jobs"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 10 * time.Second
	// stableAfter is how long a child must run for the backoff to start over.
	stableAfter = 30 * time.Second
)

// startOrAttach returns once the engine answers: with the child if this
// process got the lock, and with nil if another process runs it.
func (e *Engine) startOrAttach(ctx context.Context, lock fileLock) (*child, error) {
	for tried, since := "", time.Now(); ; {
		held, err := lock.try()
		if err != nil {
			return nil, err
		}
		if held {
			return e.startPatiently(ctx)
		}
		addr, err := e.address()
		if err == nil {
			err = e.ping(ctx, addr)
		}
		if err == nil || errors.Is(err, errRefused) {
			return nil, err
		}
		// An owner replaces an engine that hangs well within this time, and withdraws its port first.
		if addr != tried || addr == "" {
			tried, since = addr, time.Now()
		} else if time.Since(since) > time.Minute {
			return nil, errors.New("another process runs this folder's engine, which cannot be reached from here; " +
				"if that process is on another machine or in another container, both need --clickhouse")
		}
		if !jobs.Sleep(ctx, pollInterval) {
			return nil, fmt.Errorf("wait for the process that holds %s: %w", lock.Name(), ctx.Err())
		}
	}
}

// supervise keeps an engine running until ctx ends, then stops its own child.
// c is nil while this process has none.
func (e *Engine) supervise(ctx context.Context, lock fileLock, c *child) error {
	var backoff time.Duration
	for {
		if c != nil {
			since := time.Now()
			if !e.watch(ctx, c) {
				return e.shutDown(context.WithoutCancel(ctx), c)
			}
			e.opts.Log.Error("the ClickHouse engine stopped", "error", errors.Join(c.exitErr, e.withdraw()))
			if time.Since(since) > stableAfter {
				backoff = 0
			}
		}
		var err error
		c, err = e.startAfter(ctx, lock, backoff)
		switch {
		case err == nil:
			e.opts.Log.Info("started the ClickHouse engine", "pid", e.PID())
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Close interrupted the start
		default:
			e.opts.Log.Error("cannot start the ClickHouse engine", "error", err)
		}
		backoff = min(max(2*backoff, minBackoff), maxBackoff)
	}
}

// shutDown closes the port before it ends the prompt, because ClickHouse keeps
// listening for a moment after the prompt has given up the default user's only
// session.
func (e *Engine) shutDown(ctx context.Context, c *child) error {
	addr, _ := e.address() // without one, the request below fails
	err := e.withdraw()
	if c.gone() {
		return err
	}
	if e.execute(ctx, addr, "SYSTEM STOP LISTEN HTTP") != nil {
		c.kill()
		return err
	}
	return errors.Join(err, c.stop(ctx))
}

// startAfter starts a child once the delay has passed and the lock is ours.
func (e *Engine) startAfter(ctx context.Context, lock fileLock, delay time.Duration) (*child, error) {
	if !jobs.Sleep(ctx, delay) {
		return nil, ctx.Err()
	}
	if err := lock.take(ctx); err != nil {
		return nil, err
	}
	return e.start(ctx)
}

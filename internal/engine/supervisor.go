package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	lockFile = "lock"

	minBackoff = 100 * time.Millisecond
	maxBackoff = 10 * time.Second
	// stableAfter is how long a child must run for the backoff to start over.
	stableAfter = 30 * time.Second
)

// startOrAttach returns once the engine answers: with the child if this
// process got the lock, and with nil if another process runs it.
func (e *Engine) startOrAttach(ctx context.Context, lock fileLock) (*child, error) {
	for {
		held, err := lock.try()
		if err != nil {
			return nil, err
		}
		if held {
			return e.start(ctx, lock)
		}
		addr, err := e.address()
		if err == nil {
			err = e.ping(ctx, addr)
		}
		if err == nil || errors.Is(err, errRefused) {
			return nil, err
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return nil, fmt.Errorf("wait for the process that holds %s: %w", lock.Name(), err)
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
			select {
			case <-ctx.Done():
				return errors.Join(e.withdraw(), c.stop())
			case <-c.exited:
			}
			// The child's output is left out: it may quote a question.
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
			return nil
		default:
			e.opts.Log.Error("cannot start the ClickHouse engine", "error", err)
		}
		backoff = min(max(2*backoff, minBackoff), maxBackoff)
	}
}

// startAfter starts a child once the delay has passed and the lock is ours.
func (e *Engine) startAfter(ctx context.Context, lock fileLock, delay time.Duration) (*child, error) {
	if err := sleep(ctx, delay); err != nil {
		return nil, err
	}
	if err := lock.take(ctx); err != nil {
		return nil, err
	}
	return e.start(ctx, lock)
}

// start runs a child and publishes its port. The caller holds the lock.
func (e *Engine) start(ctx context.Context, lock fileLock) (*child, error) {
	if err := e.withdraw(); err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	if err := writeConfig(e.opts, port); err != nil {
		return nil, err
	}
	c, err := spawn(e.opts, lock)
	if err != nil {
		return nil, err
	}
	if err = e.awaitAnswer(ctx, c, port); err == nil {
		e.pid.Store(int64(c.cmd.Process.Pid))
		err = e.publish(port)
	}
	if err != nil {
		c.kill()
		return nil, errors.Join(err, e.withdraw())
	}
	return c, nil
}

func (e *Engine) awaitAnswer(ctx context.Context, c *child, port string) error {
	for e.ping(ctx, net.JoinHostPort(loopback, port)) != nil {
		select {
		case <-c.exited:
			return fmt.Errorf("ClickHouse stopped while starting (%s): %s", c.cmd.ProcessState, c.output.String())
		case <-ctx.Done():
			return fmt.Errorf("wait for ClickHouse to start: %w", ctx.Err())
		case <-time.After(pollInterval):
		}
	}
	return nil
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
)

const startAttempts = 8

// start runs a child and publishes its port. The caller holds the folder's lock.
func (e *Engine) start(ctx context.Context) (*child, error) {
	if err := e.withdraw(); err != nil {
		return nil, err
	}
	childLock, err := openLock(e.path(childLockFile))
	if err != nil {
		return nil, err
	}
	defer childLock.Close()
	// A killed owner's child may still be on its way out.
	if err := childLock.take(ctx); err != nil {
		return nil, fmt.Errorf("wait for the previous ClickHouse to exit: %w", err)
	}
	if err := e.openGateway(); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		c, err := e.startOnFreePort(ctx, childLock)
		if attempt == startAttempts || needsBucket(err) || !errors.Is(err, errPortTaken) && !e.mendTable(err) {
			return c, err
		}
	}
}

func (e *Engine) startOnFreePort(ctx context.Context, childLock fileLock) (*child, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	if err := writeConfig(e.opts, port, e.gateway); err != nil {
		return nil, err
	}
	c, err := spawn(e.opts, childLock)
	if err != nil {
		return nil, err
	}
	if err := e.announce(ctx, c, port); err != nil {
		c.kill()
		return nil, errors.Join(err, e.withdraw())
	}
	return c, nil
}

// announce publishes the child's id and port once it answers.
func (e *Engine) announce(ctx context.Context, c *child, port string) error {
	if err := c.awaitBoot(ctx); err != nil {
		return err
	}
	if err := e.ping(ctx, net.JoinHostPort(loopback, port)); err != nil {
		return err
	}
	if err := e.publish(port); err != nil {
		return err
	}
	e.pid.Store(int64(c.cmd.Process.Pid))
	return nil
}

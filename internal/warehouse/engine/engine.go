// Package engine runs a real ClickHouse with nothing to install.
//
// The program starts itself again as a child process, which loads libchdb and
// listens for HTTP on a free port of 127.0.0.1. Several processes may open the
// same folder: the one that holds the folder's lock runs the child and
// publishes its port, and the others attach to it and wait for the lock.
// docs/internals/engine.md describes the files, the users and the failure cases.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"

	"peerlens/internal/warehouse/engine/bucket"
)

// The ClickHouse users that the engine defines.
const (
	// WriterUser has every right.
	WriterUser = "peerlens_writer"
	// ReaderUser reads the rows of Options.ReaderTables whose tenant_id equals
	// the query's log_comment setting, and nothing else.
	ReaderUser = "peerlens_reader"
	// PlatformUser reads every row of Options.ReaderTables, and nothing else.
	PlatformUser = "peerlens_platform"
	// BIUser reads Options.BITables, and can change almost no setting.
	BIUser = "peerlens_bi"
)

// ErrDown is returned by Dial while the engine is stopped or starting.
var ErrDown = errors.New("the ClickHouse engine is not running")

// Options configure an engine. Processes that share Dir must agree on the
// databases, the passwords and the tables.
type Options struct {
	// Dir is the engine's own folder. Open creates it, for its owner only.
	Dir string
	// Library is the path of libchdb.so. When it is empty, Open looks next to
	// the executable and then in the user's cache, which it fills with npm.
	Library string
	// Progress is told about fetching and unpacking the library. It may be nil.
	Progress io.Writer
	// Databases may each hold ReaderTables, SharedTables and BITables. The first is the default of BIUser.
	Databases []string
	// The users' passwords. Only their SHA-256 is written to disk.
	WriterPassword, ReaderPassword, PlatformPassword string
	// ReaderTables are the tables that readers may select from. Each has a
	// tenant_id column. They need not exist yet.
	ReaderTables []string
	// SharedTables are tables with no tenant, all of whose rows readers may select.
	SharedTables []string
	// BITables are the tables of BIUser, who exists only if BIPassword is set.
	BITables   []string
	BIPassword string
	// Bucket, if set, gives the policy Cold its volume.
	Bucket bucket.Options
	// Log receives restarts and take-overs. It may be nil.
	Log *slog.Logger
}

// Engine is a handle on the ClickHouse of one folder. It is safe for
// concurrent use.
type Engine struct {
	opts Options
	pid  atomic.Int64
	// bucket is nil without one, and gateway until this process has started a child.
	bucket  *bucket.Bucket
	gateway *bucket.Gateway

	stop    context.CancelFunc
	stopped chan struct{} // closed when supervise has returned
	stopErr error         // set before stopped is closed
}

// Open starts the folder's engine, or attaches to the one that another process
// runs, and returns once it answers. ctx bounds only the start.
func Open(ctx context.Context, o Options) (*Engine, error) {
	o, err := o.prepare(ctx)
	if err != nil {
		return nil, fmt.Errorf("engine: %w", err)
	}
	e := &Engine{opts: o, stopped: make(chan struct{})}
	if err := e.openBucket(ctx); err != nil {
		return nil, err
	}
	lock, err := openLock(e.path(lockFile))
	if err != nil {
		return nil, fmt.Errorf("engine: %w", err)
	}
	c, err := e.startOrAttach(ctx, lock)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("engine: %w", err), e.closeGateway(), lock.Close())
	}
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(e.stopped)
		e.stopErr = errors.Join(e.supervise(ctx, lock, c), e.closeGateway(), lock.Close())
	}()
	return e, nil
}

// prepare checks the options, creates the folder and finds the library.
func (o Options) prepare(ctx context.Context) (Options, error) {
	err := o.validate()
	if err != nil {
		return o, err
	}
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return o, err
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return o, err
	}
	if err := os.Chmod(o.Dir, 0o700); err != nil {
		return o, err
	}
	o.Library, err = findLibrary(ctx, o.Library, o.Progress)
	return o, err
}

// Dial connects to the engine's HTTP port, which changes with every restart.
// It fails at once while the engine is down.
func (e *Engine) Dial(ctx context.Context) (net.Conn, error) {
	addr, err := e.address()
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp", addr)
}

// PID returns the child's process id, or 0 when this handle runs no child.
func (e *Engine) PID() int { return int(e.pid.Load()) }

// Close stops the child if this handle runs it, and lets an attached process
// take over. It may be called more than once.
func (e *Engine) Close() error {
	e.stop()
	<-e.stopped
	return e.stopErr
}

func (e *Engine) path(name string) string { return filepath.Join(e.opts.Dir, name) }

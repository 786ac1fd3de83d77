// Package store is the control database: SQLite by default, PostgreSQL when given its URL.
//
// It holds the connection, and the records that every package needs: tenants and projects.
// Other packages keep their own SQL, written for both databases, and run it with Get, All and Exec.
// On both, transactions run one at a time over all processes, and a read outside one never waits for them.
// Struct fields match columns by snake_case, and a `db` tag overrides that.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"

	"peerlens/internal/core/problem"
)

const (
	// busyTimeout is how long a write waits in all, for this process's writers and for others',
	// before the caller is told to retry.
	busyTimeout = 10 * time.Second
	// busySlice is how long a writer waits inside SQLite, where no context reaches it.
	busySlice = 100 * time.Millisecond
	// minFreeBytes is the room below which a disk counts as full. ClickHouse reserves 1 MB for the smallest insert.
	minFreeBytes = 4 << 20
)

// DB is an open control database.
type DB struct {
	// writers begins the transactions, and fleeting runs ExecFleeting. With PostgreSQL both are pool.
	pool, writers, fleeting *sqlx.DB
	// path is SQLite's file, or "".
	path string
	// turn queues this process's writers. SQLite's own waiting is by sleeping, and in PostgreSQL's queue
	// a process that stalls would hold up the others once for each of its writers.
	turn chan struct{}
	// SQLite was found locked at every try from lockedSince to lockedAt. They belong to whoever has the turn.
	lockedSince, lockedAt time.Time
	// settling is held while SQLite's log is copied to its file, since a second copy would fail rather than wait.
	settling sync.Mutex

	now func() time.Time
}

// OpenSQLite opens the database file at path, creating and migrating it as needed.
func OpenSQLite(ctx context.Context, path string, now func() time.Time) (*DB, error) {
	setup := flock.New(path + ".lock")
	if _, err := setup.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("control database: %w", err)
	}
	defer func() { _ = setup.Close() }()
	// SQLite gives its journal files the mode of this one.
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, fmt.Errorf("control database: %w", err)
		}
	}
	// Opening connects to nothing.
	pool, errPool := openPrepared(sqliteDSN(path, busyTimeout, "FULL"))
	writers, errWriters := openPrepared(sqliteDSN(path, busySlice, "FULL"))
	fleeting, errFleeting := openPrepared(sqliteDSN(path, busySlice, "NORMAL"))
	if err := cmp.Or(errPool, errWriters, errFleeting); err != nil {
		return nil, fmt.Errorf("control database: %w", err)
	}
	db := newDB(pool, now)
	db.path, db.writers, db.fleeting = path, writers, fleeting
	db.writers.MapperFunc(snakeCase)
	if err := db.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func sqliteDSN(path string, wait time.Duration, synchronous string) string {
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", wait.Milliseconds()),
		"journal_mode(WAL)", "synchronous(" + synchronous + ")", "foreign_keys(1)", "secure_delete(1)",
		// The inbox reuses its pages, so a log that holds a whole pass has fewer of them copied to the file. See Settle.
		"wal_autocheckpoint(24000)",
	}}
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?" + options.Encode()
}

const poolSize = 16

func newDB(pool *sqlx.DB, now func() time.Time) *DB {
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	pool.MapperFunc(snakeCase)
	return &DB{pool: pool, writers: pool, fleeting: pool, turn: make(chan struct{}, 1), now: now}
}

// Postgres reports whether the database is PostgreSQL, which several servers may share.
func (db *DB) Postgres() bool { return db.path == "" }

// Path returns SQLite's file.
func (db *DB) Path() string { return db.path }

var wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

func snakeCase(name string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

// Now is the product's clock. Tests move it.
func (db *DB) Now() time.Time { return db.now() }

// Ping reports whether the database could take a write now. It writes nothing.
func (db *DB) Ping(ctx context.Context) error {
	if !db.Postgres() {
		var disk syscall.Statfs_t
		if err := syscall.Statfs(db.path, &disk); err != nil {
			return unavailable(err)
		}
		// Some network file systems report no size at all.
		if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFreeBytes {
			return problem.Unavailable(syscall.ENOSPC, "The data folder's disk is full.")
		}
	}
	return db.Tx(ctx, func(tx *Tx) error {
		// A standby refuses even a statement that changes no row.
		_, err := tx.Exec(ctx, `DELETE FROM settings WHERE FALSE`)
		return err
	})
}

// Close closes the database.
func (db *DB) Close() error {
	return errors.Join(db.fleeting.Close(), db.writers.Close(), db.pool.Close())
}

// Package store is the control database: SQLite by default, PostgreSQL when given its URL.
//
// It holds the connection, the records that every package needs (tenants and projects) and leases.
// Other packages keep their own SQL, written for both databases, and run it with Get, All and Exec.
// Struct fields match columns by snake_case, and a `db` tag overrides that.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // the "sqlite" driver

	"peerlens/internal/problem"
	"peerlens/migrations"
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
	// writers begins the transactions. With PostgreSQL it is pool.
	pool, writers *sqlx.DB
	// path is SQLite's file, or "".
	path string
	// turn queues this process's writers. SQLite has one writer, and its own waiting is by sleeping.
	turn chan struct{}
	// SQLite was found locked at every try from lockedSince to lockedAt. They belong to whoever has the turn.
	lockedSince, lockedAt time.Time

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
	db, err := open(ctx, "sqlite", sqliteDSN(path, busyTimeout), goose.DialectSQLite3, 1, now)
	if err != nil {
		return nil, err
	}
	if db.writers, err = sqlx.Open("sqlite", sqliteDSN(path, busySlice)); err != nil {
		return nil, errors.Join(fmt.Errorf("control database: %w", err), db.pool.Close())
	}
	db.writers.MapperFunc(snakeCase)
	db.path = path
	return db, nil
}

func sqliteDSN(path string, wait time.Duration) string {
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", wait.Milliseconds()),
		"journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(1)", "secure_delete(1)",
	}}
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?" + options.Encode()
}

// OpenPostgres opens the database at a postgres:// URL, migrating it as needed.
func OpenPostgres(ctx context.Context, dsn string, now func() time.Time) (*DB, error) {
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 120))
	if err != nil {
		return nil, err
	}
	return open(ctx, "pgx", dsn, goose.DialectPostgres, poolSize/2, now, goose.WithSessionLocker(locker))
}

const poolSize = 16

func open(ctx context.Context, driver, dsn string, dialect goose.Dialect, writers int,
	now func() time.Time, options ...goose.ProviderOption,
) (*DB, error) {
	pool, err := sqlx.Open(driver, dsn)
	if err != nil {
		return nil, fmt.Errorf("control database: %w", err)
	}
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	pool.MapperFunc(snakeCase)
	if err := migrate(ctx, pool.DB, dialect, options); err != nil {
		return nil, errors.Join(fmt.Errorf("control database: %w", err), pool.Close())
	}
	return &DB{pool: pool, writers: pool, turn: make(chan struct{}, writers), now: now}, nil
}

func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, options []goose.ProviderOption) error {
	files, err := fs.Sub(migrations.Files, "control")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, options...)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

var wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

func snakeCase(name string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

// Now is the product's clock. Tests move it.
func (db *DB) Now() time.Time { return db.now() }

// Ping reports whether the database could take a write now. It writes nothing.
func (db *DB) Ping(ctx context.Context) error {
	if db.path != "" {
		var disk syscall.Statfs_t
		if err := syscall.Statfs(db.path, &disk); err != nil {
			return unavailable(err)
		}
		// Some network file systems report no size at all.
		if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFreeBytes {
			return problem.Unavailable(syscall.ENOSPC, "The data folder's disk is full.")
		}
	}
	return db.Tx(ctx, func(*Tx) error { return nil })
}

// Close closes the database.
func (db *DB) Close() error { return errors.Join(db.writers.Close(), db.pool.Close()) }

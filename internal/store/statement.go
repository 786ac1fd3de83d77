package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"peerlens/internal/problem"
)

// Querier runs statements: a *DB, or a *Tx within it.
type Querier interface {
	// Exec runs a statement and returns how many rows it changed.
	Exec(ctx context.Context, query string, args ...any) (int64, error)
	// Now is the product's clock.
	Now() time.Time
	queryer() sqlx.QueryerContext
}

// Tx is a write transaction. Inside one, write only through it: a write on the DB would wait for it.
type Tx struct {
	tx  *sqlx.Tx
	now func() time.Time
}

// Tx runs fn in a transaction, which is synced to disk if fn returns nil and undone if not.
func (db *DB) Tx(ctx context.Context, fn func(*Tx) error) error {
	deadline := time.Now().Add(busyTimeout)
	select {
	case db.turn <- struct{}{}:
		defer func() { <-db.turn }()
	case <-time.After(busyTimeout):
		return unavailable(errors.New("waited too long for a turn to write"))
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
	tx, err := db.begin(ctx, deadline)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := fn(&Tx{tx: tx, now: db.now}); err != nil {
		if code := sqliteCode(err); code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR {
			return unavailable(err)
		}
		return err
	}
	if err := tx.Commit(); err != nil {
		return unavailable(err)
	}
	return nil
}

// begin waits for other processes' locks, until the deadline. Once the database has been locked for all of
// busyTimeout, writers try only once, so a request that writes several times does not wait as many times.
func (db *DB) begin(ctx context.Context, deadline time.Time) (*sqlx.Tx, error) {
	for {
		tx, err := db.writers.BeginTxx(ctx, nil)
		if sqliteCode(err) != sqlite3.SQLITE_BUSY {
			if err == nil && db.path != "" {
				db.lockedAt = time.Time{}
			}
			return tx, err
		}
		now := time.Now()
		if now.Sub(db.lockedAt) > busyTimeout {
			db.lockedSince = now
		}
		db.lockedAt = now
		if now.After(deadline) || now.Sub(db.lockedSince) > busyTimeout || !pause(ctx, time.Millisecond, nil) {
			return nil, err
		}
	}
}

// sqliteCode returns the primary result code of an error of SQLite's, and 0 for any other.
func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func unavailable(cause error) error {
	return problem.Unavailable(cause, "The control database cannot take a write right now.")
}

// Exec runs one statement in a transaction of its own.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = db.Tx(ctx, func(tx *Tx) error {
		changed, err = tx.Exec(ctx, query, args...)
		return err
	})
	return changed, err
}

// Exec runs a statement and returns how many rows it changed.
func (t *Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := t.tx.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Now is the product's clock.
func (t *Tx) Now() time.Time { return t.now() }

func (db *DB) queryer() sqlx.QueryerContext { return db.pool }
func (t *Tx) queryer() sqlx.QueryerContext  { return t.tx }

// Get reads one row into a struct or a single value. With no row, the error is sql.ErrNoRows.
func Get[T any](ctx context.Context, q Querier, query string, args ...any) (T, error) {
	var row T
	err := sqlx.GetContext(ctx, q.queryer(), &row, query, args...)
	return row, err
}

// Find is Get for something that a caller named: with no row, the error is a 404 for that noun.
func Find[T any](ctx context.Context, q Querier, noun, query string, args ...any) (T, error) {
	row, err := Get[T](ctx, q, query, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return row, problem.NotFound(noun)
	}
	return row, err
}

// All reads every row. The slice is never nil, so it is [] in JSON.
func All[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	rows := []T{}
	err := sqlx.SelectContext(ctx, q.queryer(), &rows, query, args...)
	return rows, err
}

package store

import (
	"cmp"
	"context"
	"time"

	"peerlens/internal/core/problem"
)

// Scrub takes the deleted rows of the review list and the inbox, which can hold what has been erased, out of the database's own files.
// SQLite overwrites what is deleted, but its log keeps the earlier pages until that is emptied.
func (db *DB) Scrub(ctx context.Context) error {
	if db.Postgres() {
		return cmp.Or(db.rewriteTable(ctx, "review_items"), db.rewriteTable(ctx, "inbox"))
	}
	db.settling.Lock()
	defer db.settling.Unlock()
	return outwaitReaders(ctx, "its log from being emptied", func() (bool, error) {
		busy, err := db.checkpointInTurn(ctx, "TRUNCATE")
		return !busy, err
	})
}

// Settle copies SQLite's log to its file, mostly while others go on writing. Whoever has just written much calls it,
// since otherwise some later commit does that work, and every writer waits for it.
func (db *DB) Settle(ctx context.Context) error {
	if db.Postgres() {
		return nil
	}
	db.settling.Lock()
	defer db.settling.Unlock()
	if _, err := db.pool.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`); err != nil {
		return err
	}
	// The log starts over only once all of it has been copied.
	_, err := db.checkpointInTurn(ctx, "PASSIVE")
	return err
}

func (db *DB) checkpointInTurn(ctx context.Context, mode string) (busy bool, err error) {
	if err := db.takeTurn(ctx); err != nil {
		return false, err
	}
	defer func() { <-db.turn }()
	var pages, moved int
	err = db.writers.QueryRowContext(ctx, `PRAGMA wal_checkpoint(`+mode+`)`).Scan(&busy, &pages, &moved)
	return busy, err
}

// rewriteTable gives a table of PostgreSQL's a new file.
func (db *DB) rewriteTable(ctx context.Context, table string) error {
	const file = `SELECT CAST(pg_relation_filenode(to_regclass($1)) AS BIGINT)`
	before, err := Get[int64](ctx, db, file, table)
	if err != nil {
		return err
	}
	return outwaitReaders(ctx, "the table "+table+" from being rewritten", func() (bool, error) {
		if _, err := db.pool.ExecContext(ctx, `VACUUM (FULL, SKIP_LOCKED) `+table); err != nil {
			return false, err
		}
		now, err := Get[int64](ctx, db, file, table)
		return now != before, err
	})
}

// outwaitReaders repeats a try that waits for readers only briefly, since it holds up the writers meanwhile.
func outwaitReaders(ctx context.Context, kept string, try func() (done bool, err error)) error {
	for range 50 {
		if done, err := try(); err != nil || done {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return problem.Unavailable(nil, "A long read of the control database keeps %s.", kept)
}

package store

import (
	"context"
	"errors"
)

// TablesWith returns the names of the tables that have a column, in order.
func (db *DB) TablesWith(ctx context.Context, column string) ([]string, error) {
	if !db.Postgres() {
		return All[string](ctx, db, `SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND c.name = $1 ORDER BY 1`, column)
	}
	return All[string](ctx, db, `SELECT table_name FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
		WHERE table_schema = current_schema() AND table_type = 'BASE TABLE' AND column_name = $1 ORDER BY 1`, column)
}

// ShedDeleted empties SQLite's write-ahead log, the last place that holds deleted rows. On PostgreSQL it vacuums,
// and takes new samples for the planner. That frees the rows' space without overwriting it, and leaves the log.
func (db *DB) ShedDeleted(ctx context.Context) error {
	if db.Postgres() {
		tables, err := Get[string](ctx, db, `SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables WHERE schemaname = current_schema()`)
		if err == nil {
			// Truncating would lock writers out.
			_, err = exec(ctx, db.pool, `VACUUM (ANALYZE, INDEX_CLEANUP ON, TRUNCATE OFF) `+tables, nil)
		}
		return err
	}
	db.settling.Lock()
	defer db.settling.Unlock()
	result, err := Get[struct{ Busy, Log, Checkpointed int }](ctx, db, `PRAGMA wal_checkpoint(TRUNCATE)`)
	if err == nil && result.Busy != 0 {
		return errors.New("the control database's log is in use, and cannot be emptied yet")
	}
	return err
}

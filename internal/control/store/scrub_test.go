package store

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAScrubOutwaitsAReader(t *testing.T) {
	db, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "control.db"), time.Now)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	_, err = db.Exec(t.Context(), `CREATE TABLE written (n INTEGER)`)
	require.NoError(t, err)
	rows, err := db.pool.QueryContext(t.Context(), `SELECT name FROM sqlite_schema`)
	require.NoError(t, err)
	defer func() { require.NoError(t, rows.Close()) }()
	require.NoError(t, rows.Err())
	busy, err := db.checkpointInTurn(t.Context(), "TRUNCATE")
	require.NoError(t, err)
	require.True(t, busy)

	time.AfterFunc(3*busySlice, func() { _ = rows.Close() })
	require.NoError(t, db.Scrub(t.Context()))
}

package store

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/store/postgrestest"
)

func TestMain(m *testing.M) { postgrestest.OnBoth(m) }

// openTwice opens one database as two processes would.
func openTwice(t *testing.T) (one, two *DB) {
	open, address := OpenSQLite, filepath.Join(t.TempDir(), "odd name?#%.db")
	if postgrestest.Chosen() {
		open, address = OpenPostgres, postgrestest.URL(t)
	}
	connect := func() *DB {
		db, err := open(t.Context(), address, time.Now)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, db.Close()) })
		return db
	}
	return connect(), connect()
}

func TestAFailedTransactionChangesNothing(t *testing.T) {
	db, other := openTwice(t)
	failure := errors.New("no")
	require.ErrorIs(t, db.Tx(t.Context(), func(tx *Tx) error {
		_, err := tx.Exec(t.Context(), `INSERT INTO settings VALUES ('a', 'undone')`)
		return errors.Join(err, failure)
	}), failure)
	for _, attempt := range []string{"first", "second"} {
		stands, err := other.SetOnce(t.Context(), "a", attempt)
		require.NoError(t, err)
		assert.Equal(t, "first", stands)
	}
}

func TestOneProcessAtATimeWorksAndAnotherTakesOver(t *testing.T) {
	one, two := openTwice(t)
	var passes [2]atomic.Int64
	var running sync.WaitGroup
	defer running.Wait()
	work := func(i int, db *DB) context.CancelFunc {
		ctx, stop := context.WithCancel(t.Context())
		running.Go(func() {
			db.Work(ctx, slog.New(slog.DiscardHandler), "lease", Job{Every: time.Millisecond, Run: func(context.Context) error {
				passes[i].Add(1)
				return nil
			}})
		})
		return stop
	}
	await := func(i int, n int64) {
		require.Eventually(t, func() bool { return passes[i].Load() >= n }, time.Minute, time.Millisecond)
	}
	stopOne := work(0, one)
	await(0, 1)
	defer work(1, two)()
	await(0, 100)
	assert.Zero(t, passes[1].Load())
	stopOne()
	await(1, 1)
}

func TestALeaseWhoseHolderDiedIsTaken(t *testing.T) {
	db, _ := openTwice(t)
	require.True(t, db.hold(t.Context(), "lease", "dead"))
	assert.False(t, db.hold(t.Context(), "lease", "next"))
	_, err := db.Exec(t.Context(), `UPDATE leases SET expires_at = expires_at - $1`, 2*leaseTerm.Milliseconds())
	require.NoError(t, err)
	assert.True(t, db.hold(t.Context(), "lease", "next"))
	assert.False(t, db.hold(t.Context(), "lease", "dead"))
}

func TestOnOneMachineADeadHoldersLeaseIsTakenBeforeItRunsOut(t *testing.T) {
	if postgrestest.Chosen() {
		t.Skip("only with SQLite do all holders share a machine")
	}
	db, _ := openTwice(t)
	_, err := db.Exec(t.Context(), `INSERT INTO leases VALUES ('lease', 'dead', $1)`, At(time.Now().Add(time.Hour)))
	require.NoError(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	db.Work(ctx, slog.New(slog.DiscardHandler), "lease", Job{Run: func(context.Context) error {
		stop()
		return nil
	}})
	assert.ErrorIs(t, ctx.Err(), context.Canceled)
}

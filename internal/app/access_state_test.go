package app_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"peerlens/internal/store"
)

// holdJobs takes the jobs' lease, as a second server would. From then on only requests change the installation.
func (w *world) holdJobs(data string) {
	w.Stop()
	db, err := store.OpenSQLite(w.t.Context(), filepath.Join(data, "control.db"), time.Now)
	require.NoError(w.t, err)
	held := make(chan struct{})
	var running sync.WaitGroup
	signal := sync.OnceFunc(func() { close(held) })
	running.Go(func() {
		db.Work(w.t.Context(), slog.Default(), "jobs", store.Job{Every: time.Hour, Run: func(context.Context) error {
			signal()
			return nil
		}})
	})
	w.t.Cleanup(func() {
		running.Wait()
		require.NoError(w.t, db.Close())
	})
	<-held
	w.Restart()
}

// state returns the control database's rows, less what records the requests themselves, and the loader's work.
// Every change to the warehouse but ingest starts as a row here.
func (w *world) state() []string {
	ctx := w.t.Context()
	if w.stateSQL == "" {
		var err error
		w.stateSQL, err = store.Get[string](ctx, w.DB, `SELECT group_concat(part, ' UNION ALL ') FROM (
			SELECT 'SELECT ''' || t.name || ''' || json_array(' || group_concat('quote("' || c.name || '")') || ') FROM ' || t.name AS part
			FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND c.name NOT IN ('last_used_at', 'last_seen_at') AND t.name NOT IN ('audit_heads', 'audit_entries',
				'login_attempts', 'leases', 'loader_state', 'batches', 'ledger', 'project_activity', 'recent_rejects', 'gold_changes',
				'sequence', 'service_counts', 'service_minutes')
			GROUP BY t.name)`)
		require.NoError(w.t, err)
	}
	rows, err := store.All[string](ctx, w.DB, w.stateSQL)
	require.NoError(w.t, err)
	return rows
}

package bulk_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/exports/bulk"
	"peerlens/internal/core/outbound"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
)

// A step keeps nothing in memory for the next, so a request that takes effect and then fails is like a crash after it.
// After an outage the same run goes on, and after a refusal another takes over.
func TestATableSurvivesAFailureAfterEachWrite(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	b, s := startBucket(t), apptest.Start(t, allowLoopback)
	for _, status := range []int{http.StatusNotImplemented, http.StatusForbidden} {
		l := newTable(t, b, s)
		l.Send(viewed("changed", 2))
		l.create()
		for last, failed := int64(1), true; failed; last++ {
			l.Send(viewed(fmt.Sprint("new ", last), 1))
			require.NoError(t, s.Bulk.Remake(t.Context(), l.ProjectID, noon(2), noon(2).Add(time.Hour)))
			var writes atomic.Int64
			var struck atomic.Bool
			l.meddle(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
				// The first deletion stands for them all.
				if (r.Method == http.MethodPut || r.Method == http.MethodDelete) && writes.Add(1) == last {
					pass.ServeHTTP(httptest.NewRecorder(), r)
					struck.Store(true)
					w.WriteHeader(status)
					return
				}
				if r.Method == http.MethodDelete {
					writes.Store(last + 1)
				}
				pass.ServeHTTP(w, r)
			})
			before, e := l.start(), bulk.Export{}
			waittest.Until(t, "a failure or the end", func() bool {
				e = l.latest()
				return e.ID != before.ID && (e.Cause != "" || !e.Active())
			})
			// The cause may be gone by now, if the run has tried again.
			if failed = struck.Load(); e.Status == bulk.Failed {
				l.run()
			} else {
				s.Clock.Advance(2 * time.Second)
				require.NoError(t, s.Bulk.Jobs()[2].Run(t.Context()))
				assert.Equal(t, e.ID, l.await(before, bulk.Done).ID)
			}
			require.Equal(t, last+1, l.state().Rows)
			require.False(t, l.state().ChangesWaiting)
			require.True(t, failed || last > 6, "a run has data files, manifests, a list, metadata, a hint and a deletion")
		}
		l.read()
	}
}

func TestAServerThatStalledCannotHarmATable(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	b, s := startBucket(t), apptest.Start(t, allowLoopback)
	l := newTable(t, b, s)
	l.Send(viewed("first", 1))
	l.create()
	// The other server's jobs take a step only when the test says so.
	other := bulk.New(s.DB, s.Auth, s.Query, s.Plans, s.Keys, outbound.Guard{Allowed: loopback}, bulk.Folder(t.TempDir()), s.Log).Jobs()
	workUntil := func(done func(bulk.Export) bool) {
		waittest.Until(t, "the other server", func() bool {
			require.NoError(t, other[2].Run(t.Context()))
			return done(l.latest())
		})
	}
	rows := int64(1)
	for _, stall := range []string{"PUT .parquet", "PUT .metadata.json", "PUT version-hint.text", "GET versions="} {
		var stalled atomic.Bool
		release := make(chan struct{})
		method, part, _ := strings.Cut(stall, " ")
		l.meddle(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
			if r.Method == method && strings.Contains(r.URL.String(), part) && !stalled.Swap(true) {
				select {
				case <-release:
				case <-t.Context().Done():
				}
			}
			pass.ServeHTTP(w, r)
		})
		l.Send(viewed(stall+" 1", 1))
		l.start()
		waittest.Until(t, stall, stalled.Load)
		// The other server ends that run and one more, and uploads the file of a third.
		workUntil(func(e bulk.Export) bool { return e.Status == bulk.Done })
		l.Send(viewed(stall+" 2", 1))
		l.start()
		workUntil(func(e bulk.Export) bool { return e.Status == bulk.Done })
		l.Send(viewed(stall+" 3", 1))
		before := l.start()
		workUntil(func(e bulk.Export) bool { return e.FilesDone == 1 })
		close(release)
		l.await(before, bulk.Done)
		rows += 3
		require.Equal(t, rows, l.state().Rows, stall)
	}
	assert.Len(t, l.read().Snapshots, int(rows))
	assert.Len(t, l.objects("metadata/v"), 12, "the hint, the current version and ten earlier ones")

	// The seventeenth file of a day takes the place of the others.
	for i := range 4 {
		l.Send(viewed(fmt.Sprint("more ", i), 1))
		l.run()
	}
	assert.Len(t, l.read().Files, 1)
}

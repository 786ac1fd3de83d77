package reports

import (
	"cmp"
	"context"
	"slices"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
)

const (
	watchesAtOnce = 2
	// listEvery is the time between looks for watches that have fallen due.
	listEvery = 2 * time.Second
)

// dueWatch is a watch that waits for its turn.
type dueWatch struct {
	ID, TenantID string
	Digest       bool
}

// turns chooses the watch to look at next. A tenant has one under way at most, so that its heavy ones leave room
// for the others'. The same goes for all digests together, so that Monday's many keep no alert waiting.
type turns struct {
	// waiting has the longest due first.
	waiting, running []dueWatch
	// last numbers each tenant's latest turn, of so many that were taken.
	last  map[string]int
	taken int
}

// take starts a turn, if one can start now: an alert's before a digest's, and then that of the tenant which has gone longest without.
func (t *turns) take() (next dueWatch, ok bool) {
	if len(t.running) == watchesAtOnce {
		return next, false
	}
	for _, w := range t.waiting {
		blocked := slices.ContainsFunc(t.running, func(r dueWatch) bool { return r.TenantID == w.TenantID || r.Digest && w.Digest })
		if !blocked && (!ok || next.Digest && !w.Digest || next.Digest == w.Digest && t.last[w.TenantID] < t.last[next.TenantID]) {
			next, ok = w, true
		}
	}
	if ok {
		t.taken++
		t.running, t.last[next.TenantID] = append(t.running, next), t.taken
	}
	return next, ok
}

// end ends a watch's turn.
func (t *turns) end(w dueWatch) {
	same := func(other dueWatch) bool { return other == w }
	t.waiting, t.running = slices.DeleteFunc(t.waiting, same), slices.DeleteFunc(t.running, same)
}

// Job looks at the watches that are due.
func (s *Service) Job() jobs.Job {
	return jobs.Job{Name: "reports.watch", Every: listEvery, Run: s.runDue}
}

// runDue gives turns until none is due. After a failure it only waits for those that are under way.
func (s *Service) runDue(ctx context.Context) (err error) {
	type outcome struct {
		dueWatch
		err error
	}
	t, ended, again := turns{last: map[string]int{}}, make(chan outcome, watchesAtOnce), time.NewTicker(listEvery)
	defer again.Stop()
	list := func() {
		if err == nil {
			t.waiting, err = store.All[dueWatch](ctx, s.db, `SELECT id, tenant_id, dashboard_id IS NOT NULL AS digest FROM watches
				WHERE NOT paused AND due_at BETWEEN 1 AND $1 ORDER BY due_at`, store.At(s.db.Now()))
		}
	}
	for list(); ; {
		for err == nil {
			w, ok := t.take()
			if !ok {
				break
			}
			go func() { ended <- outcome{w, s.run(ctx, w.ID)} }()
		}
		if len(t.running) == 0 {
			return err
		}
		select {
		case o := <-ended:
			t.end(o.dueWatch)
			err = cmp.Or(err, o.err)
		case <-again.C:
			list()
		}
	}
}

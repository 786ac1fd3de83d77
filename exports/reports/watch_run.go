package reports

import (
	"context"
	"errors"
	"net/http"
	"time"

	"peerlens/auth"
	"peerlens/exports/webhook"
	"peerlens/internal/control/mail"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
)

// tryAgainIn is the wait when a watch cannot be read for now.
const tryAgainIn = time.Minute

// finding is what a look at a watch leads to.
type finding struct {
	standing standing
	next     time.Time
	// message goes to the recipients if it has a subject, and notice to the webhooks unless it is nil.
	message mail.Message
	notice  *Notice
}

// run looks at a watch and settles it, if it is still due.
func (s *Service) run(ctx context.Context, id string) (err error) {
	defer problem.Recover(&err)
	due, err := store.All[watch](ctx, s.db, selectWatches+`WHERE w.id = $2 AND NOT w.paused AND w.due_at BETWEEN 1 AND $1`, store.At(s.db.Now()), id)
	if err != nil || len(due) == 0 {
		return err
	}
	return store.UnlessOvertaken(s.settle(ctx, due[0], s.look(ctx, due[0])))
}

// look reads a watch as its owner. A failure of ours tells nobody anything, and is tried again.
func (s *Service) look(ctx context.Context, w watch) (f finding) {
	now := s.db.Now().In(w.zone())
	later := finding{standing: w.Standing.V, next: now.Add(tryAgainIn)}
	owner, err := s.auth.Present(ctx, w.TenantID, w.OwnerID)
	switch {
	case errors.Is(err, auth.ErrGone):
		return w.silenced(Ended, "has ended", "The member or key that it belonged to is gone. An admin can take it over, or make it anew:")
	case errors.Is(err, auth.ErrSuspended):
		return finding{standing: w.Standing.V, next: w.nextAfter(now)}
	case err == nil && s.behind(ctx, w, now):
		return later
	case err == nil && w.DashboardID != "":
		f, err = s.digest(ctx, w, owner, now)
	case err == nil:
		f, err = s.check(ctx, w, owner, now)
	}
	if f.next = w.nextAfter(now); err == nil {
		return f
	}
	if p := problem.From(err); p.Status < http.StatusInternalServerError && p.Status != http.StatusTooManyRequests {
		return w.refused(p, f.next)
	}
	if ctx.Err() == nil {
		s.log.WarnContext(ctx, "reports.watch.postponed", "watch", w.ID, "error", err)
	}
	return later
}

// behind reports whether the tenant may have events that were accepted a while ago and cannot be queried yet.
// Their absence is then no news about its traffic.
func (s *Service) behind(ctx context.Context, w watch, now time.Time) bool {
	waiting, err := store.Get[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM batches WHERE NOT loaded AND tenant_id = $1 AND received_at < $2)
		OR EXISTS (SELECT 1 FROM inbox WHERE received_at < $2 AND placement = (SELECT placement FROM tenants WHERE id = $1))`, w.TenantID, store.At(now.Add(-time.Minute)))
	return waiting || err != nil
}

// refused tells the recipients once that a watch's question is refused.
func (w *watch) refused(p *problem.Error, next time.Time) finding {
	f := finding{standing: w.Standing.V}
	if f.standing.Problem == "" {
		f = w.silenced(Refused, "cannot be read", p.Detail+"\n\nIt is tried again as usual:")
	}
	f.standing.Problem, f.next = p.Detail, next
	return f
}

// silenced says why a watch tells nothing more, since its silence would pass for good news.
func (w *watch) silenced(state, what, why string) finding {
	f := finding{standing: w.Standing.V, message: mail.Message{Kind: "watch_" + state, Subject: "a digest " + what, Path: w.path(), Text: why}}
	if w.DashboardID == "" {
		f.message.Subject, f.notice = "the alert “"+w.Rule.V.Name+"” "+what, w.notice(state)
	}
	return f
}

func (w *watch) nextAfter(now time.Time) time.Time {
	if w.DashboardID != "" {
		return nextDigest(w.Rule.V.Every, now)
	}
	return w.Rule.V.nextCheck(now)
}

// path is the watch's page in the console.
func (w *watch) path() string {
	if w.DashboardID != "" {
		return "/projects/" + w.ProjectID + "/dashboards/" + w.DashboardID
	}
	return "/projects/" + w.ProjectID + "/alerts/" + w.ID
}

// settle moves a watch on and queues what it tells, unless it has been changed since it was read.
func (s *Service) settle(ctx context.Context, w watch, f finding) error {
	var next store.Time
	if !f.next.IsZero() {
		next = store.At(f.next)
	}
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		err := store.Swap(ctx, tx, `UPDATE watches SET standing = $4, due_at = $5 WHERE id = $1 AND due_at = $2 AND owner_id = $3 AND NOT paused`,
			w.ID, w.DueAt, w.OwnerID, store.JSON[standing]{V: f.standing}, next)
		f.message.TenantID = w.TenantID
		for i := 0; err == nil && f.message.Subject != "" && i < len(w.Recipients.V); i++ {
			err = s.auth.Tell(ctx, tx, auth.ReadAggregates, w.Recipients.V[i], f.message)
		}
		if err == nil && f.notice != nil && w.Webhook {
			err = s.webhook.Notify(ctx, tx, w.ProjectID, webhook.AlertChanged, f.notice)
		}
		return err
	})
}

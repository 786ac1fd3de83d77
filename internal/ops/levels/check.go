package levels

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
)

const (
	// patience is how long checks may fail before the operators are told.
	patience = 15 * time.Minute
	// alertsKept is how long an alert is listed after its end.
	alertsKept = 400 * 24 * time.Hour
)

// Job keeps the alerts up to date.
func (s *Service) Job() jobs.Job {
	return jobs.Job{Name: "levels.check", Every: time.Minute, Run: s.Check}
}

// Check measures the levels, and then opens and ends alerts in the transaction that queues the e-mail about them.
func (s *Service) Check(ctx context.Context) error {
	began := store.At(s.db.Now())
	m, err := s.begin(ctx)
	if err != nil || m.Source == nil {
		return err
	}
	levels, failure := m.levels(ctx, catalogue...)
	var c check
	err = s.db.Tx(ctx, func(tx *store.Tx) (err error) {
		c = check{tx: tx, now: store.At(tx.Now()), stopped: m.Intake.Stopped}
		if c.source, err = findSource(ctx, tx); err != nil || c.source == nil || c.source.ProjectID != m.Source.ProjectID {
			return err
		}
		if c.source.CheckedAt > began && c.source.CheckedAt <= c.now {
			return nil // a later check has overtaken this one
		}
		if c.open, err = openAlerts(ctx, tx); err != nil {
			return err
		}
		if err := c.noteIntake(ctx); err != nil {
			return err
		}
		if failure != nil {
			err = c.failed(ctx, failure)
		} else {
			err = c.settle(ctx, levels, began)
		}
		if err != nil || len(c.changes) == 0 {
			return err
		}
		return s.auth.TellOperators(ctx, tx, message(c.changes))
	})
	for i := 0; err == nil && i < len(c.changes); i++ {
		a := c.changes[i]
		s.log.WarnContext(ctx, "levels.alert.changed", "service_level", a.Level, "alert", a.Kind, "state", cmp.Or(a.Outcome, "open"))
	}
	return errors.Join(failure, err)
}

// check is the transaction of one Check.
type check struct {
	tx      *store.Tx
	now     store.Time
	source  *Source
	stopped Stop
	open    []Alert
	changes []change
}

// change is an alert that has just begun or ended, with the figures in words.
type change struct {
	Alert
	figures string
}

func (c *check) noteIntake(ctx context.Context) error {
	if c.stopped != "" {
		return c.move(ctx, Alert{Kind: AlertRefusing}, true, "", c.stopped.Say())
	}
	return c.move(ctx, Alert{Kind: AlertRefusing}, false, Recovered, "")
}

func (c *check) failed(ctx context.Context, failure error) error {
	since := cmp.Or(c.source.FailingSince, c.now)
	if _, err := c.tx.Exec(ctx, `UPDATE level_source SET failing_since = $1`, since); err != nil {
		return err
	}
	return c.move(ctx, Alert{Kind: AlertUnreadable}, c.now.Time().Sub(since.Time()) >= patience, "", problem.From(failure).Detail)
}

func (c *check) settle(ctx context.Context, levels []Level, began store.Time) error {
	if err := c.move(ctx, Alert{Kind: AlertUnreadable}, false, Recovered, ""); err != nil {
		return err
	}
	found := checked{V: map[string][]Window{}}
	for _, l := range levels {
		found.V[l.ID] = l.Windows
		for _, kind := range levelAlerts {
			outcome := l.ends(kind)
			if outcome == Recovered && c.stopped != "" {
				outcome = "" // bad measurements leave the window, and new ones cannot enter it
			}
			if err := c.move(ctx, Alert{Level: l.ID, Kind: kind}, l.begins(kind), outcome, l.figures()); err != nil {
				return err
			}
		}
	}
	if _, err := c.tx.Exec(ctx, `DELETE FROM level_alerts WHERE ended_at BETWEEN 1 AND $1`, store.At(c.now.Time().Add(-alertsKept))); err != nil {
		return err
	}
	_, err := c.tx.Exec(ctx, `UPDATE level_source SET checked_at = $1, readings = $2, failing_since = 0`, began, found)
	return err
}

// move opens the alert of a's level and kind if it begins and is not open, and ends it if it is open and has an outcome.
func (c *check) move(ctx context.Context, a Alert, begins bool, outcome Outcome, figures string) (err error) {
	switch i := slices.IndexFunc(c.open, func(open Alert) bool { return open.Level == a.Level && open.Kind == a.Kind }); {
	case i < 0 && begins:
		a.ID, a.BeganAt = store.NewID("alert"), c.now
		_, err = c.tx.Exec(ctx, `INSERT INTO level_alerts (id, project_id, level, kind, began_at, ended_at, outcome) VALUES ($1, $2, $3, $4, $5, 0, '')`,
			a.ID, c.source.ProjectID, a.Level, a.Kind, a.BeganAt)
	case i >= 0 && outcome != "":
		a = c.open[i]
		a.EndedAt, a.Outcome = c.now, outcome
		_, err = c.tx.Exec(ctx, `UPDATE level_alerts SET ended_at = $2, outcome = $3 WHERE id = $1`, a.ID, a.EndedAt, a.Outcome)
	default:
		return nil
	}
	c.changes = append(c.changes, change{a, figures})
	return err
}

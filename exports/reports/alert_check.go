package reports

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"peerlens/auth"
	"peerlens/exports/reports/internal/usual"
	"peerlens/internal/control/store"
	"peerlens/internal/core/metric"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

const keptEpisodes = 20

// Reading is what one check found.
type Reading struct {
	From store.Time `json:"from"`
	To   store.Time `json:"to"`
	// Value is nil if the metric had none, and Usual unless the alert looks for a change and can tell.
	Value    *float64 `json:"value"`
	Usual    *float64 `json:"usual"`
	Currency string   `json:"currency,omitempty"`
}

// Episode is one spell of firing, with the reading that began it.
type Episode struct {
	Reading
	BeganAt store.Time `json:"began_at"`
	EndedAt store.Time `json:"ended_at"`
}

// standing is what a watch remembers from one look to the next.
type standing struct {
	State   string   `json:"state,omitempty"`
	Problem string   `json:"problem,omitempty"`
	Last    *Reading `json:"last,omitempty"`
	// Easing says that a firing threshold was not crossed at the last check.
	Easing bool `json:"easing,omitempty"`
	// Episodes come the latest first.
	Episodes []Episode `json:"episodes,omitempty"`
}

// check reads an alert's metric, and tells of an episode's beginning or end.
func (s *Service) check(ctx context.Context, w watch, owner auth.Principal, now time.Time) (f finding, err error) {
	rule, was := &w.Rule.V.Rule, w.Standing.V
	from, to := rule.Window(now)
	f.standing = standing{State: was.State, Episodes: slices.Clone(was.Episodes), Last: &Reading{From: store.At(from), To: store.At(to)}}
	q := rule.Question(between(from, to))
	if rule.Kind == Change {
		q.Range, q.Interval, q.Metrics = between(to.Add(-usual.History), to), "hour", []string{rule.size()}
	}
	answer, err := s.query.Ask(ctx, owner, w.ProjectID, q)
	if err == nil && answer.Meta.MinGroupActors > 0 {
		err = problem.Invalid("The alert reads a quasi-identifier, so it cannot tell a hidden number from none. Watch other fields.")
	}
	if err != nil || len(answer.Rows) == 0 {
		return f, err
	}
	last := f.standing.Last
	last.Value, last.Currency = answer.Rows[len(answer.Rows)-1].Number(ValueColumn), answer.Meta.Currency
	switch rule.Kind {
	case Change:
		f.standing.judgeChange(rule, answer)
		if err := s.makeExact(ctx, w, owner, last); err != nil {
			return f, err
		}
	case Threshold:
		f.standing.judgeThreshold(rule, was)
	default:
		f.standing.judgeStopped(was)
	}
	switch firing := f.standing.State == Firing; {
	case firing == (was.State == Firing):
		return f, nil
	case firing:
		f.standing.Episodes = slices.Insert(f.standing.Episodes, 0, Episode{Reading: *last, BeganAt: store.At(now)})[:min(len(was.Episodes)+1, keptEpisodes)]
	default:
		f.standing.Episodes[0].EndedAt = store.At(now)
	}
	f.notice = w.notice(f.standing.State)
	f.notice.Reading, f.notice.BeganAt = *last, f.standing.Episodes[0].BeganAt
	if f.standing.State == Firing && rule.Kind != Stopped && query.Explainable(rule.Metric) {
		// The alert matters more than its drivers, so it goes without them if they cannot be read.
		if e, err := s.query.Explain(ctx, owner, w.ProjectID, rule.Explain(last.From.Time(), to)); err == nil && e.Change != nil {
			f.notice.Drivers = append(f.notice.Drivers, e.Telling(3)...)
		}
	}
	f.message = f.notice.message(&w)
	return f, nil
}

// makeExact replaces a value that was put together from several hours, in each of which a person may count, with the
// answer for all of them. The usual value keeps its proportion to it.
func (s *Service) makeExact(ctx context.Context, w watch, owner auth.Principal, r *Reading) error {
	if r.To.Time().Sub(r.From.Time()) <= time.Hour || *r.Value == 0 || w.Rule.V.addsUp() {
		return nil
	}
	answer, err := s.query.Ask(ctx, owner, w.ProjectID, w.Rule.V.Question(between(r.From.Time(), r.To.Time())))
	if err != nil || len(answer.Rows) == 0 {
		return err
	}
	if whole := answer.Rows[0].Number(ValueColumn); whole != nil && *whole != 0 {
		r.Value, r.Usual = whole, new(*r.Usual*(*whole / *r.Value))
	}
	return nil
}

func between(from, to time.Time) query.Range {
	return query.Range{From: from.Format(time.RFC3339Nano), To: to.Format(time.RFC3339Nano)}
}

// Explain asks why the metric in a window differs from that of a week before.
func (r *Rule) Explain(from, to time.Time) query.Explain {
	return query.Explain{Range: between(from, to), Metric: r.Metric, Filters: r.Filters, Currency: r.Currency, Against: query.WeekBefore}
}

// judgeStopped fires only for events that it has seen come.
func (s *standing) judgeStopped(was standing) {
	if *cmp.Or(s.Last.Value, new(0.0)) > 0 {
		s.State = Calm
	} else if was.State != "" {
		s.State = Firing
	}
}

// judgeThreshold ends an episode only at the second check in a row that is back, so that a metric near the line does not flap.
func (s *standing) judgeThreshold(rule *Rule, was standing) {
	switch value := s.Last.Value; {
	case value == nil:
		s.Easing = was.Easing
	case rule.Direction == Above && *value > *rule.Value, rule.Direction == Below && *value < *rule.Value:
		s.State = Firing
	case was.State == Firing && !was.Easing:
		s.Easing = true
	default:
		s.State = Calm
	}
}

func (s *standing) judgeChange(rule *Rule, answer *query.Answer) {
	m := rule.shown()
	series := usual.Series{Adds: m.Whole() || m.Measure == metric.Sum, Rate: m.Unit == metric.Rate}
	for _, row := range answer.Rows {
		// The plan's history may begin in the middle of an hour.
		if start := row.Time(); !start.Before(answer.Meta.From) {
			series.Hours = append(series.Hours, usual.Hour{
				Start: start, Value: *cmp.Or(row.Number(ValueColumn), new(math.NaN())), Size: *cmp.Or(row.Number(rule.size()), new(0.0)),
			})
		}
	}
	var latest Episode
	if len(s.Episodes) > 0 {
		latest = s.Episodes[0]
	}
	if s.State == Firing {
		now, back := series.Recovered(usual.Finding{Hours: int(latest.To.Time().Sub(latest.From.Time()).Hours()), Value: *latest.Value, Usual: *latest.Usual})
		if s.Last.take(now); back {
			s.State = Calm
		}
	} else if found, ok := series.Judge(latest.EndedAt.Time().Add(-rule.settles() - time.Hour - time.Minute)); ok {
		s.Last.take(found)
		if s.State = Calm; found.Side > 0 && rule.Direction != Below || found.Side < 0 && rule.Direction != Above {
			s.State = Firing
		}
	}
}

// take makes the reading that of a finding, unless its hours could not be judged.
func (r *Reading) take(f usual.Finding) {
	if !math.IsNaN(f.Value - f.Usual) {
		r.From, r.Value, r.Usual = store.At(r.To.Time().Add(-time.Duration(f.Hours)*time.Hour)), &f.Value, &f.Usual
	}
}

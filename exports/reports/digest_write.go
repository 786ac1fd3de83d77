package reports

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"peerlens/auth"
	"peerlens/internal/control/mail"
	"peerlens/internal/core/say"
	"peerlens/query"
)

// digestRows is how many of a tile's groups a digest lists.
const digestRows = 10

// digest reads the last whole period of a dashboard, and writes it as plain text.
func (s *Service) digest(ctx context.Context, w watch, owner auth.Principal, now time.Time) (f finding, err error) {
	every := w.Rule.V.Every
	// Noon, since some zones skip a midnight.
	first, next := periodStart(every, now, -1, 12), periodStart(every, now, 0, 12)
	d, err := s.Dashboard(ctx, owner, w.ProjectID, w.DashboardID)
	if err != nil {
		return f, err
	}
	for _, t := range d.Tiles {
		forDigest(t.Tile)
	}
	answers, err := s.Answer(ctx, owner, w.ProjectID, d, View{Range: query.Range{From: first.Format(time.DateOnly), To: next.Format(time.DateOnly)}})
	if err != nil {
		return f, err
	}
	last := next.AddDate(0, 0, -1)
	period := first.Format("2 Jan") + " – " + last.Format("2 Jan 2006")
	text := &letter{}
	text.line("%s, %s (%s). Changes are against as many days before.", d.Name, period, now.Location())
	for i, t := range d.Tiles {
		text.line("\n%s", t.Title)
		text.tile(t.Tile, answers[i].TileAnswer)
	}
	text.WriteString("\nOpen the dashboard, or stop this digest:")
	dates := url.Values{"from": {first.Format(time.DateOnly)}, "to": {last.Format(time.DateOnly)}}
	return finding{message: mail.Message{Kind: "digest", Subject: d.Name + ", " + period, Text: text.String(), Path: w.path() + "?" + dates.Encode()}}, nil
}

// forDigest has a tile ask for the period's totals, against those before, in place of a chart.
func forDigest(t query.Tile) {
	if q := t.Query; q != nil {
		if q.Interval, q.Compare = "", true; q.Limit == 0 || q.Limit > digestRows {
			q.Limit = digestRows
		}
	}
	if f := t.Funnel; f != nil {
		f.Interval, f.Compare, f.Limit = "", true, digestRows
	}
}

type letter struct{ strings.Builder }

func (l *letter) line(format string, args ...any) { fmt.Fprintf(l, format+"\n", args...) }

func (l *letter) tile(t query.Tile, a query.TileAnswer) {
	before := l.Len()
	switch {
	case a.Refusal != nil:
		l.line("  %s", a.Refusal.Detail)
	case a.Query != nil:
		l.answer(*t.Query, a.Query)
	case a.Funnel != nil:
		l.funnel(*t.Funnel, a.Funnel)
	case a.Retention != nil:
		l.retention(t.Retention.Interval, a.Retention)
	case a.Paths != nil:
		for _, path := range a.Paths.Paths[:min(len(a.Paths.Paths), digestRows)] {
			l.line("  %s: %s", say.Count.Full(float64(path.Count)), quoted(strings.Join(path.Events, " → ")))
		}
	}
	if l.Len() == before {
		l.line("  Nothing in this period.")
	}
}

func withChange(format say.Format, now, before *float64) string {
	if change := format.Change(now, before, false); change.Text != "" {
		return format.Full(*now) + " (" + change.Text + ")"
	}
	return format.Or(now, "–")
}

func (l *letter) answer(q query.Question, a *query.Answer) {
	for i, row := range a.Rows {
		var groups, numbers []string
		for _, field := range q.Dimensions {
			groups = append(groups, quoted(say.GroupLabel(field, row[field])))
		}
		for _, name := range q.Columns() {
			m := q.Describe(name)
			numbers = append(numbers, m.Label+" "+withChange(m.In(a.CurrencyOf(row)), row.Number(name), a.Before(i).Number(name)))
		}
		if len(groups) == 0 {
			l.line("  %s", strings.Join(numbers, "\n  "))
		} else {
			l.line("  %s: %s", strings.Join(groups, ", "), strings.Join(numbers, ", "))
		}
	}
	if a.Meta.Limited {
		l.line("  The dashboard has more.")
	}
	if a.Meta.Truncated {
		l.line("  Your plan's history leaves out the first part of the period.")
	}
}

func (l *letter) funnel(q query.Funnel, a *query.FunnelAnswer) {
	for i, step := range a.Steps {
		l.line("  %d. %s: %s", i+1, quoted(q.Steps[i].EventName+q.Steps[i].EventType), say.CountOrHidden(step.Count))
	}
	var before *float64
	if !a.Previous.Meta.Truncated {
		before = query.Completion(a.Previous.Steps)
	}
	l.line("  Completion rate %s", withChange(say.Rate, query.Completion(a.Steps), before))
	for _, g := range a.Groups {
		l.line("  %s: %s of %s", quoted(say.GroupLabel(q.Breakdown, g.Value)), say.Rate.Or(query.Completion(g.Steps), "–"), say.CountOrHidden(g.Steps[0].Count))
	}
}

func (l *letter) retention(interval string, a *query.RetentionAnswer) {
	for _, c := range a.Cohorts[:min(len(a.Cohorts), digestRows)] {
		back := ""
		if len(c.Counts) > 1 && c.Finished(1) {
			if share := query.ShareOf(c.Counts[1], c.Counts[0]); share != nil {
				back = fmt.Sprintf(", and %s came back the next %s", say.Rate.Full(*share), interval)
			}
		}
		l.line("  From %s: %s started%s", c.Start.Format("2 Jan"), say.CountOrHidden(c.Counts[0]), back)
	}
}

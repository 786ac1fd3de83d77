package levels

import (
	"context"
	"net/http"
	"slices"
	"time"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

// groupsShown is how many groups a level's breakdown keeps.
const groupsShown = 20

// notAllowed is the code of a read that a schema forbids.
const notAllowed = "purpose_not_allowed"

// Scope says which events some figures come from.
type Scope struct {
	// All are nil until the levels are set up.
	Source  *Source        `json:"source"`
	Intake  *Intake        `json:"intake"`
	Covered *query.Covered `json:"covered"`
}

// Report is all levels, as they stand now.
type Report struct {
	Scope
	Levels []Level `json:"levels"`
	// Alerts are the open ones, and then the latest others.
	Alerts []Alert `json:"alerts"`
}

// Detail is one level, with where and when its measurements were bad.
type Detail struct {
	Scope
	Level Level `json:"level"`
	// Days are the UTC days of the window. Groups are by the level's field By, those with the most bad measurements first.
	Days   []Day   `json:"days"`
	Groups []Group `json:"groups"`
	Alerts []Alert `json:"alerts"`
}

// Day is the Reading of the day that starts at Time.
type Day struct {
	Time time.Time `json:"time"`
	Reading
}

// Group is the Reading of the events that have one value of a field.
type Group struct {
	Group any `json:"group"`
	Reading
}

// Report measures every level.
func (s *Service) Report(ctx context.Context, p auth.Principal) (Report, error) {
	return auth.Read(ctx, s.auth, p, auth.ManageTenants, "service_level.list", func(*audit.Record) (r Report, err error) {
		m, err := s.begin(ctx)
		if err != nil {
			return r, err
		}
		if r.Levels, err = m.levels(ctx, catalogue...); err != nil {
			return r, err
		}
		if err := m.addPercentiles(ctx, r.Levels); err != nil {
			return r, err
		}
		r.Scope = m.Scope
		r.Alerts, err = latestAlerts(ctx, s.db, "")
		return r, err
	})
}

// Detail measures one level.
func (s *Service) Detail(ctx context.Context, p auth.Principal, id string) (Detail, error) {
	return auth.Read(ctx, s.auth, p, auth.ManageTenants, "service_level.read", func(r *audit.Record) (detail Detail, err error) {
		d, err := find(id)
		if err != nil {
			return detail, err
		}
		r.Detail["level"] = id
		m, err := s.begin(ctx)
		if err != nil {
			return detail, err
		}
		levels, err := m.levels(ctx, d)
		if err != nil {
			return detail, err
		}
		if err := m.addPercentiles(ctx, levels); err != nil {
			return detail, err
		}
		detail = Detail{Scope: m.Scope, Level: levels[0]}
		if detail.Days, err = m.days(ctx, d); err != nil {
			return detail, err
		}
		if detail.Groups, err = m.groups(ctx, d); err != nil {
			return detail, err
		}
		detail.Alerts, err = latestAlerts(ctx, s.db, id)
		return detail, err
	})
}

// measuring is one look at the levels.
type measuring struct {
	Scope
	query      *query.Service
	objectives map[string]objective
}

func (s *Service) begin(ctx context.Context) (m *measuring, err error) {
	m = &measuring{query: s.query}
	if m.Source, err = findSource(ctx, s.db); m.Source != nil {
		m.Intake, err = readIntake(ctx, s.db, m.Source.ProjectID)
	}
	if err == nil {
		m.objectives, err = objectives(ctx, s.db)
	}
	return m, err
}

// ask returns the rows of each answer. Without a source there are none.
func (m *measuring) ask(ctx context.Context, questions ...query.Trailing) ([][]query.Row, error) {
	rows := make([][]query.Row, len(questions))
	if m.Source == nil || len(questions) == 0 {
		return rows, nil
	}
	answers, err := m.query.AskTrailing(ctx, auth.Monitor(m.Source.TenantID, m.Source.ProjectID), m.Source.ProjectID, questions)
	// A count that is hidden reads as 0, so a few failures would look like none.
	if i := slices.IndexFunc(answers, func(a *query.Answer) bool { return a.Meta.MinGroupActors > 0 }); i >= 0 {
		return rows, problem.Forbidden(notAllowed, "A schema makes a field that measures %v a quasi-identifier, so bad measurements could be hidden. "+
			"Give that field another privacy class.", questions[i].Filters[0].Value)
	}
	for i, a := range answers {
		if rows[i] = a.Rows; m.Covered == nil {
			m.Covered = &a.Meta.Covered
		}
	}
	return rows, err
}

// askExtra is ask for what a level can be judged without. It gives no rows if they are too many, or a schema forbids a field.
func (m *measuring) askExtra(ctx context.Context, questions ...query.Trailing) ([][]query.Row, error) {
	rows, err := m.ask(ctx, questions...)
	if err != nil && (problem.From(err).Status == http.StatusUnprocessableEntity || problem.From(err).Code == notAllowed) {
		return rows, nil
	}
	return rows, err
}

func ofMonth(q query.Question) query.Trailing {
	return query.Trailing{Question: q, Last: windows[month].length}
}

func first(rows []query.Row) query.Row {
	if len(rows) == 0 {
		return nil
	}
	return rows[0]
}

func (m *measuring) levels(ctx context.Context, definitions ...Definition) (levels []Level, err error) {
	var questions []query.Trailing
	for _, d := range definitions {
		for _, w := range windows {
			questions = append(questions, query.Trailing{Question: d.question(m.objectives[d.ID]), Last: w.length})
		}
	}
	answers, err := m.ask(ctx, questions...)
	if err != nil {
		return nil, err
	}
	for i, d := range definitions {
		rows := make([]query.Row, len(windows))
		for w := range rows {
			rows[w] = first(answers[i*len(windows)+w])
		}
		levels = append(levels, d.level(m.objectives[d.ID], rows))
	}
	return levels, nil
}

// addPercentiles reads apart, because a percentile holds every value in memory, and no alert must fail for that.
func (m *measuring) addPercentiles(ctx context.Context, levels []Level) error {
	var timed []*Level
	var questions []query.Trailing
	for i, l := range levels {
		if l.HasLimit() && l.Measured > 0 {
			timed, questions = append(timed, &levels[i]), append(questions, ofMonth(l.percentile()))
		}
	}
	answers, err := m.askExtra(ctx, questions...)
	for i, l := range timed {
		if p95 := first(answers[i]).Number(p95Metric); p95 != nil {
			l.P95MS = new(*p95 * l.unitMS())
		}
	}
	return err
}

func (m *measuring) days(ctx context.Context, d Definition) ([]Day, error) {
	q, days := d.question(m.objectives[d.ID]), []Day{}
	q.Interval = "day"
	answers, err := m.ask(ctx, ofMonth(q))
	for _, row := range answers[0] {
		days = append(days, Day{row.Time(), d.reading(m.objectives[d.ID], row)})
	}
	return days, err
}

func (m *measuring) groups(ctx context.Context, d Definition) ([]Group, error) {
	q, groups := d.question(m.objectives[d.ID]), []Group{}
	q.Dimensions, q.Limit = []string{d.By}, groupsShown
	answers, err := m.askExtra(ctx, ofMonth(q))
	for _, row := range answers[0] {
		groups = append(groups, Group{row[d.By], d.reading(m.objectives[d.ID], row)})
	}
	return groups, err
}

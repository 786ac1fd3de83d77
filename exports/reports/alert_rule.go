package reports

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"peerlens/internal/control/store"
	"peerlens/internal/core/metric"
	"peerlens/internal/core/problem"
	"peerlens/internal/core/say"
	"peerlens/query"
)

// The kinds of alert, and the directions in which one looks.
const (
	Threshold = "threshold"
	Change    = "change"
	Stopped   = "stopped"

	Above  = "above"
	Below  = "below"
	Either = "either"
)

const (
	// checkEvery is the time between looks at a threshold, or for events that have stopped.
	checkEvery                 = 15 * time.Minute
	minWindowMin, maxWindowMin = 15, 7 * 24 * 60
)

// Rule is what an alert watches for.
type Rule struct {
	Name string `json:"name,omitempty"`
	Kind string `json:"kind,omitempty"`
	// Metric is a metric, or a formula. Stopped needs none, and then goes by events.
	Metric   string         `json:"metric,omitempty"`
	Filters  []query.Filter `json:"filters,omitempty"`
	Currency string         `json:"currency,omitempty"`
	// Direction is Above or Below for a threshold. For a change it can also be Either, which is the default.
	Direction string `json:"direction,omitempty"`
	// Value is the threshold.
	Value *float64 `json:"value,omitempty"`
	// WindowMinutes is how far back a threshold or Stopped looks. 0 is an hour, which is what a change always goes by.
	WindowMinutes int `json:"window_minutes,omitempty"`
}

// check also fills in the defaults.
func (r *Rule) check() (err error) {
	if r.Name, err = store.CleanTitle(r.Name); err != nil {
		return err
	}
	switch r.WindowMinutes = cmp.Or(r.WindowMinutes, 60); r.Kind {
	case Change:
		r.Direction = cmp.Or(r.Direction, Either)
	case Stopped:
		r.Metric = cmp.Or(r.Metric, "events")
	}
	switch {
	case !slices.Contains([]string{Threshold, Change, Stopped}, r.Kind):
		return problem.Invalid("kind must be threshold, change or stopped.")
	case r.Metric == "":
		return problem.Invalid("metric must be a metric, such as ctr, or a formula.")
	case r.WindowMinutes < minWindowMin || r.WindowMinutes > maxWindowMin:
		return problem.Invalid("window_minutes must be from %d to %d, which is a week.", minWindowMin, maxWindowMin)
	case (r.Kind == Threshold) != (r.Value != nil):
		return problem.Invalid("value is the threshold, so an alert of that kind needs it and no other has it.")
	case r.Kind == Threshold && r.Direction != Above && r.Direction != Below:
		return problem.Invalid("direction must be above or below.")
	case r.Kind == Change && (!slices.Contains([]string{Above, Below, Either}, r.Direction) || r.WindowMinutes != 60):
		return problem.Invalid("A change is looked for hour by hour, in the direction above, below or either.")
	case r.Kind == Stopped && (r.Direction != "" || r.shown().Measure != metric.Count || r.shown().Needs != ""):
		return problem.Invalid("An alert on events that have stopped has no direction, and counts events, searches, clicks or conversions.")
	}
	if err := (query.Tile{Query: new(r.Question(query.Range{}))}).Check(); err != nil {
		return err
	}
	return checkTyped(r)
}

func (r *Rule) shown() say.ShownMetric { return say.DescribeMetric(r.Metric) }

// ValueColumn holds the metric in the rows of Question.
const ValueColumn = "metric"

// Question asks for the metric in a range.
func (r *Rule) Question(during query.Range) query.Question {
	return query.Question{Range: during, Formulas: map[string]string{ValueColumn: r.Metric}, Filters: r.Filters, Currency: r.Currency}
}

// size names the count of the events that the metric is about.
func (r *Rule) size() string {
	switch m := r.shown(); {
	case m.Measure == metric.Bounces || m.Measure == metric.Duration:
		return "sessions"
	case m.Of == metric.Takings || m.Of == metric.Conversions:
		return "conversions"
	case m.Of == metric.Clicks:
		return "clicks"
	case m.Of == metric.Searches:
		return "searches"
	}
	return "events"
}

// addsUp reports whether the metric over several hours is just the sum of each hour's. Converted money is rounded in each.
func (r *Rule) addsUp() bool {
	measure := r.shown().Measure
	return measure == metric.Count || r.Currency == "" && (measure == metric.Sum || measure == metric.Money)
}

// settles returns how long after an instant the metric up to it is judged. Events come a little late, and some
// metrics go on changing with what follows them.
func (r *Rule) settles() time.Duration {
	names := func(metrics ...string) bool {
		return slices.ContainsFunc(metrics, func(name string) bool { return strings.Contains(r.Metric, name) })
	}
	switch {
	case r.Kind == Stopped:
		return 0
	case names("conversion_rate"):
		return 24*time.Hour + 10*time.Minute
	case names("ctr", "no_click_rate", "bounce_rate", "session_seconds"):
		return 40 * time.Minute
	}
	return 10 * time.Minute
}

// Window returns the stretch of time that a check judges.
func (r *Rule) Window(now time.Time) (from, to time.Time) {
	to = now.Add(-r.settles())
	switch r.Kind {
	case Change:
		to = to.Truncate(time.Minute).Add(-time.Duration(to.Minute()) * time.Minute)
	case Threshold:
		to = to.Truncate(time.Minute)
	}
	return to.Add(-time.Duration(r.WindowMinutes) * time.Minute), to
}

func (r *Rule) nextCheck(now time.Time) time.Time {
	if _, to := r.Window(now); r.Kind == Change {
		return to.Add(time.Hour + r.settles())
	}
	return now.Add(checkEvery)
}

// Describe puts the rule into words, with amounts in a currency.
func (r *Rule) Describe(currency string) string {
	m, window := r.shown(), say.Duration(float64(60*r.WindowMinutes))
	switch r.Kind {
	case Threshold:
		return m.Label + " is " + r.Direction + " " + m.In(currency).Full(*r.Value) + " over " + window
	case Change:
		return m.Label + " is far " + map[string]string{Above: "above", Below: "below", Either: "from"}[r.Direction] + " its usual level for the weekday and hour"
	}
	return "No " + r.Metric + " for " + window
}

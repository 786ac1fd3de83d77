package levels

import (
	"time"

	"peerlens/query"
)

// The windows, as indexes into a Level's.
const (
	month = iota
	sixHours
	hour
	halfHour
	fiveMinutes
)

var windows = []struct {
	name   string
	length time.Duration
}{month: {"30d", 30 * 24 * time.Hour}, sixHours: {"6h", 6 * time.Hour}, hour: {"1h", time.Hour}, halfHour: {"30m", 30 * time.Minute}, fiveMinutes: {"5m", 5 * time.Minute}}

// burnRules each say that the budget burns fast: at that rate over the long window, and still over the short one.
// With even traffic, the first has then cost 2% of the budget, and the second 5%.
var burnRules = []struct {
	long, short int
	rate        float64
}{{hour, fiveMinutes, 14.4}, {sixHours, halfHour, 6}}

// leastBad is how many bad measurements a long window needs, so that one failure in a quiet hour alerts nobody.
const leastBad = 5

// State is how a level stands over 30 days.
type State string

// The states.
const (
	NotMeasured State = "not_measured"
	Met         State = "met"
	Spent       State = "spent"
)

// Reading sums up some of a level's events.
type Reading struct {
	Measured int64 `json:"measured"`
	Bad      int64 `json:"bad"`
	// Unusable events lack the measurement, or have one of the wrong type. They count neither way.
	Unusable int64 `json:"unusable"`
	// Value is the share of good measurements, for a Failure that of bad ones, and for a Mean the time in milliseconds.
	// It and BurnRate are nil without any.
	Value *float64 `json:"value"`
	// BurnRate is the budget that they used, over the budget that they brought.
	BurnRate *float64 `json:"burn_rate"`
}

func (r Reading) burns(rate float64) bool { return r.BurnRate != nil && *r.BurnRate >= rate }

// Window is the Reading of a time that ends now.
type Window struct {
	Window string `json:"window"`
	Reading
}

// Budget is the error budget of the last 30 days. Allowed and Used count bad measurements or, for a Mean, milliseconds.
type Budget struct {
	Allowed float64 `json:"allowed"`
	Used    float64 `json:"used"`
	// Left is a share of Allowed, and is negative once more than that is used.
	Left float64 `json:"left"`
}

// Level is one service level and how it stands.
type Level struct {
	Definition
	Target        Target `json:"target"`
	DefaultTarget Target `json:"default_target"`
	State         State  `json:"state"`
	// Burning says that one of the burnRules holds now.
	Burning bool `json:"burning"`
	// Reading, P95MS and Budget are of the last 30 days. P95MS is only for a level that HasLimit.
	Reading
	P95MS  *float64 `json:"p95_ms"`
	Budget *Budget  `json:"budget"`
	// Windows has the longest first.
	Windows []Window `json:"windows"`
}

// Silent reports whether a level that averages a measurement an hour has had none for six.
func (l Level) Silent() bool { return l.Measured >= 30*24 && l.Windows[sixHours].Measured == 0 }

// reading takes a row of the answer to question. The nil row has no events.
func (d Definition) reading(o objective, row query.Row) (r Reading) {
	sent, _ := row[sentMetric].(int64)
	r.Measured, _ = row[measuredMetric].(int64)
	r.Bad, _ = row[badMetric].(int64)
	if r.Unusable = sent - r.Measured; r.Measured == 0 {
		return r
	}
	n, bad := float64(r.Measured), float64(r.Bad)
	if d.Kind == Mean {
		sum, _ := row[sumMetric].(float64)
		mean := sum * d.unitMS() / n
		r.Value, r.BurnRate = &mean, new(mean/float64(o.LimitMS))
		return r
	}
	// One division of whole numbers, so that a level just at its target has a rate of exactly 1.
	r.Value, r.BurnRate = new((n-bad)/n), new(bad*million/(n*float64(o.BudgetPPM)))
	if d.Kind == Failure {
		r.Value = new(bad / n)
	}
	return r
}

// level takes a row for each of the windows.
func (d Definition) level(o objective, rows []query.Row) Level {
	l := Level{Definition: d, Target: d.target(o), DefaultTarget: d.target(d.usual), State: NotMeasured}
	for i, w := range windows {
		l.Windows = append(l.Windows, Window{w.name, d.reading(o, rows[i])})
	}
	if l.Reading = l.Windows[month].Reading; l.Measured == 0 {
		return l
	}
	if l.State = Met; l.burns(1) {
		l.State = Spent
	}
	n := float64(l.Measured)
	if d.Kind == Mean { // incidents are too few to have a rate
		l.Budget = &Budget{Allowed: n * float64(o.LimitMS), Used: n * *l.Value, Left: 1 - *l.BurnRate}
		return l
	}
	l.Budget = &Budget{Allowed: n * float64(o.BudgetPPM) / million, Used: float64(l.Bad), Left: 1 - *l.BurnRate}
	for _, rule := range burnRules {
		if long := l.Windows[rule.long]; long.Bad >= leastBad && long.burns(rule.rate) && l.Windows[rule.short].burns(rule.rate) {
			l.Burning = true
		}
	}
	return l
}

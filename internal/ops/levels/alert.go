package levels

import (
	"context"

	"peerlens/internal/control/store"
)

// AlertKind is what an alert is about.
type AlertKind string

// The kinds of alert. A level can have the first two at once, so a new outage is told of while the budget is still spent.
const (
	AlertBurning AlertKind = "burning"
	AlertSpent   AlertKind = "spent"
	// These belong to no level. They say that the checks fail, and that the project takes no events.
	AlertUnreadable AlertKind = "unreadable"
	AlertRefusing   AlertKind = "refusing"
)

var levelAlerts = []AlertKind{AlertBurning, AlertSpent}

// Outcome is how an alert ended.
type Outcome string

// The outcomes.
const (
	Recovered Outcome = "recovered"
	// Unmeasured says that the measurements stopped, so nobody knows.
	Unmeasured Outcome = "not_measured"
)

// An alert ends well below where it begins, so that a level which hovers there does not alert again and again.
const calmBurnRate, calmBudgetUsed = 3, 0.95

// endedShown is how many alerts a list has besides the open ones.
const endedShown = 20

// Alert is one episode. While it is open, EndedAt is 0 and Outcome is "".
type Alert struct {
	ID      string     `json:"id"`
	Level   string     `json:"level"`
	Kind    AlertKind  `json:"kind"`
	BeganAt store.Time `json:"began_at"`
	EndedAt store.Time `json:"ended_at"`
	Outcome Outcome    `json:"outcome,omitempty"`
}

const selectAlerts = `SELECT id, level, kind, began_at, ended_at, outcome FROM level_alerts `

func openAlerts(ctx context.Context, q store.Querier) ([]Alert, error) {
	return store.All[Alert](ctx, q, selectAlerts+`WHERE ended_at = 0 ORDER BY began_at DESC, level, kind`)
}

// latestAlerts lists those of one level, or with "" of all.
func latestAlerts(ctx context.Context, q store.Querier, level string) ([]Alert, error) {
	open, err := openAlerts(ctx, q)
	if err != nil {
		return nil, err
	}
	all := []Alert{}
	for _, a := range open {
		if level == "" || a.Level == level || a.Level == "" {
			all = append(all, a)
		}
	}
	ended, err := store.All[Alert](ctx, q, selectAlerts+`WHERE ended_at > 0 AND $1 IN ('', level) ORDER BY ended_at DESC, level, kind LIMIT $2`, level, endedShown)
	return append(all, ended...), err
}

func (l Level) begins(kind AlertKind) bool {
	if kind == AlertBurning {
		return l.Burning
	}
	return l.State == Spent
}

// ends returns how an open alert ends now, or "". Only measurements show a recovery; silence does not.
func (l Level) ends(kind AlertKind) Outcome {
	recent, all, calm := l.Reading, l.Reading, calmBudgetUsed
	if kind == AlertBurning {
		recent, all, calm = l.Windows[halfHour].Reading, l.Windows[sixHours].Reading, calmBurnRate
	}
	switch {
	case all.Measured == 0:
		return Unmeasured
	case recent.Measured > 0 && !recent.burns(calm) && !l.begins(kind):
		return Recovered
	}
	return ""
}

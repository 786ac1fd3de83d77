package levels

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"peerlens/internal/control/mail"
	"peerlens/internal/core/say"
)

// These put figures into words, for pages and for e-mail alike.

// Percent writes a share as a percentage with up to 4 decimal places, without the sign.
func Percent(share float64) string {
	return strconv.FormatFloat(math.Round(share*million)/1e4, 'f', -1, 64)
}

// Time writes some milliseconds.
func Time(ms float64) string {
	if ms < 10_000 {
		return say.Milliseconds.Full(ms)
	}
	return say.Duration(ms / 1000)
}

// SayTarget writes one of the level's targets.
func (l Level) SayTarget(t Target) string {
	switch l.Kind {
	case Failure:
		return "under " + Percent(*t.Share) + "%"
	case Timed:
		return Percent(*t.Share) + "% within " + Time(float64(*t.LimitMS))
	case Mean:
		return "under " + Time(float64(*t.LimitMS))
	default:
		return Percent(*t.Share) + "%"
	}
}

// SayValue writes a reading's value. A share is rounded towards the bad side, so 100% means that nothing failed.
// It has two decimal places, or as many as the target.
func (l Level) SayValue(r Reading) string {
	if r.Value == nil {
		return say.NotMeasured
	} else if l.Kind == Mean {
		return Time(*r.Value)
	}
	_, decimals, _ := strings.Cut(Percent(*l.Target.Share), ".")
	whole := 100 * int64(math.Pow10(max(2, len(decimals))))
	bad := (r.Bad*whole + r.Measured - 1) / r.Measured
	if l.Kind == Failure {
		return Percent(float64(bad)/float64(whole)) + "%"
	}
	return Percent(float64(whole-bad)/float64(whole)) + "%"
}

// SayBudget writes how much of the budget is left.
func (l Level) SayBudget() string {
	switch {
	case l.Budget == nil:
		return say.NotMeasured
	case l.State == Spent:
		return fmt.Sprintf("None left (%s%% used)", say.Count.Full(math.Floor(100**l.BurnRate+1e-9)))
	case l.Budget.Left < 0.01:
		return "Under 1% left"
	}
	return fmt.Sprintf("%.0f%% left", math.Floor(100*l.Budget.Left+1e-9))
}

// SayBurnRate writes how fast a reading uses the budget.
func SayBurnRate(r Reading) string {
	if r.BurnRate == nil {
		return say.NotMeasured
	}
	return say.Decimal.Full(*r.BurnRate) + "×"
}

// Say gives the cause and its remedy.
func (s Stop) Say() string {
	return map[Stop]string{
		Capped:    "The levels' tenant has reached its monthly cap, so the figures miss what happens now. Give it a plan that allows more events.",
		Suspended: "The levels' tenant is suspended, so the figures miss what happens now. End the suspension.",
	}[s]
}

// Title names the alert's level and its trouble.
func (a Alert) Title() string {
	d, _ := find(a.Level)
	switch a.Kind {
	case AlertBurning:
		return d.Name + " is burning its error budget fast"
	case AlertSpent:
		return d.Name + " has spent its error budget"
	case AlertRefusing:
		return "The service levels' measurements are being refused"
	default:
		return "The service levels cannot be checked"
	}
}

func (l Level) figures() string {
	text := fmt.Sprintf("Target: %s\nError budget: %s", l.SayTarget(l.Target), l.SayBudget())
	for _, w := range []int{month, sixHours, hour, halfHour} {
		r := l.Windows[w]
		if text += fmt.Sprintf("\nLast %s: %s", r.Name(), l.SayValue(r.Reading)); r.Measured > 0 {
			text += fmt.Sprintf(" of %s measured, burn rate %s", say.Count.Full(float64(r.Measured)), SayBurnRate(r.Reading))
		}
	}
	return text
}

// Name follows "Last".
func (w Window) Name() string {
	return map[string]string{"30d": "30 days", "6h": "6 hours", "1h": "hour", "30m": "30 minutes", "5m": "5 minutes"}[w.Window]
}

func (c change) headline() string {
	d, _ := find(c.Level)
	switch {
	case c.Outcome == "":
		return "Alert: " + c.Title()
	case c.Outcome == Unmeasured:
		return "No longer measured: " + d.Name
	case c.Kind == AlertBurning:
		return "Recovered: " + d.Name + " no longer burns its error budget fast"
	case c.Kind == AlertSpent:
		return "Recovered: " + d.Name + " has error budget again"
	case c.Kind == AlertRefusing:
		return "Recovered: The service levels' measurements are taken again"
	}
	return "Recovered: The service levels are checked again"
}

// message tells of all that one check found, new alerts first, since one outage can touch many levels.
func message(changes []change) mail.Message {
	changes = slices.SortedStableFunc(slices.Values(changes), func(a, b change) int { return strings.Compare(string(a.Outcome), string(b.Outcome)) })
	m := mail.Message{Kind: "service_level", Subject: changes[0].headline(), Path: Path}
	if len(changes) > 1 {
		m.Subject += fmt.Sprintf(" (and %d more)", len(changes)-1)
	}
	if id := changes[0].Level; id != "" && !slices.ContainsFunc(changes, func(c change) bool { return c.Level != id }) {
		m.Path += "/" + id
	}
	for _, c := range changes {
		lines := []string{c.headline() + "."}
		if c.Outcome != "" {
			lines = append(lines, "The alert began on "+c.BeganAt.Time().Format("2 Jan 2006, 15:04 MST")+".")
		}
		if c.Outcome == Unmeasured {
			lines = append(lines, "It ends because the measurements have stopped. That is no sign of a recovery.")
		}
		m.Text += strings.TrimSpace(strings.Join(append(lines, c.figures), "\n")) + "\n\n"
	}
	m.Text += "See the figures, or change a target:"
	return m
}

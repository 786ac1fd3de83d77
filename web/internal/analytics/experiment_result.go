package analytics

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"peerlens/internal/core/event"
	"peerlens/internal/core/metric"
	"peerlens/internal/core/say"
	"peerlens/query"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

var verdicts = map[query.Verdict]page.BadgeState{
	query.TooEarly: {Tone: ui.Neutral, Text: "Too early"}, query.Undecided: {Tone: ui.Neutral, Text: "Undecided"},
	query.Better: {Tone: ui.Good, Text: "Better"}, query.Worse: {Tone: ui.Bad, Text: "Worse"},
	query.NoDifference: {Tone: ui.Info, Text: "About the same"}, query.Unsound: {Tone: ui.Warn, Text: "Not judged"},
}

// goalLabel says what a goal measures.
func goalLabel(g query.Goal) string {
	m, step := say.DescribeMetric(g.Metric), stepLabel(g.Step)
	label := m.Label
	switch {
	case g.Metric == "":
		label = "Share of people: " + step
	case g.Metric == "events" && step != "":
		label = "Times for each person: " + step
	case m.Measure == metric.Share || m.Measure == metric.Mean:
	default:
		label += " for each person"
	}
	if step != "" && g.Metric != "" && g.Metric != "events" {
		label += ": " + step
	}
	for _, f := range g.Filters {
		label += ", where " + f.Describe()
	}
	if g.LowerIsBetter != nil {
		label += map[bool]string{true: " (lower is better)", false: " (higher is better)"}[*g.LowerIsBetter]
	}
	return label
}

// shownGoal is the table of one goal, whose first variant is the control.
type shownGoal struct {
	title, role, currency string
	format                say.Format
	variants              []shownVariant
}

type shownVariant struct {
	query.GoalResult
	name   string
	actors int64
	// interval is nil until there is one of the kind that the page shows.
	interval *query.AlwaysValid
}

func (e *experimentReport) variantLabel(v any) string { return say.GroupLabel(e.Variant, v) }

func (e *experimentReport) goals() (all []shownGoal) {
	for i, g := range append([]query.Goal{e.Goal}, e.Guardrails...) {
		m := say.DescribeMetric(g.Metric)
		shown := shownGoal{title: goalLabel(g), role: []string{"The goal", "A guardrail"}[min(i, 1)], format: m.In(e.answer.Meta.Currency)}
		if g.Metric == "" {
			shown.format = say.Rate
		} else if m.Unit == metric.Number || m.Unit == metric.Decimal {
			shown.format = say.Precise
		} else if m.Unit == metric.Amount {
			// A person's share of revenue can be a fraction of a cent.
			shown.currency = e.answer.Meta.Currency
			digits, _ := event.MinorDigits(shown.currency)
			shown.format = say.Format{Full: func(minor float64) string {
				return strings.TrimSpace(say.Precise.Full(minor*math.Pow10(-digits)) + " " + shown.currency)
			}}
		}
		for _, v := range e.answer.Variants {
			row := shownVariant{GoalResult: append([]query.GoalResult{v.GoalResult}, v.Guardrails...)[i], name: e.variantLabel(v.Variant), actors: v.Actors}
			if d := row.Difference; !e.fixed {
				row.interval = row.AlwaysValid
			} else if row.PValue != nil {
				row.interval = &query.AlwaysValid{Value: d.Value, Low: *d.Low, High: *d.High, PValue: *row.PValue}
			}
			shown.variants = append(shown.variants, row)
		}
		all = append(all, shown)
	}
	return all
}

// place returns where a difference lies across a drawing of the goal's intervals, whose middle is none.
func (g shownGoal) place(difference float64) string {
	reach := 0.0
	for _, v := range g.variants {
		if v.interval != nil {
			reach = max(reach, -v.interval.Low, v.interval.High)
		}
	}
	return fmt.Sprintf("%.1f%%", 50+46*difference/reach)
}

// relative returns a difference as a share of the control's value, or "" if that is nothing.
func (g shownGoal) relative(difference float64) string {
	if control := *cmp.Or(g.variants[0].Value, new(float64)); control != 0 {
		return strings.Replace(fmt.Sprintf("%+.1f%%", 100*difference/math.Abs(control)), "-", "−", 1)
	}
	return ""
}

func (e *experimentReport) people() (n int64) {
	for _, v := range e.answer.Variants {
		n += v.Actors
	}
	return n
}

// whyEmpty names all that an exposure must be.
func (e *experimentReport) whyEmpty(r *page.Request) string {
	if e.answer.Mixed > 0 {
		return "Everyone who was exposed saw two variants, and is left out."
	}
	needs := []string{fmt.Sprintf("the event “%s”", stepLabel(e.Exposure))}
	for _, f := range e.Exposure.Filters {
		needs = append(needs, "where "+f.Describe())
	}
	if needs = append(needs, "with a value of "+e.Variant); e.Split != nil {
		needs[len(needs)-1] += " that the split names"
	}
	return fmt.Sprintf("%s, no visitor has had %s.", running(r, e.Range), strings.Join(needs, ", "))
}

// conclusion says in a sentence or two where the experiment stands.
func (e *experimentReport) conclusion(r *page.Request) (ui.Tone, string) {
	a, tried := e.answer, e.answer.Variants[1:]
	all := func(holds func(query.VariantResult) bool) bool {
		return !slices.ContainsFunc(tried, func(v query.VariantResult) bool { return !holds(v) })
	}
	effect := typedNumber(100*cmp.Or(e.MinEffect, query.DefaultMinEffect)) + "%"
	switch {
	case a.Variants[0].Actors == 0:
		return ui.Warn, fmt.Sprintf("Nobody has seen the control, “%s”. Check its spelling against the variants below.", e.variantLabel(e.Control))
	case len(tried) == 0:
		return ui.Info, "So far, people have seen only the control."
	case a.Mismatch:
		return ui.Warn, "Sample-ratio mismatch: the variants' sizes are too far from the split to be chance, so none is judged. " +
			"The split in the settings may not be the one that you use, or one variant may lose exposures, or lose more people for seeing two variants."
	case a.Winner != nil:
		return ui.Good, e.victory()
	case all(func(v query.VariantResult) bool { return v.Verdict == query.Worse }):
		return ui.Bad, "The control does better than every other variant."
	case all(func(v query.VariantResult) bool { return v.Verdict == query.Worse || v.Verdict == query.NoDifference }):
		return ui.Info, fmt.Sprintf("No variant is better than the control by %s or more. You can stop.", effect)
	case all(func(v query.VariantResult) bool {
		return v.Harms() || v.Verdict == query.Worse || v.Verdict == query.NoDifference
	}):
		return ui.Bad, "There is no winner: whatever could beat the control harms a guardrail."
	case hasEnded(r, e.Range):
		return ui.Info, "The experiment ended without a winner."
	}
	return ui.Info, e.outlook(r, effect)
}

// victory names the winner, and says what is known of its guardrails.
func (e *experimentReport) victory() string {
	name := e.variantLabel(e.answer.Winner)
	winner := e.answer.Variants[slices.IndexFunc(e.answer.Variants, func(v query.VariantResult) bool { return e.variantLabel(v.Variant) == name })]
	if i := slices.IndexFunc(winner.Guardrails, func(g query.GoalResult) bool { return g.Verdict == query.TooEarly }); i >= 0 {
		return fmt.Sprintf("“%s” is better than the control, but the guardrail “%s” has too little to go by. Look at it before you act.", name, goalLabel(e.Guardrails[i]))
	}
	return fmt.Sprintf("“%s” is better than the control%s. You can act on this now.", name, []string{"", ", and no guardrail shows harm"}[min(len(e.Guardrails), 1)])
}

// outlook says how much longer an open experiment needs.
func (e *experimentReport) outlook(r *page.Request, effect string) string {
	a := e.answer
	if a.ActorsNeeded == nil {
		return "There is no winner yet, and too little to say how long it will take. That needs 30 people in each variant, 10 who have reached the goal, and a control whose value is not 0."
	}
	needs := fmt.Sprintf("There is no winner yet. Finding a change of %s takes about %s people", effect, page.FormatCount(*a.ActorsNeeded))
	switch _, end := endsOf(r, e.Range); {
	case a.DaysLeft == nil:
		return needs + ", and no new ones came in the last week."
	case *a.DaysLeft == 0:
		return fmt.Sprintf("There is no winner, though there have been enough people to find a change of %s four times in five.", effect)
	case !end.IsZero() && end.Sub(r.Now).Hours() < 24*float64(*a.DaysLeft):
		return needs + ", or " + page.Plural(*a.DaysLeft, "more day", "more days") + " at the present pace. The experiment is set to end before then."
	}
	return needs + ", or " + page.Plural(*a.DaysLeft, "more day", "more days") + " at the present pace. A larger one shows sooner."
}

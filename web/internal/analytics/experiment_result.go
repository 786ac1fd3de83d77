package analytics

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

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
	title, role string
	format      say.Format
	variants    []shownVariant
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

// conclusion says in a sentence or two where the experiment stands.
func (e *experimentReport) conclusion(ended bool) (ui.Tone, string) {
	a, tried := e.answer, e.answer.Variants[1:]
	all := func(verdicts ...query.Verdict) bool {
		return !slices.ContainsFunc(tried, func(v query.VariantResult) bool { return !slices.Contains(verdicts, v.Verdict) })
	}
	effect := typedNumber(100*cmp.Or(e.MinEffect, query.DefaultMinEffect)) + "%"
	harmful := slices.IndexFunc(tried, query.VariantResult.Harms)
	switch {
	case a.Variants[0].Actors == 0:
		return ui.Warn, fmt.Sprintf("Nobody has seen the control, “%s”. Check its spelling against the variants below.", e.variantLabel(e.Control))
	case len(tried) == 0:
		return ui.Info, "So far, people have seen only the control."
	case a.Mismatch:
		return ui.Warn, "Sample-ratio mismatch: the variants' sizes are too far from the split to be chance, so none is judged. " +
			"Either the split in the settings is not the one that you use, or one variant loses exposures."
	case a.Winner != nil:
		return ui.Good, fmt.Sprintf("“%s” is better than the control%s. You can act on this now.",
			e.variantLabel(a.Winner), []string{"", ", and no guardrail shows harm"}[min(len(e.Guardrails), 1)])
	case harmful >= 0:
		return ui.Bad, fmt.Sprintf("“%s” harms a guardrail. There is no winner.", e.variantLabel(tried[harmful].Variant))
	case all(query.Worse):
		return ui.Bad, "The control does better than every other variant."
	case all(query.Worse, query.NoDifference):
		return ui.Info, fmt.Sprintf("No variant is better than the control by %s or more. You can stop.", effect)
	case ended:
		return ui.Info, "The experiment ended without a winner."
	case a.ActorsNeeded == nil:
		return ui.Info, "There is no winner yet, and too few people have reached the goal to say how long it will take."
	case a.DaysLeft == nil:
		return ui.Info, fmt.Sprintf("There is no winner yet. Finding a change of %s takes about %s people, and no new ones came in the last week.", effect, page.FormatCount(*a.ActorsNeeded))
	case *a.DaysLeft == 0:
		return ui.Info, fmt.Sprintf("There is no winner, though there have been enough people to find a change of %s four times in five.", effect)
	}
	return ui.Info, fmt.Sprintf("There is no winner yet. Finding a change of %s takes about %s people, or %s at the present pace. A larger one shows sooner.",
		effect, page.FormatCount(*a.ActorsNeeded), page.Plural(*a.DaysLeft, "more day", "more days"))
}

package analytics

import (
	"fmt"
	"slices"
	"strings"

	"peerlens/internal/core/say"
	"peerlens/query"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

const breakdownRows = 8

// breakdown is a card that ranks a field's values by its first metric. A click on a value filters by it.
type breakdown struct {
	title, field string
	// then, if set, is a second field, whose value follows the first one's.
	then    string
	metrics []string
	// only narrows the events further than the view does.
	only []query.Filter
	// having keeps only some of the values.
	having []query.Having
	tone   ui.Tone
	// hint says what to do about the rows.
	hint string
	// chart is the metric to chart after a click, for a field that searches lack.
	chart string
	// either ranks by the second metric where no value has the first.
	either bool
	// empty is shown in place of the rows.
	empty string
}

// ranking is what a breakdown's card shows.
type ranking struct {
	bars ui.Bars
	hint string
	// asked is the question behind the bars.
	asked reading
}

// rank makes the card. When the project's schemas forbid its field, it says so and the rest of the page stands.
func (b breakdown) rank(v page.View, asked reading) ranking {
	if reason := asked.Withheld[b.metrics[0]]; reason != "" {
		return ranking{bars: ui.Bars{Empty: reason}}
	}
	result := ranking{bars: b.bars(v, asked.Answer), hint: b.hint, asked: asked}
	if least := asked.Meta.MinGroupActors; least > 0 {
		result.hint = fmt.Sprintf("Groups of fewer than %d visitors are hidden.", least)
	}
	return result
}

// reranked returns the list with its second metric first, and whether its answer shows that it is to be asked that way.
func (b breakdown) reranked(asked reading) (breakdown, bool) {
	has := func(metric string) bool {
		return slices.ContainsFunc(asked.Rows, func(row query.Row) bool { return say.Spell(row[b.field]) != "" && amount(row, metric) > 0 })
	}
	if !b.either || len(asked.Withheld) > 0 || has(b.metrics[0]) || !has(b.metrics[1]) {
		return b, false
	}
	b.metrics = []string{b.metrics[1], b.metrics[0]}
	return b, true
}

// file names the list's download.
func (b breakdown) file() string { return strings.ToLower(strings.ReplaceAll(b.title, " ", "-")) }

func (b breakdown) question(v page.View) query.Question {
	q := v.Question(b.metrics...)
	q.Filters = append(q.Filters, b.only...)
	// One row may be the events that lack the field, which is not shown.
	q.Dimensions, q.Having, q.Limit = []string{b.field}, b.having, breakdownRows+1
	if b.then != "" {
		q.Dimensions = append(q.Dimensions, b.then)
	}
	return q
}

func (b breakdown) bars(v page.View, answer *query.Answer) ui.Bars {
	bars := ui.Bars{Heads: []string{say.FieldLabel(b.field)}, Tone: b.tone, Empty: b.empty}
	for _, name := range b.metrics {
		bars.Heads = append(bars.Heads, say.Metrics[name].Short)
	}
	if b.chart != "" && !v.Params.Has("metric") {
		v = v.With("metric", b.chart)
	}
	for _, row := range answer.Rows {
		value, size := say.Spell(row[b.field]), amount(row, b.metrics[0])
		if value == "" || size == 0 || len(bars.Rows) == breakdownRows {
			continue
		}
		bar := ui.Bar{Label: say.ValueLabel(b.field, value), Href: v.WithFilter(b.field, value).Href(), Size: size}
		if b.then != "" {
			bar.Label += " → " + say.GroupLabel(b.then, row[b.then])
		}
		for _, name := range b.metrics {
			bar.Values = append(bar.Values, say.Metrics[name].Format.Or(row.Number(name), "–"))
		}
		bars.Rows = append(bars.Rows, bar)
	}
	return bars
}

package web

import (
	"context"
	"fmt"
	"net/http"

	"peerlens/internal/problem"
	"peerlens/query"
	"peerlens/web/ui"
)

const breakdownRows = 8

// breakdown is a card that ranks a field's values by its first metric. A click on a value filters by it.
type breakdown struct {
	title, field string
	metrics      []string
	// only narrows the events further than the view does.
	only []query.Filter
	tone ui.Tone
	// chart is the metric to chart after a click, for a field that searches lack.
	chart string
	// empty is shown in place of the rows.
	empty string
}

var overviewBreakdowns = []breakdown{
	{title: "Top searches", field: "query", metrics: []string{"searches", "ctr"}, empty: "No searches with context.query."},
	{
		title: "Searches with no results", field: "query", metrics: []string{"searches"}, tone: ui.Warn,
		only: []query.Filter{{Field: "found", Op: "eq", Value: 0}}, empty: "No search reported that it found nothing.",
	},
	{title: "Countries", field: "client_geo_class", metrics: []string{"actors"}, empty: "No visitors with client_geo_class."},
	{title: "Referrers", field: "referrer", metrics: []string{"actors"}, empty: "No visitors with context.referrer."},
	{
		title: "Products", field: "product_id", metrics: []string{"clicks", "conversions"}, chart: "conversions",
		empty: "No clicks with context.product_id.",
	},
	{title: "Indices", field: "index_slug", metrics: []string{"searches", "ctr"}, empty: "No searches with context.index_slug."},
	{title: "Devices", field: "client_device_class", metrics: []string{"searches", "ctr"}, empty: "No searches with client_device_class."},
}

// ranking is what a breakdown's card shows.
type ranking struct {
	bars ui.Bars
	hint string
}

// rank asks a breakdown's question. When the project's schemas forbid its field, the card says so
// and the rest of the page stands.
func (c *Console) rank(ctx context.Context, r *request, v view, b breakdown) (ranking, error) {
	answer, err := c.Query.Ask(ctx, r.principal, r.project.ID, b.question(v))
	if err != nil {
		if p := problem.From(err); p.Status == http.StatusForbidden {
			return ranking{bars: ui.Bars{Empty: p.Detail}}, nil
		}
		return ranking{}, err
	}
	result := ranking{bars: b.bars(v, answer)}
	if least := answer.Meta.MinGroupActors; least > 0 {
		result.hint = fmt.Sprintf("Groups of fewer than %d visitors are hidden.", least)
	}
	return result, nil
}

func (b breakdown) question(v view) query.Question {
	q := v.question(b.metrics...)
	q.Filters = append(q.Filters, b.only...)
	// One row may be the events that lack the field, which is not shown.
	q.Dimensions, q.Limit = []string{b.field}, breakdownRows+1
	return q
}

func (b breakdown) bars(v view, answer *query.Answer) ui.Bars {
	bars := ui.Bars{Heads: []string{fieldLabel(b.field)}, Tone: b.tone, Empty: b.empty}
	for _, name := range b.metrics {
		bars.Heads = append(bars.Heads, metrics[name].short)
	}
	if b.chart != "" && !v.params.Has("metric") {
		v = v.with("metric", b.chart)
	}
	for _, row := range answer.Rows {
		value, size := text(row, b.field), amount(row, b.metrics[0])
		if value == "" || size == 0 || len(bars.Rows) == breakdownRows {
			continue
		}
		bar := ui.Bar{Label: valueLabel(b.field, value), Href: v.withFilter(b.field, value).href(), Size: size}
		for _, name := range b.metrics {
			bar.Values = append(bar.Values, metrics[name].format.Or(number(row, name), "–"))
		}
		bars.Rows = append(bars.Rows, bar)
	}
	return bars
}

package analytics

import (
	"fmt"
	"net/http"

	"peerlens/internal/control/store"
	"peerlens/internal/core/say"
	"peerlens/query"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

const (
	tourCreated, tourViolation   = "tour.composition.created", "tour.composition.rule_violation_detected"
	tourStarted, tourCompensated = "tour.booking_transaction.started", "tour.booking_transaction.compensation_triggered"
	tourDrifted, tourMended      = "tour.drift.detected", "tour.drift.resolved"

	proposalID, driftID = "attributes.proposal_id", "attributes.drift_id"
	tourRowsShown       = 20
)

// proposalStages are in the order of the funnel.
var proposalStages = []struct{ event, metric, label string }{
	{"tour.proposal.published", "published", "Published"}, {"tour.proposal.shared", "shared", "Shared"},
	{"tour.proposal.viewed", "viewed", "Viewed"}, {"tour.proposal.accepted_for_conversion", "accepted", "Accepted"},
}

// toursReport is the page of the tour builder.
type toursReport struct {
	page.View
	totals, proposals, drift, rules, failures reading
}

// ShowTours is that page.
var ShowTours = viewing("Tour builder", func(r *page.Request, v page.View) error {
	t, limit := &toursReport{View: v}, r.Rows(tourRowsShown, query.MaxRows)
	err := askAll(r,
		asked{&t.totals, tourTotals(v)}, asked{&t.proposals, proposalFunnel(v)}, asked{&t.drift, driftBySupplier(v, limit)},
		asked{&t.rules, tourCounts(v, tourViolation, "attributes.rule", limit)}, asked{&t.failures, tourCounts(v, tourCompensated, "supplier_id", limit)},
	)
	if err != nil {
		return err
	}
	name := r.WantsCSV()
	if a, ok := map[string]reading{"drift-by-supplier": t.drift, "rule-violations": t.rules, "compensations": t.failures}[name]; ok && a.refusal() == "" {
		return r.SendAnswer(name, a.Question, a.Answer)
	} else if name == "proposal-funnel" && t.proposals.refusal() == "" {
		table := [][]any{{"stage", "proposals"}}
		for i, count := range t.stages() {
			table = append(table, []any{proposalStages[i].metric, cellOf(count)})
		}
		return r.SendTable(name, table)
	}
	return r.Page(http.StatusOK, "Tour builder", toursPage(r, t))
})

func named(events ...string) query.Filter {
	return query.Filter{Field: "event_name", Op: "in", Value: events}
}

func ofEvents(metric string, events ...string) query.FilteredMetric {
	return query.FilteredMetric{Metric: metric, Filters: []query.Filter{named(events...)}}
}

func tourTotals(v page.View) query.Question {
	q := v.Question()
	q.FilteredMetrics = map[string]query.FilteredMetric{
		"compositions": ofEvents("events", tourCreated), "violations": ofEvents("events", tourViolation),
		"transactions": ofEvents("events", tourStarted), "compensations": ofEvents("events", tourCompensated),
	}
	var stages []string
	for _, stage := range proposalStages {
		stages = append(stages, stage.event)
	}
	q.FilteredMetrics["proposal_events"] = ofEvents("events", stages...)
	return q
}

// proposalFunnel follows proposals and not people, since an agent publishes one and a customer views it. Those that were
// published and got at least as far as a stage are the published ones, plus those that got that far, less those with either.
func proposalFunnel(v page.View) query.Question {
	const count = "distinct(" + proposalID + ")"
	q, first := v.Question(), proposalStages[0]
	q.FilteredMetrics, q.Formulas = map[string]query.FilteredMetric{first.metric: ofEvents(count, first.event)}, map[string]string{}
	var onward []string
	for i := len(proposalStages) - 1; i > 0; i-- {
		name := proposalStages[i].metric
		onward = append([]string{proposalStages[i].event}, onward...)
		q.FilteredMetrics[name+"_or_later"] = ofEvents(count, onward...)
		q.FilteredMetrics[name+"_or_later_or_published"] = ofEvents(count, append([]string{first.event}, onward...)...)
		q.Formulas[name] = fmt.Sprintf("%s + %s_or_later - %[2]s_or_later_or_published", first.metric, name)
	}
	return q
}

// stages returns how many proposals reached each. A count is nil if a part of it may be hidden.
func (t *toursReport) stages() []*int64 {
	counts, row := make([]*int64, len(proposalStages)), firstRow(t.proposals)
	for i, stage := range proposalStages {
		if n := row.Number(stage.metric); n != nil && !hides(t.proposals, row, "published", stage.metric+"_or_later") {
			counts[i] = new(int64(*n))
		}
	}
	return counts
}

// hides reports whether one of a row's counts may be 0 only because it comes from too few people.
func hides(a reading, row query.Row, counts ...string) bool {
	for _, name := range counts {
		if n := row.Number(name); a.Meta.MinGroupActors > 0 && n != nil && *n == 0 {
			return true
		}
	}
	return false
}

func driftBySupplier(v page.View, limit int) query.Question {
	const count, duration = "distinct(" + driftID + ")", "attributes.duration_seconds"
	q := v.Question("detected", "resolved", "unresolved", "median_seconds")
	q.Filters, q.Dimensions, q.Limit = append(q.Filters, named(tourDrifted, tourMended)), []string{"supplier_id"}, limit
	q.FilteredMetrics = map[string]query.FilteredMetric{
		"detected": ofEvents("events", tourDrifted), "resolved": ofEvents("events", tourMended),
		"median_seconds": {Metric: "p50(" + duration + ")", Filters: []query.Filter{named(tourMended), {Field: duration, Op: "gte", Value: 0}}},
		"drift_ids":      ofEvents(count, tourDrifted, tourMended), "resolved_ids": ofEvents(count, tourMended),
	}
	// The division leaves it unmeasured for a supplier whose drifts have no ids.
	q.Formulas = map[string]string{"unresolved": "(drift_ids - resolved_ids) * drift_ids / drift_ids"}
	return q
}

func (t *toursReport) unresolved(row query.Row) string {
	if hides(t.drift, row, "drift_ids", "resolved_ids") {
		return say.Hidden
	}
	return say.Count.Or(row.Number("unresolved"), say.NotMeasured)
}

func tourCounts(v page.View, event, by string, limit int) query.Question {
	q := v.Question("events")
	q.Filters, q.Dimensions, q.Limit = append(q.Filters, named(event)), []string{by}, limit
	return q
}

func firstRow(a reading) query.Row {
	if len(a.Rows) == 0 {
		return nil
	}
	return a.Rows[0]
}

func (t *toursReport) total(name string) float64 {
	if n := firstRow(t.totals).Number(name); n != nil {
		return *n
	}
	return 0
}

func (t *toursReport) empty() bool {
	for name := range t.totals.Question.FilteredMetrics {
		if t.total(name) > 0 {
			return false
		}
	}
	return len(t.drift.Rows) == 0
}

func (t *toursReport) stats() []ui.Stat {
	stat := func(label, name string) ui.Stat {
		s := ui.Stat{Label: label, Value: say.Count.Or(firstRow(t.totals).Number(name), "")}
		t.totals.explain(&s, name)
		return s
	}
	undone := stat("Compensations", "compensations")
	if started := t.total("transactions"); started > 0 {
		undone.Note = say.Decimal.Full(100*t.total("compensations")/started) + " for every 100 transactions"
	}
	return []ui.Stat{stat("Tours composed", "compositions"), stat("Rule violations", "violations"), stat("Booking transactions", "transactions"), undone}
}

func tourBars(a reading, heads ...string) ui.Bars {
	bars := ui.Bars{Heads: heads, Empty: "None in this range."}
	if a.refusal() != "" {
		bars.Empty = a.refusal()
	}
	for _, row := range a.Rows {
		by, n := a.Question.Dimensions[0], *row.Number("events")
		bars.Rows = append(bars.Rows, ui.Bar{Label: say.GroupLabel(by, row[by]), Size: n, Values: []string{say.Count.Full(n)}})
	}
	return bars
}

func tourSnippet(r *page.Request) string {
	return fmt.Sprintf(`curl '%s/v1/events' \
  -H "Authorization: Bearer $WRITE_KEY" \
  -H 'Content-Type: application/json' \
  -d '{"events": [{
    "event_id": %q,
    "event_name": "tour.proposal.published",
    "attributes": {"proposal_id": "p-1"}
  }]}'`, r.Origin(), store.NewID("test"))
}

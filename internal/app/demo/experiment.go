package demo

import (
	"context"
	"hash/crc32"
	"time"

	"peerlens/auth"
	"peerlens/exports/reports"
	"peerlens/internal/core/event"
	"peerlens/query"
)

// For the last three weeks, half of the visitors have seen the whole price on an offer, and start a checkout more often.
const (
	experimentAge  = 21 * 24 * time.Hour
	experimentName = "offer-price"
	experimentLift = 1.25
)

// expose shows the visitor a variant if the experiment has begun, and returns what that does to the chance of a checkout.
func (s *session) expose() float64 {
	if s.end.Sub(s.clock) > experimentAge {
		return 1
	}
	variant, lift := "nightly", 1.0
	if crc32.ChecksumIEEE([]byte(s.browser))%2 == 1 {
		variant, lift = "total", experimentLift
	}
	s.emit("experiment.exposed", nil, fields{"experiment": experimentName, "variant": variant})
	return lift
}

func (d *Demo) saveExperiment(ctx context.Context, p auth.Principal, projectID string) error {
	_, err := d.Reports.CreateExperiment(ctx, p, projectID, reports.ExperimentSettings{Name: "The total price on offers", Experiment: query.Experiment{
		Range:    query.Range{From: time.Now().Add(-experimentAge).Format(time.DateOnly)},
		Exposure: query.Step{EventName: "experiment.exposed", Filters: []query.Filter{{Field: "attributes.experiment", Op: "eq", Value: experimentName}}},
		Variant:  "attributes.variant", Control: "nightly", Goal: query.Goal{Step: query.Step{EventName: "booking_funnel.checkout.started"}},
		Guardrails: []query.Goal{{Step: query.Step{EventName: event.NamePurchase}}, {Metric: "ctr"}},
	}})
	return err
}

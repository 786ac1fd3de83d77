package levels

import (
	"slices"
	"time"

	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

// Kind says how a level is judged.
type Kind string

// The kinds.
const (
	// Success needs at least a share of the measurements to be good.
	Success Kind = "success"
	// Failure needs the share of bad ones to stay under its target.
	Failure Kind = "failure"
	// Timed is Success, where a measurement is good if it is within a limit.
	Timed Kind = "timed"
	// Mean needs the mean time to stay under a limit.
	Mean Kind = "mean"
)

// The events that report measurements.
const (
	EventAPI          = "system_health.api.responded"
	EventWebhook      = "system_health.webhook.finished"
	EventFreshness    = "system_health.search.freshness_measured"
	EventConfirmation = "system_health.booking.confirmation_measured"
	EventBookingState = "system_health.booking.state_checked"
	EventPayment      = "system_health.payment.finished"
	EventRestore      = "system_health.restore.finished"
	EventIncident     = "system_health.incident.resolved"
	EventSupport      = "system_health.support.responded"
)

// NoSurface is the availability of the calls that name no surface.
const NoSurface = "availability.no_surface"

const (
	success, status, unknown = "attributes.success", "attributes.status", "attributes.unknown"
	latency, lag, duration   = "latency_ms", "attributes.lag_seconds", "attributes.duration_seconds"

	// longest is the most that a time can be. A larger one is a sender's mistake, such as a date in place of a duration.
	longest = 366 * 24 * time.Hour
)

// Definition says what a level measures.
type Definition struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Kind      Kind   `json:"kind"`
	EventName string `json:"event_name"`
	// Field holds the measurement, and By is the field that its breakdown groups by.
	Field string `json:"field"`
	By    string `json:"breakdown_field"`
	// Surface is set for the availability of one.
	Surface string `json:"surface_id,omitempty"`

	usual objective
}

var surfaceNames = map[string]string{
	"partner_api": "Partner API", "b2c_storefront": "Storefront", "agency_working": "Agency workspace",
	"tour_builder_closed": "Tour builder", "internal_admin": "Internal admin",
}

var catalogue = slices.Concat(availabilities(), []Definition{
	{ID: "latency", Name: "Latency", Kind: Timed, EventName: EventAPI, Field: latency, By: "surface_id", usual: within(5, 800*time.Millisecond)},
	{ID: "webhook_delivery", Name: "Webhook delivery", Kind: Success, EventName: EventWebhook, Field: success, By: "attributes.topic", usual: within(1, 0)},
	{ID: "search_freshness", Name: "Search freshness", Kind: Timed, EventName: EventFreshness, Field: lag, By: "index_slug", usual: within(5, 5*time.Minute)},
	{ID: "booking_confirmation", Name: "Booking confirmation time", Kind: Timed, EventName: EventConfirmation, Field: duration, By: "supplier_id", usual: within(5, time.Minute)},
	{ID: "booking_unknown_state", Name: "Share of bookings in an unknown external state", Kind: Failure, EventName: EventBookingState, Field: unknown, By: "supplier_id", usual: within(1, 0)},
	{ID: "payment_success", Name: "Payment success", Kind: Success, EventName: EventPayment, Field: success, By: "attributes.provider", usual: within(5, 0)},
	{ID: "restore_success", Name: "Restore success", Kind: Success, EventName: EventRestore, Field: success, By: "attributes.service", usual: within(1, 0)},
	{ID: "incident_resolution", Name: "Mean time to resolve an incident", Kind: Mean, EventName: EventIncident, Field: duration, By: "attributes.severity", usual: within(0, 4*time.Hour)},
	{ID: "support_response", Name: "Support response time", Kind: Timed, EventName: EventSupport, Field: duration, By: "attributes.priority", usual: within(5, 4*time.Hour)},
})

func availabilities() (all []Definition) {
	d := Definition{Kind: Success, EventName: EventAPI, Field: status, By: "attributes.endpoint"}
	for _, d.Surface = range event.Surfaces {
		d.ID, d.Name, d.usual = "availability."+d.Surface, "Availability: "+surfaceNames[d.Surface], within(0.1, 0)
		if d.Surface == "tour_builder_closed" || d.Surface == "internal_admin" {
			d.usual = within(0.5, 0)
		}
		all = append(all, d)
	}
	d.ID, d.Name, d.Surface, d.usual = NoSurface, "Availability: no surface named", "", within(0.1, 0)
	return append(all, d)
}

func find(id string) (Definition, error) {
	if i := slices.IndexFunc(catalogue, func(d Definition) bool { return d.ID == id }); i >= 0 {
		return catalogue[i], nil
	}
	return Definition{}, problem.NotFound("service level")
}

// HasLimit reports whether the level's measurements are times.
func (d Definition) HasLimit() bool { return d.Kind == Timed || d.Kind == Mean }

// unitMS is how many milliseconds one unit of Field is.
func (d Definition) unitMS() float64 {
	if d.Field == latency {
		return 1
	}
	return 1000
}

func is(field, op string, value any) query.Filter {
	return query.Filter{Field: field, Op: op, Value: value}
}

// judge returns the filters that a usable measurement passes, and the further one that a bad one does.
func (d Definition) judge(o objective) (usable []query.Filter, bad query.Filter) {
	either := []bool{true, false}
	switch {
	case d.HasLimit():
		usable = []query.Filter{is(d.Field, "gte", 0), is(d.Field, "lte", float64(longest.Milliseconds())/d.unitMS())}
		return usable, is(d.Field, "gt", float64(o.LimitMS)/d.unitMS())
	case d.Field == status:
		usable = []query.Filter{{Any: []query.Filter{is(status, "gte", 0), is(success, "in", either)}}}
		// Clients report a call that had no answer with the status 0.
		return usable, query.Filter{Any: []query.Filter{is(status, "gte", 500), is(status, "eq", 0), is(success, "eq", false)}}
	}
	return []query.Filter{is(d.Field, "in", either)}, is(d.Field, "eq", d.Kind == Failure)
}

// The metrics of a level's questions.
const sentMetric, measuredMetric, badMetric, sumMetric, p95Metric = "events", "measured", "bad", "total", "slowest"

// question asks for what a Reading is made of, with the groups that have the most bad measurements first.
func (d Definition) question(o objective) query.Question {
	usable, bad := d.judge(o)
	q := query.Question{
		Metrics: []string{badMetric, sentMetric}, Filters: []query.Filter{is("event_name", "eq", d.EventName)},
		FilteredMetrics: map[string]query.FilteredMetric{
			measuredMetric: {Metric: "events", Filters: usable}, badMetric: {Metric: "events", Filters: append(slices.Clone(usable), bad)},
		},
	}
	switch {
	case d.Surface != "":
		q.Filters = append(q.Filters, is("surface_id", "eq", d.Surface))
	case d.ID == NoSurface:
		q.Filters = append(q.Filters, is("surface_id", "is_not_set", nil))
	case d.Kind == Mean:
		q.FilteredMetrics[sumMetric] = query.FilteredMetric{Metric: "sum(" + d.Field + ")", Filters: usable}
	}
	return q
}

// percentile asks for the p95 of a level that HasLimit.
func (d Definition) percentile() query.Question {
	usable, _ := d.judge(d.usual)
	return query.Question{
		Filters:         []query.Filter{is("event_name", "eq", d.EventName)},
		FilteredMetrics: map[string]query.FilteredMetric{p95Metric: {Metric: "p95(" + d.Field + ")", Filters: usable}},
	}
}

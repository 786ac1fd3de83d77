package demo

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"peerlens/auth"
	"peerlens/internal/core/event"
	"peerlens/internal/ops/levels"
)

// platformDays is how far back the platform's measurements go.
const platformDays = 31

var (
	endpoints  = []string{"/search", "/offers/{id}", "/quotes", "/bookings"}
	providers  = []string{"cardway", "paybridge", "banklink"}
	priorities = []string{"normal", "low", "high"}
	services   = []string{"bookings", "catalogue", "payments"}
)

// seedPlatform sets up the platform's service levels, and sends their history.
func (d *Demo) seedPlatform(ctx context.Context, now time.Time) error {
	source, err := d.Levels.CreateSource(ctx, auth.Command(), levels.NewSource{})
	if err != nil {
		return err
	}
	project, err := d.Auth.AllowProject(ctx, auth.OnBehalfOf(source.TenantID, "demo"), auth.Configure, "project.read", source.ProjectID)
	if err != nil {
		return err
	}
	d.platform = feed{&traffic{end: now, random: rand.New(rand.NewPCG(2, 0))}, project}
	var events []draft
	for at := now.Add(-platformDays * 24 * time.Hour); at.Before(now); at = at.Add(time.Minute) {
		events = append(events, d.platform.measurements(at, time.Minute)...)
	}
	return d.send(ctx, project, events)
}

// measurements returns what the platform's services report in a short time. Most of them meet their targets. One supplier left
// many bookings in an unknown state 9 days before the end, and webhooks fail from 50 minutes before it to 10 minutes after.
func (t *traffic) measurements(from time.Time, length time.Duration) (events []draft) {
	report := func(perHour float64, name, surface string, measure func() (context, attributes fields)) {
		for range int(perHour*length.Hours() + t.random.Float64()) {
			e := draft{ID: t.newID("e-"), Name: name, Surface: surface, OccurredAt: from.UnixMilli() + t.random.Int64N(length.Milliseconds())}
			e.Context, e.Attributes = measure()
			events = append(events, e)
		}
	}
	during := func(began, lasted time.Duration, then, otherwise float64) float64 {
		if since := from.Sub(t.end.Add(-began)); since >= 0 && since < lasted {
			return then
		}
		return otherwise
	}
	seconds := func(median time.Duration, spread float64) float64 {
		return math.Ceil(t.around(median.Seconds(), spread))
	}
	for i, surface := range event.Surfaces {
		report([]float64{14, 14, 8, 4, 2}[i], levels.EventAPI, surface, func() (fields, fields) {
			status := 200
			if t.chance([]float64{0.0003, 0.0004, 0.0002, 0.002, 0.001}[i]) {
				status = 503
			}
			return fields{"latency_ms": math.Ceil(t.around(170+40*float64(i), 0.65))}, fields{"status": status, "endpoint": popular(t.random, endpoints)}
		})
	}
	report(during(50*time.Minute, time.Hour, 90, 12), levels.EventWebhook, "", func() (fields, fields) {
		return nil, fields{"success": !t.chance(during(50*time.Minute, time.Hour, 0.45, 0.002)), "topic": popular(t.random, []string{"booking", "payment", "offer"})}
	})
	report(3, levels.EventFreshness, "", func() (fields, fields) {
		return fields{"index_slug": popular(t.random, topics).index}, fields{"lag_seconds": seconds(80*time.Second, 0.7)}
	})
	report(3, levels.EventConfirmation, "", func() (fields, fields) {
		return fields{"supplier_id": popular(t.random, suppliers)}, fields{"duration_seconds": seconds(12*time.Second, 0.8)}
	})
	report(3, levels.EventBookingState, "", func() (fields, fields) {
		if t.chance(during(9*24*time.Hour, 20*time.Hour, 0.5, 0)) {
			return fields{"supplier_id": "tourloom"}, fields{"unknown": true}
		}
		return fields{"supplier_id": popular(t.random, suppliers)}, fields{"unknown": t.chance(0.003)}
	})
	report(3.5, levels.EventPayment, "", func() (fields, fields) {
		return nil, fields{"success": !t.chance(0.028), "provider": popular(t.random, providers)}
	})
	report(0.03, levels.EventRestore, "", func() (fields, fields) {
		return nil, fields{"success": true, "drill": true, "service": popular(t.random, services), "duration_seconds": seconds(25*time.Minute, 0.3)}
	})
	report(0.015, levels.EventIncident, "", func() (fields, fields) {
		return nil, fields{"duration_seconds": seconds(100*time.Minute, 0.6), "severity": popular(t.random, []string{"sev3", "sev2", "sev1"}), "service": popular(t.random, services)}
	})
	report(0.8, levels.EventSupport, "", func() (fields, fields) {
		return nil, fields{"duration_seconds": seconds(40*time.Minute, 0.9), "priority": popular(t.random, priorities)}
	})
	return events
}

package levels_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/core/event"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/ops/levels"
)

const day = 24 * time.Hour

// sample is an event as the model sees it.
type sample struct {
	name, surface, group string
	age                  time.Duration
	attributes           obj
	latency              any
}

// rule is a level as the manual defines it, with its default target.
type rule struct {
	name, field string
	// badShare is the share that may be bad, and limit is in milliseconds.
	badShare, limit float64
}

var rules = map[string]rule{
	"availability.partner_api":         {levels.EventAPI, "status", 0.001, 0},
	"availability.b2c_storefront":      {levels.EventAPI, "status", 0.001, 0},
	"availability.agency_working":      {levels.EventAPI, "status", 0.001, 0},
	"availability.tour_builder_closed": {levels.EventAPI, "status", 0.005, 0},
	"availability.internal_admin":      {levels.EventAPI, "status", 0.005, 0},
	"availability.no_surface":          {levels.EventAPI, "status", 0.001, 0},
	"latency":                          {levels.EventAPI, "latency", 0.05, 800},
	"webhook_delivery":                 {levels.EventWebhook, "success", 0.01, 0},
	"search_freshness":                 {levels.EventFreshness, "lag_seconds", 0.05, 300e3},
	"booking_confirmation":             {levels.EventConfirmation, "duration_seconds", 0.05, 60e3},
	"booking_unknown_state":            {levels.EventBookingState, "unknown", 0.01, 0},
	"payment_success":                  {levels.EventPayment, "success", 0.05, 0},
	"restore_success":                  {levels.EventRestore, "success", 0.01, 0},
	"incident_resolution":              {levels.EventIncident, "duration_seconds", 0, 4 * 3600e3},
	"support_response":                 {levels.EventSupport, "duration_seconds", 0.05, 4 * 3600e3},
}

// judge returns whether a sample can be used and is bad, and its time in milliseconds.
func (r rule) judge(s sample) (usable, bad bool, ms float64) {
	switch r.field {
	case "status":
		status, hasStatus := s.attributes["status"].(int)
		worked, hasSuccess := s.attributes["success"].(bool)
		return hasStatus || hasSuccess, hasStatus && (status >= 500 || status == 0) || hasSuccess && !worked, 0
	case "success", "unknown":
		value, ok := s.attributes[r.field].(bool)
		return ok, value == (r.field == "unknown"), 0
	case "latency":
		ms, usable = s.latency.(float64)
	default:
		ms, usable = s.attributes[r.field].(float64)
		ms *= 1000
	}
	return usable && ms >= 0 && ms <= 366*24*3600e3, ms > r.limit, ms
}

func (r rule) read(id string, samples []sample, keep func(sample) bool) (want levels.Reading, times []float64) {
	var sum float64
	for _, s := range samples {
		surface, bySurface := strings.CutPrefix(id, "availability.")
		if s.name != r.name || bySurface && s.surface != strings.TrimPrefix(surface, "no_surface") || s.age >= 30*day || !keep(s) {
			continue
		}
		usable, bad, ms := r.judge(s)
		if !usable {
			want.Unusable++
			continue
		}
		if want.Measured, sum, times = want.Measured+1, sum+ms, append(times, ms); bad {
			want.Bad++
		}
	}
	switch n, bad := float64(want.Measured), float64(want.Bad); {
	case n == 0:
	case id == "incident_resolution":
		want.Value, want.BurnRate = new(sum/n), new(sum/n/r.limit)
	case id == "booking_unknown_state":
		want.Value, want.BurnRate = new(bad/n), new(bad/n/r.badShare)
	default:
		want.Value, want.BurnRate = new(1-bad/n), new(bad/n/r.badShare)
	}
	return want, times
}

func same(t *testing.T, want, got levels.Reading, at string) {
	t.Helper()
	require.Equal(t, [3]int64{want.Measured, want.Bad, want.Unusable}, [3]int64{got.Measured, got.Bad, got.Unusable}, at)
	if want.Measured == 0 {
		require.True(t, got.Value == nil && got.BurnRate == nil, at)
		return
	}
	require.InDelta(t, *want.Value, *got.Value, 1e-6, at)
	require.InDelta(t, *want.BurnRate, *got.BurnRate, 1e-6, at)
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// generate keeps each event minutes away from leaving a window, since the clock runs.
func generate(random *rand.Rand, n int) (samples []sample) {
	bands := [][2]time.Duration{
		{0, time.Minute}, {6 * time.Minute, 26 * time.Minute}, {31 * time.Minute, 56 * time.Minute}, {61 * time.Minute, 350 * time.Minute},
		{361 * time.Minute, 29 * day}, {361 * time.Minute, 29 * day}, {30*day + time.Minute, 33 * day},
	}
	typical := map[string]float64{levels.EventFreshness: 300, levels.EventConfirmation: 60, levels.EventIncident: 4 * 3600, levels.EventSupport: 4 * 3600}
	for range n {
		band := pick(random, bands...)
		s := sample{
			name: pick(random, levels.EventAPI, levels.EventAPI, levels.EventAPI, levels.EventWebhook, levels.EventFreshness, levels.EventConfirmation,
				levels.EventBookingState, levels.EventPayment, levels.EventIncident, levels.EventSupport, "system_health.job.finished"),
			surface: pick(random, append([]string{""}, event.Surfaces[:4]...)...), group: pick(random, "north", "south", "east"),
			age: band[0] + time.Duration(random.Int64N(int64(band[1]-band[0]))).Truncate(time.Millisecond),
		}
		trouble := 0.02
		if s.age < time.Hour && s.name == levels.EventWebhook {
			trouble = 0.5
		}
		span := func(limit float64) float64 {
			return pick(random, limit, math.Round(limit*random.ExpFloat64()*0.3*4)/4, math.Round(limit*random.Float64()))
		}
		s.latency, s.attributes = span(800), obj{
			"success": random.Float64() > trouble, "unknown": random.Float64() < trouble, "status": pick(random, 200, 200, 200, 404, 499, 500, 0),
			"lag_seconds": span(typical[s.name]), "duration_seconds": span(typical[s.name]),
		}
		for _, name := range []string{"success", "unknown", "status", "lag_seconds", "duration_seconds"} {
			if random.Float64() < 0.1 {
				s.attributes[name] = pick[any](random, nil, "true", "12", obj{})
			} else if strings.HasSuffix(name, "seconds") && random.Float64() < 0.05 {
				s.attributes[name] = pick[any](random, -3.0, 1.8e9, true)
			}
		}
		if s.attributes["provider"] = s.group; random.Float64() < 0.1 {
			s.latency = nil
		}
		samples = append(samples, s)
	}
	return samples
}

func eventsOf(samples []sample, now time.Time) (events []obj) {
	for _, s := range samples {
		e := apptest.Event(s.name, now.Add(-s.age), obj{"attributes": s.attributes, "context": obj{"latency_ms": s.latency}})
		if events = append(events, e); s.surface != "" {
			e["surface_id"] = s.surface
		}
	}
	return events
}

func TestFiguresMatchAPlainModel(t *testing.T) {
	t.Parallel()
	p, random, now := start(t).setUp(), rand.New(rand.NewPCG(7, 1)), time.Now().Truncate(time.Millisecond)
	samples := generate(random, 3000)
	events := eventsOf(samples, now)
	p.send(append(events, events[:200]...)...)
	p.Tenant(t, "enterprise").Send(eventsOf(generate(random, 400), now)...)

	compare := func(rules map[string]rule) {
		p.Clock.Set(now.Add(time.Second))
		report, seen := p.report(), map[string]bool{}
		require.Len(t, report.Levels, len(rules))
		for _, l := range report.Levels {
			r, in := rules[l.ID], map[string]levels.Reading{}
			for _, w := range l.Windows {
				length, err := time.ParseDuration(strings.Replace(w.Window, "30d", "720h", 1))
				require.NoError(t, err)
				in[w.Window], _ = r.read(l.ID, samples, func(s sample) bool { return s.age < length })
				same(t, in[w.Window], w.Reading, l.ID+" over "+w.Window)
			}
			want, times := r.read(l.ID, samples, func(sample) bool { return true })
			same(t, want, l.Reading, l.ID)
			seen[string(l.State)], seen[fmt.Sprint(l.Burning)] = true, true
			if want.Measured == 0 {
				assert.Equal(t, []any{levels.NotMeasured, false, true, true}, []any{l.State, l.Burning, l.Budget == nil, l.P95MS == nil}, l.ID)
				continue
			}
			assert.Equal(t, *want.BurnRate >= 1, l.State == levels.Spent, l.ID)
			assert.InDelta(t, 1-*want.BurnRate, l.Budget.Left, 1e-6, l.ID)
			assert.InDelta(t, *want.BurnRate, l.Budget.Used/l.Budget.Allowed, 1e-6, l.ID)
			fast := func(long, short string, rate float64) bool {
				return r.badShare > 0 && in[long].Bad >= 5 && in[short].Measured > 0 && min(*in[long].BurnRate, *in[short].BurnRate) >= rate
			}
			assert.Equal(t, fast("1h", "5m", 14.4) || fast("6h", "30m", 6), l.Burning, l.ID)
			if assert.Equal(t, r.limit > 0, l.P95MS != nil, l.ID); r.limit > 0 {
				slices.Sort(times)
				rank, part := math.Modf(0.95 * float64(len(times)-1))
				assert.InDelta(t, times[int(rank)]*(1-part)+times[int(rank)+1]*part, *l.P95MS, 1e-3, l.ID)
			}
		}
		assert.Len(t, seen, 5, "the events give every state, burning and not")

		d, r := p.detail("payment_success"), rules["payment_success"]
		require.Len(t, d.Days, 31)
		for _, got := range d.Days {
			want, _ := r.read(d.Level.ID, samples, func(s sample) bool { return now.Add(-s.age).Truncate(day).Equal(got.Time) })
			same(t, want, got.Reading, got.Time.String())
		}
		require.Len(t, d.Groups, 3)
		for _, got := range d.Groups {
			want, _ := r.read(d.Level.ID, samples, func(s sample) bool { return s.group == got.Group })
			same(t, want, got.Reading, fmt.Sprint(got.Group))
		}
		assert.True(t, slices.IsSortedFunc(d.Groups, func(a, b levels.Group) int { return int(b.Bad - a.Bad) }))
	}
	compare(rules)

	changed := map[string]rule{}
	for _, id := range slices.Sorted(maps.Keys(rules)) {
		r, target := rules[id], obj{}
		if r.badShare > 0 {
			r.badShare = pick(random, 0.0005, 0.037, 0.31)
			if target["share"] = 1 - r.badShare; id == "booking_unknown_state" {
				target["share"] = r.badShare
			}
		}
		if r.limit > 0 {
			r.limit *= 0.75
			target["limit_ms"] = r.limit
		}
		p.call("PATCH", "/"+id+"/target", target).Expect(200)
		changed[id] = r
	}
	p.SettleGold(t)
	compare(changed)
}

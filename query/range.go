package query

import (
	"cmp"
	"time"
	_ "time/tzdata" // zones work on a machine that has none installed

	"peerlens/internal/core/problem"
)

const day = 24 * time.Hour

// Range is the time that a read covers: a Period, or From and To. With neither it is the last 30 days.
type Range struct {
	// Period is 24h, 7d, 30d or 90d: that many times 24 hours, up to and including the present millisecond.
	Period string `json:"period,omitempty"`
	// From is included and To is not. Each is RFC 3339, or a date, which means that day's start in the zone.
	// Without To, the range ends like a period.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Timezone is an IANA name, by default the project's.
	Timezone string `json:"timezone,omitempty"`
	// ToDate ends a range that is still under way now, and the period before it as far in.
	ToDate bool `json:"to_date,omitempty"`
}

var periods = map[string]time.Duration{"24h": day, "7d": 7 * day, "30d": 30 * day, "90d": 90 * day}

// No event lies outside these, and the warehouse's times reach little further.
var (
	earliest = time.Unix(0, 0)
	latest   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// span is a resolved Range: whole milliseconds, in the range's zone, with from included and to not.
type span struct {
	from, to time.Time
	// truncated says that the plan's history moved from.
	truncated bool
	// unspent is how much of the range ToDate has cut off.
	unspent time.Duration
}

func (s span) empty() bool { return !s.from.Before(s.to) }

// wholeDays widens the span to UTC days.
func (s span) wholeDays() span {
	planned := s.to.Add(s.unspent)
	s.from, s.to = s.from.Truncate(day), s.to.Add(day-time.Millisecond).Truncate(day)
	s.unspent = max(0, planned.Sub(s.to))
	return s
}

// with returns the span that reaches over both.
func (s span) with(other span) span {
	if other.from.Before(s.from) {
		s.from = other.from
	}
	if other.to.After(s.to) {
		s.to = other.to
	}
	return s
}

// Ends returns the first instant of the range, and the first after it.
func (r Range) Ends(now time.Time, projectZone string) (from, to time.Time, err error) {
	s, err := r.resolve(now, projectZone)
	return s.from, s.to, err
}

func (r Range) resolve(now time.Time, projectZone string) (span, error) {
	name := cmp.Or(r.Timezone, projectZone, "UTC")
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "localtime" {
		return span{}, problem.Invalid("timezone must be an IANA name, such as Europe/Rome or UTC.")
	}
	s := span{to: now.Add(time.Millisecond).In(zone)}
	switch {
	case r.From == "" && r.To == "":
		length, ok := periods[cmp.Or(r.Period, "30d")]
		if !ok {
			return span{}, problem.Invalid("period must be 24h, 7d, 30d or 90d; for any other range, give from and to.")
		}
		s.from = s.to.Add(-length)
		return s, nil
	case r.Period != "":
		return span{}, problem.Invalid("Give either period, or from and to, but not both.")
	}
	if s.from, err = parseTime("from", r.From, zone); err != nil {
		return span{}, err
	}
	if r.To != "" {
		if s.to, err = parseTime("to", r.To, zone); err != nil {
			return span{}, err
		}
	}
	if s.empty() {
		return span{}, problem.Invalid("from must be before to, which is not included and is by default now.")
	}
	s = span{from: storable(s.from), to: storable(s.to)}
	if end := now.Add(time.Millisecond).In(zone); r.ToDate && s.from.Before(end) && s.to.After(end) {
		s.to, s.unspent = end, s.to.Sub(end)
	}
	return s, nil
}

func parseTime(field, text string, zone *time.Location) (time.Time, error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return dayStart(date, zone), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, problem.Invalid("%s must be a date (2026-12-01) or an RFC 3339 time (2026-12-01T10:00:00Z).", field)
	}
	return t.In(zone), nil
}

// storable returns the first time from t on that an event can have, which bounds the same events as t.
func storable(t time.Time) time.Time {
	switch {
	case t.Before(earliest):
		return earliest.In(t.Location())
	case t.After(latest):
		return latest.In(t.Location())
	}
	return t.Add(time.Millisecond - 1).Truncate(time.Millisecond)
}

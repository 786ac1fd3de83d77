package linked

import (
	"cmp"
	"slices"
	"strconv"

	"peerlens/query/internal/column"
	"peerlens/query/internal/link"
)

// The parts here say what was known of each event's session at the event's own moment. No later event changes them.

// knownSession is Session, derived only from what was known. Its values too begin with those of sentSession.
var knownSession = func() Field {
	sent, actors, devices := Only(sentSession, Visible), Only(actor, Visible), Only(anonymous, Visible)
	return Derive("known session", func(d *Day) *column.Column {
		named := sent.On(d)
		sessions, keys := named.Codes(), named.Copy()
		if !slices.Contains(sessions, 0) {
			return named
		}
		// A derived session is never shown and ends with the day, so its number is name enough.
		link.DeriveKnownSessions(d.Offsets(), kinds.On(d).Codes(), sessions, idsOf(actors.On(d)), idsOf(devices.On(d)), func() uint32 {
			return keys.Append(strconv.Itoa(keys.Len()))
		})
		return column.Of(sessions, keys)
	}, sent, actors, devices, kinds, Times).Private()
}()

var byKnownSession = windowBy(tie{knownSession, sharedSessions})

// firstKnown finds, for each row of a day's window, 1 + the first known row of its session that has a value of f.
func firstKnown(d *Day, f Field) (first, codes []uint32, values column.Values) {
	w := byKnownSession.On(d)
	codes, values = w.weave(d, f)
	return link.FirstKnown(w.times(d), w.ids(d, knownSession), w.ids(d, kinds).Of, codes), codes, values
}

// ofPast derives a part from the sessions of a day's window, and from some fields there.
func ofPast(name string, build func(*Day) *column.Column, fields ...Field) Field {
	from := []Any{byKnownSession, knownSession.around(), kinds.around(), Times.around()}
	for _, f := range fields {
		from = append(from, f.around())
	}
	return Derive(name, build, from...).Private()
}

// EarliestSoFar is Links.Earliest as it was known at each event's moment.
func EarliestSoFar(f Field) Field {
	return ofPast("earliest so far", func(d *Day) *column.Column {
		first, codes, values := firstKnown(d, f)
		first = own(byKnownSession.On(d), first)
		for row, event := range first {
			if event != 0 {
				first[row] = codes[event-1]
			}
		}
		return column.Of(first, values)
	}, f)
}

// OfSessionSoFar is Links.OfSessionThrough as it was known at each event's moment.
func OfSessionSoFar(name string, read func(string, Field) Field) Field {
	return ofSession(name, read, EarliestSoFar)
}

// SignedIn is the events that have an actor, or whose session was known to have one.
var SignedIn = Having(EarliestSoFar(actor))

// MinutesSoFar has the whole minutes since the first known event of each event's session.
var MinutesSoFar = Only(ofPast("minutes so far", func(d *Day) *column.Column {
	w := byKnownSession.On(d)
	first, _, _ := firstKnown(d, knownSession)
	ms := w.times(d)
	for row, event := range first {
		if event != 0 {
			first[row] = uint32(ms[row]-ms[event-1]) / 60_000
		}
	}
	return counts(own(w, first))
}), Having(knownSession))

// OutcomesSoFar returns how many clicks, or conversions, each event's session was known to have.
func OutcomesSoFar(kind link.Kind) Field {
	return Only(ofPast("so far "+oneByte[kind], func(d *Day) *column.Column {
		w := byKnownSession.On(d)
		return counts(own(w, link.SearchesOf(w.times(d), w.ids(d, kinds).Of).KnownOutcomes(w.ids(d, knownSession), kind)))
	}), Having(knownSession))
}

// SearchesSoFar has how many searches each event's session was known to have, without those that were typed over.
var SearchesSoFar = Only(ofPast("searches so far", func(d *Day) *column.Column {
	w := byKnownSession.On(d)
	query, shape := w.values(d, plain["query"]), w.values(d, queryShape)
	return counts(own(w, link.SearchesOf(w.times(d), w.ids(d, kinds).Of).KnownSearches(
		w.ids(d, knownSession), w.values(d, plain["index_slug"]), func(row uint32) string { return cmp.Or(query(row), shape(row)) })))
}, plain["query"], queryShape, plain["index_slug"]), Having(knownSession))

// counts returns the column that spells some numbers, which it changes.
func counts(numbers []uint32) *column.Column {
	var values column.Values
	for row, n := range numbers {
		for numbers[row] = n + 1; values.Len() <= int(n+1); {
			values.Append(strconv.Itoa(values.Len() - 1))
		}
	}
	return column.Of(numbers, values)
}

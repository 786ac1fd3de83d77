package linked

import (
	"cmp"
	"strconv"

	"peerlens/query/internal/column"
	"peerlens/query/internal/link"
)

// The parts here say what was known of each event's session at the event's own moment. No later event changes them.

// firstKnown finds, for each row of a day's window, 1 + the first known row of its session that has a value of f.
func firstKnown(d *Day, f Field) (first, codes []uint32, values column.Values) {
	w := bySession.On(d)
	codes, values = w.weave(d, f)
	return link.FirstKnown(w.times(d), w.ids(d, Session), w.ids(d, kinds).Of, codes), codes, values
}

// ofPast derives a part from the sessions of a day's window, and from some fields there.
func ofPast(name string, build func(*Day) *column.Column, fields ...Field) Field {
	from := []Any{bySession, Session.around(), kinds.around(), Times.around()}
	for _, f := range fields {
		from = append(from, f.around())
	}
	return Derive(name, build, from...).Private()
}

// EarliestSoFar is Links.Earliest as it was known at each event's moment.
func EarliestSoFar(f Field) Field {
	return ofPast("earliest so far", func(d *Day) *column.Column {
		first, codes, values := firstKnown(d, f)
		first = own(bySession.On(d), first)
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
	w := bySession.On(d)
	first, _, _ := firstKnown(d, Session)
	ms := w.times(d)
	for row, event := range first {
		if event != 0 {
			first[row] = uint32(ms[row]-ms[event-1]) / 60_000
		}
	}
	return counts(own(w, first))
}), Having(Session))

// OutcomesSoFar returns how many clicks, or conversions, each event's session was known to have.
func OutcomesSoFar(kind link.Kind) Field {
	return Only(ofPast("so far "+oneByte[kind], func(d *Day) *column.Column {
		w := bySession.On(d)
		return counts(own(w, link.SearchesOf(w.times(d), w.ids(d, kinds).Of).KnownOutcomes(w.ids(d, Session), kind)))
	}), Having(Session))
}

// SearchesSoFar has how many searches each event's session was known to have, without those that were typed over.
var SearchesSoFar = Only(ofPast("searches so far", func(d *Day) *column.Column {
	w := bySession.On(d)
	query, shape := w.values(d, plain["query"]), w.values(d, queryShape)
	return counts(own(w, link.SearchesOf(w.times(d), w.ids(d, kinds).Of).KnownSearches(
		w.ids(d, Session), w.values(d, plain["index_slug"]), func(row uint32) string { return cmp.Or(query(row), shape(row)) })))
}, plain["query"], queryShape, plain["index_slug"]), Having(Session))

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

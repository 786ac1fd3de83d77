package linked

import (
	"slices"

	"peerlens/query/internal/column"
	"peerlens/query/internal/link"
)

// Outcomes returns for each search how many clicks, or conversions, take their fields from it.
func (l Links) Outcomes(kind link.Kind) Field {
	return Derive("outcomes "+oneByte[kind], func(d *Day) *column.Column {
		s := l.followed.On(d)
		found := make([]uint32, len(s.taken))
		for row, its := range s.ids(d, kinds).Of {
			if search := s.taken[row]; search != 0 && its == kind {
				found[search-1]++
			}
		}
		return counts(own(s.window, found))
	}, kinds.around(), l.followed).Private()
}

// OfFirstOutcome returns for each search a field of the first of its Outcomes.
func (l Links) OfFirstOutcome(kind link.Kind, f Field) Field {
	return Derive("first outcome "+oneByte[kind], func(d *Day) *column.Column {
		s := l.followed.On(d)
		codes, values := s.weave(d, f)
		found := make([]uint32, len(s.taken))
		for row, its := range slices.Backward(s.ids(d, kinds).Of) {
			if search := s.taken[row]; search != 0 && its == kind {
				found[search-1] = codes[row]
			}
		}
		return column.Of(own(s.window, found), values)
	}, f.around(), kinds.around(), l.followed).Private()
}

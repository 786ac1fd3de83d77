package query

import "time"

// Instants returns the range's start and its end, which is not included, for reads of things other than events.
func (r Range) Instants(now time.Time, projectZone string) (from, to time.Time, err error) {
	s, err := r.resolve(now, projectZone)
	return s.from, s.to, err
}

package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// With so little room, a day of a few hundred searches is gathered in several stretches, as a large one is.
func init() { maxHeldRows = 150 }

func TestTrainingStretchesLeaveOutTheDaysThatASetLacks(t *testing.T) {
	t.Parallel()
	at := func(days, hours int) time.Time { return time.Date(1970, 1, 1+days, hours, 0, 0, 0, time.UTC) }
	found := turnout{1: {hours: [24]int{3: 100}}, 2: {hours: [24]int{4: 50, 6: 1}}, 9: {hours: [24]int{5: 1}}}
	assert.Equal(t, []span{{from: at(1, 3), to: at(2, 5)}, {from: at(2, 6), to: at(2, 7)}, {from: at(9, 5), to: at(9, 6)}},
		found.stretches(span{from: at(0, 0), to: at(30, 0)}))
}

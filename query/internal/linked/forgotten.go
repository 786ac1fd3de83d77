package linked

import (
	"peerlens/internal/core/event"
	"peerlens/query/internal/column"
)

// Forgotten is the events of people who have been erased.
var Forgotten = Having(forgotten)

var forgotten = read("forgotten", func(b *column.Builder, e *event.Event) {
	if e.Forgotten {
		b.Add(oneByte[1])
	} else {
		b.Add("")
	}
})

package loader

import (
	"context"
	"slices"

	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/writer"
)

// putBack gives up a load whose look-up of old ids has failed for want of the bucket, so that it holds up no other.
// Its batches with events in cold months then wait for the end of the outage, and the rest are claimed again.
//
// Nothing of the load can be in silver: this loader has inserted nothing, and any other would have set resumed_seq.
func (l lane) putBack(ctx context.Context, load *load, events []*event.Event, cause error) error {
	parts, err := cold.List(ctx, l.fleet, l.site)
	if err != nil {
		return err
	}
	months := parts.Stretches()
	var late []string
	for _, b := range load.batches {
		own := 0
		for own < len(events) && events[own].Seq < b.FirstSeq+b.Events {
			own++
		}
		if slices.ContainsFunc(events[:own], func(e *event.Event) bool {
			return slices.ContainsFunc(months, func(m writer.Stretch) bool { return m.From <= e.OccurredAt && e.OccurredAt < m.To })
		}) {
			late = append(late, b.ID)
		}
		events = events[own:]
	}
	if len(late) == 0 {
		return cause
	}
	if err := cold.NoteOutage(ctx, l.fleet, load.placement, cause); err != nil {
		return err
	}
	return l.db.Tx(ctx, func(tx *store.Tx) error {
		err := store.Swap(ctx, tx, `UPDATE loader_state SET claimed_seq = $2 WHERE placement = $1 AND loaded_seq = $2 AND claimed_seq = $3 AND resumed_seq <> $3`,
			load.placement, load.after, load.through)
		if err == nil {
			_, err = tx.Exec(ctx, `UPDATE batches SET first_seq = 0 WHERE first_seq BETWEEN $1 AND $2`, load.batches[0].FirstSeq, load.through)
		}
		for i := 0; err == nil && i < len(late); i++ {
			err = tx.Put(ctx, `UPDATE batches SET cold = TRUE WHERE id = $1`, late[i])
		}
		return err
	})
}

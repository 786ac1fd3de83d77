package ingest

import (
	"context"
	"maps"
	"slices"

	"peerlens/internal/event"
	"peerlens/internal/ledger"
	"peerlens/internal/privacy"
	"peerlens/internal/sighting"
	"peerlens/internal/store"
)

// projectNotes is what a commit records about a project besides its counts.
type projectNotes struct {
	projectID string
	rejected  map[privacy.Reject]int64
	news      *sighting.News
}

// takeNotes returns the group's notes in the order of project ids, so that two writers cannot deadlock.
func (p *Pipeline) takeNotes(ctx context.Context, watcher *sighting.Watcher, group []*Batch) (notes []projectNotes, err error) {
	byProject := map[string][]*Batch{}
	for _, b := range group {
		byProject[b.project.ID] = append(byProject[b.project.ID], b)
	}
	for _, id := range slices.Sorted(maps.Keys(byProject)) {
		n := projectNotes{projectID: id, rejected: map[privacy.Reject]int64{}}
		var events []*event.Event
		for _, b := range byProject[id] {
			events = append(events, b.events...)
			for reason, count := range b.rejected {
				n.rejected[reason] += count
			}
		}
		if n.news, err = watcher.Look(ctx, p.DB, id, events); err != nil {
			return nil, err
		}
		notes = append(notes, n)
	}
	return notes, nil
}

func writeNotes(ctx context.Context, tx *store.Tx, watcher *sighting.Watcher, notes []projectNotes) error {
	for _, n := range notes {
		if err := ledger.WriteRejects(ctx, tx, n.projectID, n.rejected); err != nil {
			return err
		}
		if err := watcher.Write(ctx, tx, n.news); err != nil {
			return err
		}
	}
	return nil
}

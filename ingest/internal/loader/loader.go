// Package loader moves committed batches from bronze to silver, each event exactly once.
//
// A load has three steps, and may be cut off anywhere:
//
//  1. Claim: one transaction gives some waiting batches the next sequence numbers.
//  2. Store: drop the repeats, and insert the rest into silver.
//  3. Finish: one transaction counts the outcome and moves loaded_seq up to claimed_seq.
//
// Nothing new is claimed until the load before is finished, so step 2 has the same result whoever
// runs it and however often. A loader that finds an unfinished load inserts only what silver lacks.
// Steps 1 and 3 compare and swap loader_state, and the inserts carry deduplication tokens,
// so a loader that stalled past its lease does no harm when it wakes.
//
// A batch that was committed to Kafka is not claimed until it has been moved to bronze, and holds up no other.
//
// Each placement is loaded by itself, under its own lease. All take their numbers from one counter.
package loader

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/policies"
	"peerlens/internal/control/slo"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/privacy"
	"peerlens/internal/warehouse/kafka"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

const (
	// interval gathers small commits into one insert, since each insert is a part to be merged.
	interval = 200 * time.Millisecond
	// loadTimeout ends a load on a warehouse that hangs.
	loadTimeout = 2 * time.Minute
)

// Loader loads the silver of each placement whose lease this process holds.
type Loader struct {
	db       *store.DB
	fleet    *placements.Set
	policies *policies.Cache
	log      *slog.Logger
	keys     *privacy.RepeatKeys
	// Fresh holds batches that this process has just committed.
	Fresh Cache[[]*event.Event]
	// Levels, if set before the loader runs, is told how long each batch waited.
	Levels *slo.Recorder
	// Loaded, if set before the loader runs, is given the events of each load just before reads begin to count them.
	Loaded func(placement string, after, through uint64, events []*event.Event)
	// Buffer is nil without Kafka.
	Buffer *kafka.Buffer
}

// New returns a loader, which does nothing until it runs.
func New(f *placements.Set, p *policies.Cache) *Loader {
	return &Loader{db: f.DB, fleet: f, policies: p, log: f.Log, keys: p.RepeatKeys()}
}

// lane is the loader at one placement.
type lane struct {
	*Loader
	site placements.Site
}

// job loads whatever is waiting at a placement.
func (l *Loader) job(placement string) jobs.Job {
	var seen *seenIndex
	return jobs.Job{Name: "loader." + placement, Every: interval, Run: func(ctx context.Context) error {
		for {
			site, err := l.fleet.Open(ctx, placement)
			if err != nil {
				return err
			}
			state, err := readState(ctx, l.db, placement)
			if err != nil || state.Halted {
				return err
			}
			if seen == nil || seen.site != site || seen.through != state.LoadedSeq {
				if seen, err = (lane{l, site}).recoverSeen(ctx, state); err != nil {
					return l.fleet.Suspect(ctx, placement, err)
				}
			}
			if more, err := seen.step(ctx, state); err != nil || !more {
				return store.UnlessOvertaken(l.fleet.Suspect(ctx, placement, err))
			}
		}
	}}
}

// step makes one load, and reports whether it left batches waiting.
func (s *seenIndex) step(ctx context.Context, st state) (more bool, err error) {
	if err := s.maintain(ctx); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	load, err := claim(ctx, s.db, st)
	if err != nil || len(load.batches) == 0 {
		return false, err
	}
	return load.more, s.complete(ctx, load, s)
}

func (l lane) complete(ctx context.Context, load *load, seen *seenIndex) error {
	events, err := l.read(ctx, load)
	if err != nil {
		return err
	}
	// It is read after the claim, so it counts the arrival of every tenant in the load.
	state, err := readState(ctx, l.db, l.site.Placement)
	if err != nil {
		return err
	}
	fresh, keys, err := seen.dropRepeats(ctx, events, state)
	if writer.BucketFailed(err) && !load.resumed {
		return l.putBack(ctx, load, events, err)
	} else if err != nil {
		return err
	}
	// If ClickHouse has restarted without a part, the look-ups were short, and this voids the load.
	if err := l.keeper().LookAfterRestart(ctx); err != nil {
		return err
	}
	if err := l.insert(ctx, load, fresh); err != nil {
		return err
	}
	if l.Loaded != nil {
		l.Loaded(l.site.Placement, load.after, load.through, fresh)
	}
	if err := load.finish(ctx, l.Loader, fresh); err != nil {
		return err
	}
	seen.add(keys, load.through)
	l.report(load, len(fresh), len(events)-len(fresh))
	return nil
}

// read returns the load's events, with their sequence numbers and in that order.
func (l lane) read(ctx context.Context, load *load) ([]*event.Event, error) {
	held := map[string][]*event.Event{}
	var absent []string
	for _, b := range load.batches {
		if held[b.ID] = l.Fresh.Take(b.ID); held[b.ID] == nil {
			absent = append(absent, b.ID)
		}
	}
	if len(absent) > 0 {
		stored, err := l.site.ReadBronze(ctx, absent)
		if err != nil {
			return nil, err
		}
		for _, b := range load.batches {
			if found, ok := stored[b.ID]; ok {
				held[b.ID] = found.Events
			} else if held[b.ID] == nil {
				if held[b.ID], err = l.remains(ctx, load, b); err != nil {
					return nil, err
				}
			}
		}
	}
	if err := l.conform(ctx, load, held, len(absent) == 0); err != nil {
		return nil, err
	}
	events := make([]*event.Event, 0, load.events())
	for _, b := range load.batches {
		for _, e := range held[b.ID] {
			e.Seq += b.FirstSeq
			events = append(events, e)
		}
	}
	return events, nil
}

// conform applies the erasures and rotations that came after the batches were captured. It runs after the claim,
// so whoever changes a policy and then waits for the loader knows that all later rows follow the change.
// fresh says that the events are as they were committed, so that those of the current policy need no second look.
func (l *Loader) conform(ctx context.Context, load *load, held map[string][]*event.Event, fresh bool) error {
	byProject := map[string][]*event.Event{}
	for _, b := range load.batches {
		byProject[b.ProjectID] = append(byProject[b.ProjectID], held[b.ID]...)
	}
	current, err := l.policies.CurrentOf(ctx, slices.Collect(maps.Keys(byProject)))
	for id, policy := range current {
		if err == nil {
			err = l.policies.Conform(ctx, policy, slices.DeleteFunc(byProject[id], func(e *event.Event) bool { return fresh && e.PolicyVersion == policy.Version() }))
		}
	}
	return err
}

// insert writes the events. On a resumed load a token proves nothing, because the engine records it
// just before the rows and may have died between the two. So it goes by what silver holds, and moves
// to the next token only if rows are still missing after an insert with the last.
func (l lane) insert(ctx context.Context, load *load, events []*event.Event) (err error) {
	for attempt := 0; ; attempt++ {
		if load.resumed {
			if events, err = l.site.MissingFromSilver(ctx, events); err != nil || len(events) == 0 {
				return err
			}
		}
		if err := load.stillOpen(ctx, l.db); err != nil {
			return err
		}
		token := fmt.Sprintf("%s/%d", load.batches[0].ID, attempt)
		if err := l.site.InsertSilver(ctx, token, events); err != nil || !load.resumed {
			return err
		}
	}
}

package loader

import (
	"context"
	"maps"
	"time"

	"peerlens/internal/control/store"
)

const (
	// maxRecent bounds the ids held in memory, and so the work of taking over.
	maxRecent = 400_000
	tidyEvery = time.Hour
)

// recoverSeen builds the index from the table seen and the part of silver that the table does not cover yet.
func (l lane) recoverSeen(ctx context.Context, st state) (*seenIndex, error) {
	s := &seenIndex{lane: l, through: st.LoadedSeq, recent: keySet{}, arrivals: st.Arrivals}
	if st.SeenSeq == st.LoadedSeq {
		return s, nil
	}
	firstDay, err := store.Get[int64](ctx, l.db, `SELECT coalesce(min(day), (SELECT max(day) FROM event_days), 0) FROM event_days
		WHERE last_seq > $1`, st.SeenSeq)
	if err != nil {
		return nil, err
	}
	if err := l.site.ScanIDs(ctx, st.SeenSeq, st.LoadedSeq, firstDay, s.gather(ctx)); err != nil {
		return nil, err
	}
	if err := s.flush(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// gather returns a function that takes in stored ids, of any number.
func (s *seenIndex) gather(ctx context.Context) func(project, id string) error {
	return func(project, id string) error {
		if s.recent[s.key(project, id)] = struct{}{}; len(s.recent) < maxRecent {
			return nil
		}
		return s.spill(ctx)
	}
}

// maintain keeps the index's memory and look-ups bounded. While a filter is being built the table
// must not grow, or the filter would miss the new keys.
func (s *seenIndex) maintain(ctx context.Context) error {
	if s.building != nil {
		select {
		case s.filter = <-s.building:
			s.building = nil
		default:
			return nil
		}
	}
	now := s.db.Now()
	due := now.Sub(s.tidied) >= tidyEvery
	if due || len(s.recent) >= maxRecent {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	if due {
		if err := s.forget(ctx, now); err != nil {
			return err
		}
		s.tidied = now
	}
	if again, roomy := s.filter.outlived(now); again {
		s.building = make(chan *filter, 1)
		go func(done chan<- *filter) { done <- s.buildFilter(ctx, roomy) }(s.building)
	}
	return nil
}

// flush moves the ids in memory to the table, and records that it is then complete.
func (s *seenIndex) flush(ctx context.Context) error {
	if err := s.spill(ctx); err != nil {
		return err
	}
	_, err := s.db.Exec(ctx, `UPDATE loader_state SET seen_seq = $2 WHERE placement = $1 AND seen_seq < $2`, s.site.Placement, s.through)
	return err
}

func (s *seenIndex) spill(ctx context.Context) error {
	if err := s.site.InsertSeen(ctx, s.db.Now(), s.through, maps.Keys(s.recent)); err != nil {
		return err
	}
	if s.filter != nil {
		for key := range s.recent {
			s.filter.add(key)
		}
	}
	s.recent = make(keySet, min(len(s.recent), maxRecent))
	return nil
}

// forget drops old days from the table, having first recorded that silver answers for them.
func (s *seenIndex) forget(ctx context.Context, now time.Time) error {
	days, err := s.site.SeenBefore(ctx, now.AddDate(0, 0, -seenDays))
	if err != nil {
		return err
	}
	for _, day := range days {
		if _, err := s.db.Exec(ctx, `UPDATE loader_state SET forgotten_seq = $2 WHERE placement = $1 AND forgotten_seq < $2`,
			s.site.Placement, day.Through); err != nil {
			return err
		}
		if err := s.site.DropSeen(ctx, day); err != nil {
			return err
		}
	}
	return nil
}

// buildFilter returns nil if it fails, which is slow but right, and is tried again.
func (l lane) buildFilter(ctx context.Context, roomy bool) (f *filter) {
	count, err := l.site.CountSeen(ctx)
	if err == nil {
		f, err = newFilter(int64(count), roomy, l.db.Now())
	}
	if err == nil {
		err = l.site.ScanSeen(ctx, f.add)
	}
	if err != nil {
		l.log.Debug("loader.filter.failed", "error", l.fleet.Suspect(ctx, l.site.Placement, err))
		return nil
	}
	return f
}

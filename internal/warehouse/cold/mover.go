package cold

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/warehouse/engine"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

// DefaultAfter is the default of Mover.After.
const DefaultAfter = 3

const (
	// quietFor is how long a month must have had no new event, so that an import's parts are merged before they move.
	quietFor = 10 * time.Minute
	// Cold parts are not merged. So once a month has manyParts, its late events stay local until they make up a share of it.
	manyParts, lateShare = 16, 4
)

// Mover moves months to cold storage and back.
type Mover struct {
	Set *placements.Set
	// After is how many months ago a month must have ended.
	After int
	// Index completes a placement's index of seen ids up to a Seq.
	Index func(ctx context.Context, site placements.Site, seq uint64) error
}

// Job moves what is due.
func (m Mover) Job() jobs.Job {
	return m.Set.Apart("cold.move", time.Minute, func(ctx context.Context, placement string) error {
		return placements.UnlessMoving(m.pass(ctx, placement, quietFor))
	})
}

// Move moves what is due at a placement, without waiting for its months to be quiet.
func (m Mover) Move(ctx context.Context, placement string) error { return m.pass(ctx, placement, 0) }

// AwaitEmpty returns once the objects of a server's recalled months have left the bucket.
func (m Mover) AwaitEmpty(ctx context.Context, server string) error {
	site, err := m.Set.Reach(ctx, server)
	if err != nil {
		return err
	}
	if setting, err := SettingOf(ctx, m.Set, server); err != nil || !setting.BuiltIn {
		return cmp.Or(err, site.AwaitDeletes(ctx, setting.Volume))
	}
	// Parts that were replaced just before the recall stay for some seconds.
	bounded, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = jobs.Poll(bounded, time.Second, func() (bool, error) {
		err := unlessBusy(m.Set.Engine.TidyBucket(ctx))
		return !m.Set.Engine.UsesBucket(), err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the bucket still holds parts that a read is using, or broken ones that 'peerlens damage list' shows")
	}
	return err
}

func (m Mover) pass(ctx context.Context, placement string, quiet time.Duration) error {
	if setting, err := SettingOf(ctx, m.Set, placement); err != nil {
		return err
	} else if setting.Policy == "" {
		return forget(ctx, m.Set.DB, placement)
	}
	site, err := m.Set.Reach(ctx, placement)
	if err != nil {
		return err
	}
	failure := m.moveAll(ctx, site, quiet)
	var text string
	if placements.UnlessMoving(failure) != nil {
		text = writer.Brief(failure)
	}
	_, err = m.Set.DB.Exec(ctx, `UPDATE placements SET cold_failure = $2 WHERE name = $1 AND cold_failure <> $2`, placement, text)
	return errors.Join(failure, err)
}

func (m Mover) moveAll(ctx context.Context, site placements.Site, quiet time.Duration) error {
	for {
		parts, err := List(ctx, m.Set, site)
		if err != nil {
			return err
		}
		due, err := m.due(ctx, parts, quiet)
		if err != nil || len(due) == 0 {
			return errors.Join(err, parts.record(ctx, m.Set.DB))
		}
		// A loader that starts reads from silver the ids that the index lacks, which must not need the bucket.
		loaded, err := store.Get[uint64](ctx, m.Set.DB, `SELECT loaded_seq FROM loader_state WHERE placement = $1`, site.Placement)
		if err == nil {
			err = m.Index(ctx, site, loaded)
		}
		if err != nil {
			return err
		}
		for _, part := range due {
			// The lease is taken for one part at a time, so that an erasure can go between them.
			if err := m.Set.Exclusively(ctx, site.Placement, func(ctx context.Context, site placements.Site) error {
				return m.move(ctx, site, part)
			}); err != nil {
				return err
			}
		}
	}
}

// due returns the parts that are to change sides.
func (m Mover) due(ctx context.Context, parts Parts, quiet time.Duration) (due []writer.PlacedPart, err error) {
	if parts.Recalled {
		return parts.cold(), nil
	}
	now := m.Set.DB.Now().UTC()
	for _, month := range parts.byMonth() {
		if time.UnixMilli(month[0].Month().During().To).UTC().AddDate(0, m.After, 0).After(now) {
			continue
		}
		local := slices.DeleteFunc(slices.Clone(month), func(p writer.PlacedPart) bool { return p.Cold })
		if len(local) == 0 || len(month)-len(local) >= manyParts && lateShare*size(local) < size(month) {
			continue
		}
		last, err := parts.site.LastArrival(ctx, local)
		if err != nil {
			return nil, err
		}
		if quiet == 0 || now.Sub(last) >= quiet {
			due = append(due, local...)
		}
	}
	return due, nil
}

// byMonth groups the parts by replica and partition.
func (p Parts) byMonth() (months [][]writer.PlacedPart) {
	for i, part := range p.all {
		if i == 0 || part.Replica != p.all[i-1].Replica || part.Month() != p.all[i-1].Month() {
			months = append(months, nil)
		}
		months[len(months)-1] = append(months[len(months)-1], part)
	}
	return months
}

func size(parts []writer.PlacedPart) (bytes uint64) {
	for _, p := range parts {
		bytes += p.Bytes
	}
	return bytes
}

// move needs the placement's lease. It leaves a part that is no longer as it was, or no longer to move.
func (m Mover) move(ctx context.Context, site placements.Site, part writer.PlacedPart) error {
	parts, err := List(ctx, m.Set, site)
	if err != nil || parts.Recalled != part.Cold || !slices.Contains(parts.all, part) {
		return err
	}
	if err := site.UseVolume(ctx, parts.Volume); err != nil {
		return err
	}
	var sync func(part string) error
	if parts.BuiltIn {
		sync = m.Set.Engine.SyncPart
	}
	moved, err := site.MovePart(ctx, part, parts.Volume, sync)
	// A move that seems to have failed may have been made.
	_, unnoted := m.Set.DB.Exec(context.WithoutCancel(ctx), `UPDATE placements SET cold_moved_at = $2 WHERE name = $1`, site.Placement, store.At(time.Now()))
	if err = errors.Join(err, unnoted); err != nil {
		return err
	} else if !moved {
		jobs.Sleep(ctx, time.Second) // for the merge
		return nil
	}
	m.Set.Log.Info("cold.moved", "placement", site.Placement, "class", part.Class, "month", part.Number, "bytes", part.Bytes, "back", part.Cold)
	if parts.BuiltIn {
		return unlessBusy(m.Set.Engine.TidyBucket(ctx))
	}
	return nil
}

// unlessBusy drops the error of tidying that has only had to leave some objects for the next time.
func unlessBusy(err error) error {
	if errors.Is(err, engine.ErrWriting) {
		return nil
	}
	return err
}

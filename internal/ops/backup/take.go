package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/zstd"

	"peerlens/internal/control/audit"
	"peerlens/internal/control/journal"
	"peerlens/internal/control/store"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/days"
	"peerlens/internal/warehouse/holdings"
	"peerlens/internal/warehouse/kafka"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

// takingMark keeps a second backup out of the folder until the first has files there.
const takingMark = "backup-unfinished"

// Source is the installation to copy.
type Source struct {
	DB         *store.DB
	Placements *placements.Set
	Audit      *audit.Log
	Journal    journal.Journal
	// Data is the data folder, and ControlFile the database's name in it.
	Data, ControlFile string
	// Files name what else to copy from the data folder, if it is there.
	Files []string
}

// Take writes a backup into dir, which must be new or empty. If it fails, it leaves dir empty.
func Take(ctx context.Context, s Source, dir string) (m Manifest, err error) {
	if err := claim(dir, takingMark); err != nil {
		return m, err
	}
	m.TakenAt = s.DB.Now().UTC()
	if err := s.take(ctx, dir, &m); err != nil {
		names, listErr := list(dir)
		for _, name := range names {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
		return m, errors.Join(err, listErr)
	}
	return m, nil
}

func (s Source) take(ctx context.Context, dir string, m *Manifest) (err error) {
	if m.Journal, err = markWholeJournal(s.Journal); err != nil {
		return err
	}
	for _, name := range s.Files {
		if from := filepath.Join(s.Data, name); !missing(from) {
			err = errors.Join(err, copyFile(from, filepath.Join(dir, name)))
		}
	}
	if err != nil {
		return err
	}
	if err := kafka.Await(ctx, s.DB); err != nil {
		return err
	}
	names, err := placements.Names(ctx, s.DB)
	if err != nil {
		return err
	}
	// A move holds its placements for as long as it copies.
	if err := requireStill(ctx, s.DB, names); err != nil {
		return err
	}
	if err := s.Placements.Hold(ctx, names, func(ctx context.Context) error { return s.copyStores(ctx, dir, names, m) }); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(dir, takingMark)); err != nil {
		return err
	}
	return m.finish(dir)
}

// requireStill refuses an installation in which a tenant's rows are in two places, or whose placements are not those named.
func requireStill(ctx context.Context, db *store.DB, named []string) error {
	moving, err := store.Get[bool](ctx, db, `SELECT EXISTS (SELECT 1 FROM moves WHERE stage <> 'purging')`)
	if err != nil {
		return err
	}
	names, err := placements.Names(ctx, db)
	if err == nil && (moving || !slices.Equal(names, named)) {
		return placements.ErrMoving
	}
	return err
}

func (s Source) copyStores(ctx context.Context, dir string, names []string, m *Manifest) (err error) {
	var snapshot *store.DB
	err = s.Audit.CopyCheckpoints(ctx, dir, func() (err error) {
		snapshot, err = s.DB.Snapshot(ctx, filepath.Join(dir, s.ControlFile))
		return err
	})
	if snapshot != nil {
		defer func() { err = errors.Join(err, snapshot.Close()) }()
	}
	if err != nil {
		return err
	}
	if err := requireStill(ctx, snapshot, names); err != nil {
		return err
	}
	for _, name := range names {
		if err := s.copyPlacement(ctx, dir, name, snapshot, m); err != nil {
			return fmt.Errorf("placement %s: %w", name, s.explain(ctx, name, err))
		}
	}
	return detach(ctx, snapshot)
}

// explain has a part that could not be read checked, and says so in place of ClickHouse's long message.
func (s Source) explain(ctx context.Context, placement string, failure error) error {
	if writer.BucketFailed(failure) {
		return fmt.Errorf("%w, and a backup must hold its months: %s", cold.ErrDown, writer.Brief(failure))
	}
	if parts := writer.Suspects(s.Placements.Suspect(ctx, placement, failure)); len(parts) > 0 {
		return holdings.Incomplete("the part %s cannot be read", parts[0])
	}
	return failure
}

func (s Source) copyPlacement(ctx context.Context, dir, name string, snapshot *store.DB, m *Manifest) error {
	placement, err := placements.Find(ctx, snapshot, name)
	if err != nil {
		return err
	}
	site, err := s.Placements.Open(ctx, name)
	if err != nil {
		return err
	}
	cut, err := store.Get[writer.Cut](ctx, snapshot,
		`SELECT loaded_seq, (SELECT coalesce(max(id), '') FROM batches) AS last_batch FROM loader_state WHERE placement = $1`, name)
	if err != nil {
		return err
	}
	events, err := site.CountEvents(ctx, cut)
	if err != nil {
		return err
	}
	m.Events, m.Placements = m.Events+events, append(m.Placements, Placement{name, placement.Server, events})
	if err := s.copyWhole(ctx, dir, site, snapshot, cut); err != nil {
		return err
	}
	// Days may have left the index of seen ids before it was copied.
	forgotten, err := store.Get[uint64](ctx, s.DB, `SELECT forgotten_seq FROM loader_state WHERE placement = $1`, name)
	if err == nil {
		_, err = snapshot.Exec(ctx, `UPDATE loader_state SET forgotten_seq = $2 WHERE placement = $1`, name, min(forgotten, cut.LoadedSeq))
	}
	return err
}

// copyWhole refuses a placement that lacks anything, since the backup would pass for a good one.
func (s Source) copyWhole(ctx context.Context, dir string, site placements.Site, snapshot *store.DB, cut writer.Cut) error {
	keeper := holdings.Keeper{Set: s.Placements, Site: site}
	if err := keeper.Complete(ctx, snapshot); err != nil {
		return err
	}
	if err := copyTables(ctx, dir, site, cut); err != nil {
		return err
	}
	// ClickHouse may have restarted without a part meanwhile.
	return cmp.Or(keeper.Look(ctx), holdings.RequireRepaired(ctx, s.DB, site.Placement))
}

func copyTables(ctx context.Context, dir string, site placements.Site, cut writer.Cut) error {
	tables, err := site.CopiedTables(ctx)
	for i := 0; err == nil && i < len(tables); i++ {
		err = writeFile(filepath.Join(dir, site.Placement+"."+tables[i]+tableSuffix), func(file io.Writer) error {
			packer, err := zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
			if err != nil {
				return err
			}
			return errors.Join(site.CopyOut(ctx, tables[i], cut, packer), packer.Close())
		})
	}
	return err
}

// detach takes out of the snapshot what speaks of things that the backup lacks: processes, the folder, gold, databases, buckets and Kafka.
func detach(ctx context.Context, snapshot *store.DB) error {
	return snapshot.Tx(ctx, func(tx *store.Tx) error {
		for _, statement := range []string{
			`DELETE FROM leases`,
			`DELETE FROM shared_folder`,
			`DELETE FROM placements WHERE NOT ready`,
			`UPDATE placements SET bound = FALSE, address = '', cold_policy = '', cold_volume = '', cold_recalled = FALSE,
				cold_months = '[]', cold_outage = '', cold_failure = '', cold_moved_at = 0`,
		} {
			if _, err := tx.Exec(ctx, statement); err != nil {
				return err
			}
		}
		return errors.Join(days.Detach(ctx, tx), kafka.Detach(ctx, tx))
	})
}

package backup

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"peerlens/internal/audit"
	"peerlens/internal/journal"
	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

// takingMark keeps a second backup out of the folder until the first has files there.
const takingMark = "backup-unfinished"

// Source is the installation to copy.
type Source struct {
	DB        *store.DB
	Warehouse *warehouse.Warehouse
	Audit     *audit.Log
	Journal   journal.Journal
	// Exclusively runs work while no process changes stored events.
	Exclusively func(context.Context, func(context.Context) error) error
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
	if err := s.Exclusively(ctx, func(ctx context.Context) error { return s.copyStores(ctx, dir, m) }); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(dir, takingMark)); err != nil {
		return err
	}
	return m.finish(dir)
}

func (s Source) copyStores(ctx context.Context, dir string, m *Manifest) (err error) {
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
	cut, err := store.Get[warehouse.Cut](ctx, snapshot,
		`SELECT loaded_seq, (SELECT coalesce(max(id), '') FROM batches) AS last_batch FROM loader_state`)
	if err != nil {
		return err
	}
	if m.Events, err = s.Warehouse.CountEvents(ctx, cut); err != nil {
		return err
	}
	if err := s.copyTables(ctx, dir, cut); err != nil {
		return err
	}
	return s.detach(ctx, snapshot, cut)
}

func (s Source) copyTables(ctx context.Context, dir string, cut warehouse.Cut) error {
	tables, err := s.Warehouse.CopiedTables(ctx)
	for i := 0; err == nil && i < len(tables); i++ {
		err = writeFile(filepath.Join(dir, tables[i]+tableSuffix), func(file io.Writer) error {
			packer, err := zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
			if err != nil {
				return err
			}
			return errors.Join(s.Warehouse.CopyOut(ctx, tables[i], cut, packer), packer.Close())
		})
	}
	return err
}

// detach takes out of the snapshot what speaks of things that the backup lacks: processes, rollups,
// and the days that left the index of seen ids before it was copied.
func (s Source) detach(ctx context.Context, snapshot *store.DB, cut warehouse.Cut) error {
	forgotten, err := store.Get[uint64](ctx, s.DB, `SELECT forgotten_seq FROM loader_state`)
	if err != nil {
		return err
	}
	return snapshot.Tx(ctx, func(tx *store.Tx) error {
		for _, statement := range []string{
			`DELETE FROM leases`,
			`DELETE FROM gold_discards`,
			`UPDATE gold_days SET build = 0, version = version + 1, own_version = version + 1, rest_until = 0`,
		} {
			if _, err := tx.Exec(ctx, statement); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `UPDATE loader_state SET forgotten_seq = $1`, min(forgotten, cut.LoadedSeq))
		return err
	})
}

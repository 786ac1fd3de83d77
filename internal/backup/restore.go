package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

// restoringMark is in a data folder from the first write of a restore until after its last.
const restoringMark = "restore-unfinished"

// CheckFinished refuses a data folder that holds part of a restore, or that is a backup itself.
func CheckFinished(data string) error {
	if !missing(filepath.Join(data, restoringMark)) {
		return fmt.Errorf("%s holds a restore that has not finished; if it was interrupted, empty the folder and restore again", data)
	}
	if !missing(filepath.Join(data, "silver"+tableSuffix)) {
		return fmt.Errorf("%s is a backup and no data folder; use 'peerlens restore'", data)
	}
	return nil
}

// Unpack begins a restore, by copying all but the tables into data, which must be new or empty.
// The folder fails CheckFinished until Finish.
func (b Backup) Unpack(data string) error {
	if err := claim(data, restoringMark); err != nil {
		return err
	}
	for name := range b.Files {
		if strings.HasSuffix(name, tableSuffix) {
			continue
		}
		if err := copyFile(filepath.Join(b.Dir, name), filepath.Join(data, name)); err != nil {
			return err
		}
	}
	return nil
}

// Finish lets a restored data folder be opened.
func Finish(data string) error {
	return errors.Join(os.Remove(filepath.Join(data, restoringMark)), syncPath(data))
}

// Fill copies the tables into a warehouse, which must be empty.
func (b Backup) Fill(ctx context.Context, w *warehouse.Warehouse) error {
	tables, err := w.CopiedTables(ctx)
	if err != nil {
		return err
	}
	if err := requireEmpty(ctx, w, tables); err != nil {
		return err
	}
	for name := range b.Files {
		if table, ok := strings.CutSuffix(name, tableSuffix); ok {
			if err := b.fillTable(ctx, w, table, tables); err != nil {
				return err
			}
		}
	}
	events, err := w.CountRows(ctx, "silver")
	if err == nil && events != b.Events {
		err = fmt.Errorf("the backup should hold %d events, and gave %d", b.Events, events)
	}
	return err
}

func requireEmpty(ctx context.Context, w *warehouse.Warehouse, tables []string) error {
	owner, err := w.Installation(ctx)
	var rows uint64
	for i := 0; err == nil && rows == 0 && i < len(tables); i++ {
		rows, err = w.CountRows(ctx, tables[i])
	}
	if err == nil && (owner != "" || rows > 0) {
		err = errors.New("the ClickHouse database is not empty; name a new one with --clickhouse")
	}
	return err
}

func (b Backup) fillTable(ctx context.Context, w *warehouse.Warehouse, table string, known []string) error {
	if !slices.Contains(known, table) {
		return fmt.Errorf("the backup holds the table %q, which the warehouse lacks", table)
	}
	file, err := os.Open(filepath.Join(b.Dir, table+tableSuffix))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	rows, err := zstd.NewReader(file)
	if err != nil {
		return err
	}
	defer rows.Close()
	return w.CopyIn(ctx, table, rows)
}

// SkipSequence moves the sequence numbers past any that the lost installation can have handed out.
// The loader must be running, with nothing left to load.
//
// The next number is the time in microseconds. No installation stores a million events a second for long, so
// that is above the lost one's, even if that was itself restored from this same backup.
func SkipSequence(ctx context.Context, db *store.DB) error {
	// A number that the loader did not load itself makes it write out its index of seen ids.
	// The index can then jump along, and no later start has to search the gap.
	if _, err := db.Exec(ctx, `UPDATE loader_state SET claimed_seq = claimed_seq + 1, loaded_seq = loaded_seq + 1`); err != nil {
		return err
	}
	for {
		behind, err := store.Get[int64](ctx, db, `SELECT loaded_seq - seen_seq FROM loader_state`)
		if err != nil {
			return err
		}
		if behind == 0 {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	next := db.Now().UnixMicro()
	moved, err := db.Exec(ctx, `UPDATE loader_state SET claimed_seq = $1, loaded_seq = $1, seen_seq = $1 WHERE claimed_seq < $1`, next)
	if err == nil && moved == 0 {
		err = errors.New("this machine's clock is behind the backup; set it, and restore again")
	}
	return err
}

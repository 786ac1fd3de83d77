package bulk

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"time"

	"peerlens/exports"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/query"
)

// progressEvery is how often a writer records its progress, and so learns that it should stop.
const progressEvery = time.Second

// unmade is the SQL condition for the file that dayFile.key names, as long as its writer is wanted.
const unmade = `export_id = $1 AND day = $2 AND version = $3 AND made_at = 0`

func (f dayFile) key(more ...any) []any { return append([]any{f.ExportID, f.Day, f.Version}, more...) }

// makeFile writes one day. The draft exists before the rows are read, so Remake removes any that can hold old values.
// A file for a bucket is a draft here first too, so a slow bucket holds neither memory nor a warehouse connection.
func (s *Service) makeFile(ctx context.Context, e Export, f dayFile) error {
	out, err := s.folder.create(e.ID, f.date())
	if err != nil {
		return err
	}
	defer out.discard()
	f.MadeAt = store.At(s.db.Now())
	cut, err := s.writeRows(ctx, e, &f, out)
	if err != nil {
		return err
	}
	if f.Bytes, err = out.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	if e.DestinationID == "" {
		err = out.Sync()
	} else if err = s.noteProgress(ctx, f); err == nil && f.RowsDone > 0 {
		err = s.upload(ctx, e, e.fileName(f), io.NewSectionReader(out, 0, f.Bytes), f.Bytes)
	}
	if err != nil {
		return err
	}
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE bulk_exports SET truncated = truncated OR $2 WHERE id = $1`, e.ID, cut); err != nil {
			return err
		}
		if f.RowsDone == 0 {
			return store.Swap(ctx, tx, `DELETE FROM bulk_files WHERE `+unmade, f.key()...)
		}
		err := store.Swap(ctx, tx, `UPDATE bulk_files SET rows_total = $4, rows_done = $4, bytes = $5, sha256 = $6, retention_class = $7, made_at = $8
			WHERE `+unmade, f.key(f.RowsDone, f.Bytes, f.SHA256, f.RetentionClass, f.MadeAt)...)
		if err != nil || e.DestinationID != "" {
			return err
		}
		return out.publish()
	})
}

// writeRows writes the day's rows and describes them in f. It reports whether the plan's history
// has moved past some of them since they were counted.
func (s *Service) writeRows(ctx context.Context, e Export, f *dayFile, out io.Writer) (cut bool, err error) {
	from, to := f.Day, store.At(f.Day.Time().Add(day))
	if !e.Daily {
		from, to = max(from, e.RangeFrom), min(to, e.RangeTo)
	}
	if slices.Contains(e.TablePlan.V.Whole, f.Day) {
		e.AfterSeq = 0
	}
	sum := sha256.New()
	w := newWriter(io.MultiWriter(out, sum), e)
	f.RowsDone, f.RetentionClass = 0, event.AggregateLong
	noted := time.Now()
	err = s.query.StreamRows(ctx, e.principal(), e.ProjectID, e.selection("export.read", from, to), func(extent query.Extent) query.BlockWriter {
		cut = extent.Truncated && extent.Total < f.RowsTotal
		return func(rows *query.Block) error {
			f.count(rows)
			if err := w.Write(rows); err != nil || time.Since(noted) < progressEvery {
				return err
			}
			noted = time.Now()
			return s.noteProgress(ctx, *f)
		}
	})
	if err == nil {
		err = w.Close()
	}
	f.SHA256 = hex.EncodeToString(sum.Sum(nil))
	return cut, err
}

func (f *dayFile) count(rows *query.Block) {
	f.RowsDone += int64(rows.Len())
	classes := rows.Texts("retention_class")
	for key := range classes.Spans {
		class := event.RetentionClass(classes.Value(key))
		if slices.Index(event.RetentionClasses, class) < slices.Index(event.RetentionClasses, f.RetentionClass) &&
			slices.Contains(classes.Keys, int32(key)) {
			f.RetentionClass = class
		}
	}
}

func (s *Service) noteProgress(ctx context.Context, f dayFile) error {
	return store.Swap(ctx, s.db, `UPDATE bulk_files SET rows_done = $4 WHERE `+unmade, f.key(f.RowsDone)...)
}

func newWriter(out io.Writer, e Export) exports.FileWriter {
	if e.Format != exports.CSV {
		return exports.NewFileWriter(out, e.Format, exports.CSVOptions{})
	}
	zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	return gzipWriter{exports.NewFileWriter(zipped, e.Format, exports.CSVOptions{Raw: e.Raw}), zipped}
}

type gzipWriter struct {
	exports.FileWriter
	zipped *gzip.Writer
}

func (w gzipWriter) Close() error { return errors.Join(w.FileWriter.Close(), w.zipped.Close()) }

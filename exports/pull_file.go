package exports

import (
	"context"
	"fmt"
	"io"
	"time"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/core/plan"
	"peerlens/query"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV     Format = "csv"
	Parquet Format = "parquet"
	// Iceberg is Parquet as an Apache Iceberg table needs it. Only a daily export has it.
	Iceberg Format = "iceberg"
)

// ContentType returns the format's media type.
func (f Format) ContentType() string {
	if f == Parquet {
		return "application/vnd.apache.parquet"
	}
	return "text/csv; charset=utf-8"
}

// FileWriter turns events into a file, which is whole once Close returns nil.
type FileWriter interface {
	Write(*query.Block) error
	Close() error
}

// NewFileWriter starts a file. options apply to CSV only.
func NewFileWriter(out io.Writer, format Format, options CSVOptions) FileWriter {
	if format == Parquet || format == Iceberg {
		return newParquetWriter(out, format)
	}
	return newCSVWriter(out, options)
}

// File describes a pull that is about to be written.
type File struct {
	Name, ContentType string
	query.Extent
	// NextSince is set for an incremental pull.
	NextSince string
}

// PullFile streams events into the writer that open returns. open is called only if the pull is allowed.
// After an error, what was written is not the whole, and the caller must not let it pass for that.
func (s *Service) PullFile(ctx context.Context, p auth.Principal, projectID string, what Pull, format Format, options CSVOptions, open func(File) io.Writer) error {
	selection, err := s.selection(projectID, what)
	if err != nil {
		return s.query.Refuse(ctx, p, query.PullRequest, projectID, err)
	}
	selection.Format, selection.Limiter = string(format), s.pulls
	if format == Parquet {
		selection.Feature = plan.Parquet
	}
	return s.inTurn(ctx, p, query.PullRequest, projectID, func() error {
		var w FileWriter
		began := store.At(s.db.Now())
		if err := s.query.StreamRows(ctx, p, projectID, selection, func(extent query.Extent) query.BlockWriter {
			file := File{Name: "events." + string(format), ContentType: format.ContentType(), Extent: extent}
			if selection.Incremental {
				file.NextSince = s.since(projectID, extent.Through, began)
			} else {
				file.Name = fmt.Sprintf("events-%s-%s.%s", extent.From.Format(time.DateOnly), extent.To.Add(-time.Millisecond).Format(time.DateOnly), format)
			}
			w = NewFileWriter(open(file), format, options)
			return w.Write
		}); err != nil {
			return err
		}
		return w.Close()
	})
}

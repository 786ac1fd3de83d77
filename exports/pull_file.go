package exports

import (
	"context"
	"fmt"
	"io"
	"time"

	"peerlens/auth"
	"peerlens/query"
)

// File describes a pull that is about to be written.
type File struct {
	Name, ContentType string
	query.Extent
}

// PullCSV streams a range as CSV into the writer that open returns. open is called only if the pull is allowed.
// After an error, what was written is not the whole, and the caller must not let it pass for that.
func (s *Service) PullCSV(ctx context.Context, p auth.Principal, projectID string, during query.Range, options CSVOptions, open func(File) io.Writer) error {
	var w *csvWriter
	err := s.query.StreamRows(ctx, p, projectID, query.Selection{Range: during, Format: "csv", Limiter: s.pulls}, func(extent query.Extent) query.RowWriter {
		name := fmt.Sprintf("events-%s-%s.csv", extent.From.Format(time.DateOnly), extent.To.Add(-time.Millisecond).Format(time.DateOnly))
		w = newCSVWriter(open(File{Name: name, ContentType: "text/csv; charset=utf-8", Extent: extent}), options)
		return w.Write
	})
	if err != nil {
		return err
	}
	return w.Close()
}

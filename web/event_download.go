package web

import (
	"io"

	"peerlens/exports"
	"peerlens/internal/httpapi"
)

// downloadEvents streams the range's events. The byte-order mark makes spreadsheets read them as UTF-8.
func (c *Console) downloadEvents(r *request) error {
	v, err := parseView(r)
	if err != nil {
		return err
	}
	return c.Exports.PullFile(r.ctx, r.principal, r.project.ID, exports.Pull{Range: v.queryRange()}, exports.CSV, exports.CSVOptions{BOM: true}, func(file exports.File) io.Writer {
		return httpapi.Download(r, file.Name, file.ContentType)
	})
}

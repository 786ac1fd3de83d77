package query

import (
	"context"

	"peerlens/internal/audit"
	"peerlens/internal/fleet"
	"peerlens/query/internal/reader"
)

func (sc *scope) selectAcross(ctx context.Context, s reader.Statement, row func(reader.Scan) error) error {
	r, err := sc.service.readers.Get(ctx, fleet.Main)
	if err != nil {
		return err
	}
	return r.platform.Select(ctx, audit.Platform, s, row)
}

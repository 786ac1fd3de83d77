package query

import (
	"context"
	"slices"

	"peerlens/auth"
	"peerlens/query/internal/linked"
)

// With so little room, funnels of a few thousand events take several scans, as large ones do.
func init() { maxGatheredBytes = 100 << 10 }

// AskHeavyTiles is AskTiles with time for so many reads of single tiles. A read that names the heavy field is refused,
// as it would be if its values took gigabytes.
func (s *Service) AskHeavyTiles(ctx context.Context, p auth.Principal, projectID string, tiles []Tile, reads int, heavy string) ([]TileAnswer, error) {
	late := func() bool { reads--; return reads < 0 }
	return s.askTiles(ctx, p, projectID, Range{Period: "7d"}, nil, tiles, late, func(sc *scope, ctx context.Context, questions ...*asking) error {
		for _, a := range questions {
			if slices.ContainsFunc(a.fields(), func(f field) bool { return f.name == heavy }) {
				return linked.TooHeavy()
			}
		}
		return sc.answer(ctx, questions...)
	})
}

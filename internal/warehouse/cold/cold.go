// Package cold moves old months of silver to a bucket, as a volume of one of ClickHouse's storage policies.
// docs/operate/cold-storage.md is the manual.
//
// A cold part is still a part of silver, so reads, purges, backups and moves between placements need nothing new.
// What they need from here is to tell an outage of the bucket from damage, and to know when old objects are gone.
package cold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"peerlens/internal/control/store"
	"peerlens/internal/warehouse/engine"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

const (
	probeTimeout = 20 * time.Second
	// probedParts is how many parts in a row must lack an object before the bucket is doubted.
	probedParts = 3
)

// ErrDown says that cold months cannot be read.
var ErrDown = errors.New("cold storage does not answer")

// Setting is where a placement's server keeps cold months. Its Volume is empty if it does not.
type Setting struct {
	writer.Volume
	// Recalled says that the operator wants them all on the local disk.
	Recalled bool
	// BuiltIn says that the server is the built-in engine.
	BuiltIn bool
}

// SettingOf returns a placement's setting. Only placements on the built-in engine ever use its bucket.
func SettingOf(ctx context.Context, set *placements.Set, placement string) (Setting, error) {
	s, err := store.Find[Setting](ctx, set.DB, "placement", `SELECT s.cold_policy AS policy, s.cold_volume AS name, s.cold_recalled AS recalled,
		s.name = $2 AS built_in FROM placements p JOIN placements s ON s.name = p.server WHERE p.name = $1`, placement, placements.Main)
	if s.BuiltIn = s.BuiltIn && set.Engine != nil; s.BuiltIn && set.Engine.HasBucket() {
		s.Volume = writer.Volume{Policy: engine.Cold, Name: engine.Cold}
	}
	return s, err
}

// Parts is a placement's silver at one moment. It has no parts if the placement has no cold storage.
type Parts struct {
	Setting
	site placements.Site
	all  []writer.PlacedPart
}

// List looks at where a placement's parts are. It works during an outage.
func List(ctx context.Context, set *placements.Set, site placements.Site) (p Parts, err error) {
	p.site = site
	if p.Setting, err = SettingOf(ctx, set, site.Placement); err == nil && p.Policy != "" {
		p.all, err = site.PlacedParts(ctx, p.Volume)
	}
	return p, err
}

func (p Parts) cold() []writer.PlacedPart {
	return slices.DeleteFunc(slices.Clone(p.all), func(part writer.PlacedPart) bool { return !part.Cold })
}

// Has reports whether a part is cold.
func (p Parts) Has(part writer.Part) bool {
	return part.Table == "silver" && slices.ContainsFunc(p.all, func(other writer.PlacedPart) bool { return other.Cold && other.Name == part.Name })
}

// Stretches returns the time of each month that has a cold part.
func (p Parts) Stretches() (stretches []writer.Stretch) {
	for _, part := range p.cold() {
		stretches = append(stretches, part.Month().During())
	}
	return slices.Compact(stretches)
}

// Probe returns ErrDown, with its cause, unless every replica can read from the bucket or has nothing there.
func (p Parts) Probe(ctx context.Context) error {
	byReplica := map[int][]writer.PlacedPart{}
	for _, part := range slices.SortedFunc(slices.Values(p.cold()), func(a, b writer.PlacedPart) int { return cmp.Compare(a.Bytes, b.Bytes) }) {
		byReplica[part.Replica] = append(byReplica[part.Replica], part)
	}
	for _, parts := range byReplica {
		if err := p.probe(ctx, parts[:min(len(parts), probedParts)]); err != nil {
			return err
		}
	}
	return nil
}

func (p Parts) probe(ctx context.Context, parts []writer.PlacedPart) (err error) {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, part := range parts {
		// The built-in engine is told of a missing object only if the bucket is the right one.
		if err = p.site.ReadCold(bounded, part); p.BuiltIn || !writer.ObjectMissing(err) {
			break
		}
	}
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case writer.BucketFailed(err) || bounded.Err() != nil || writer.ObjectMissing(err) && !p.BuiltIn:
		return fmt.Errorf("%w: %s", ErrDown, writer.Brief(err))
	case len(writer.Suspects(err)) > 0: // the bucket has answered, and the part is broken
		return nil
	}
	return err
}

// Probe is List and Parts.Probe.
func Probe(ctx context.Context, set *placements.Set, site placements.Site) error {
	parts, err := List(ctx, set, site)
	if err != nil {
		return err
	}
	return parts.Probe(ctx)
}

// Down reports whether a placement's cold months could not be read at the last look.
func Down(ctx context.Context, q store.Querier, placement string) (bool, error) {
	return store.Get[bool](ctx, q, `SELECT cold_outage <> '' FROM placements WHERE name = $1`, placement)
}

// Purged returns nil once nothing is left of the parts that ClickHouse has removed, or has moved elsewhere.
func Purged(ctx context.Context, set *placements.Set, site placements.Site) error {
	parts, err := List(ctx, set, site)
	if err != nil {
		return err
	}
	movedAt, err := store.Get[store.Time](ctx, set.DB, `SELECT cold_moved_at FROM placements WHERE name = $1`, site.Placement)
	if err != nil {
		return err
	}
	if movedAt != 0 {
		if running, err := site.Running(ctx, time.Since(movedAt.Time())); err != nil || running {
			return cmp.Or(err, errors.New("a read that began before a month was moved still keeps that month's old files"))
		}
	}
	switch {
	case parts.BuiltIn:
		return set.Engine.TidyBucket(ctx)
	case parts.Policy == "":
		return nil
	}
	if err := parts.Probe(ctx); err != nil {
		return err
	}
	return site.AwaitDeletes(ctx, parts.Volume)
}

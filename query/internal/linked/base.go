package linked

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"peerlens/internal/core/event"
	"peerlens/internal/warehouse/days"
	"peerlens/internal/warehouse/writer"
	"peerlens/query/internal/reader"
)

// base is a day as it was when this server read it, with the events that have arrived on it since. Memory goes on
// keeping the parts of that earlier day, which no new event outdates, and a patch makes up the difference.
type base struct {
	days.Day
	// news are in the day's order, and first is their lowest Seq.
	news  []*event.Event
	first uint64
}

func (b base) Bytes() (bytes int) {
	for _, e := range b.news {
		bytes += eventBytes(e)
	}
	return bytes
}

func baseKey(number int64) partKey { return partKey{number, "base"} }

// serves reports whether the base is behind a day, by so little that a patch is quicker than a fresh start.
func (b base) serves(now days.Day) bool {
	inGold := now.Build != 0 && now.BuiltSeq >= now.LastSeq
	return b.Counted && b.LastSeq < now.LastSeq && !inGold && now.Events-b.Events <= min(max(b.Events/32, 2000), 20_000)
}

// asOf reports whether the base has just those of its day's events that had been stored at a Seq.
func (b base) asOf(seq uint64) bool {
	return b.LastSeq <= seq && (len(b.news) == 0 || seq < b.first)
}

// setBase gives a day its base, for this reading and for later ones.
func (p *project) setBase(b base) {
	p.bases[b.Number] = b
	p.memory.keep(baseKey(b.Number), entry{b, stamp{seq: p.calendar.Days[b.Number].LastSeq}, p.calendar.LastSeq, p.reading.began})
}

// rebase takes every day as it is now.
func (p *project) rebase() {
	for _, day := range p.calendar.Days {
		p.setBase(base{Day: day})
	}
}

// findBases keeps the bases that still serve, and brings their news up to date.
func (p *project) findBases(ctx context.Context) error {
	behind, after, large := map[int64]uint64{}, uint64(math.MaxUint64), false
	for number, day := range p.calendar.Days {
		kept := p.memory.recall(baseKey(number), p.reading.began)
		b, _ := kept.value.(base)
		if !b.serves(day) {
			p.setBase(base{Day: day})
			continue
		}
		b.Build, b.BuiltSeq, b.BuiltView = day.Build, day.BuiltSeq, day.BuiltView
		if kept.seq > day.LastSeq { // a later read has come first
			b.news = slices.DeleteFunc(slices.Clone(b.news), func(e *event.Event) bool { return e.Seq > day.LastSeq })
		}
		if kept.seq >= day.LastSeq {
			p.setBase(b)
			continue
		}
		b.news = slices.Clone(b.news)
		p.bases[number], behind[number], after, large = b, kept.seq, min(after, kept.through), large || b.Events >= smallDay
	}
	if len(behind) == 0 {
		return nil
	}
	found, err := p.readNews(ctx, behind, after, large)
	for number := range behind {
		b := p.bases[number]
		if !found {
			b = base{Day: p.calendar.Days[number]}
		}
		slices.SortFunc(b.news, func(x, y *event.Event) int {
			return cmp.Or(cmp.Compare(x.OccurredAt, y.OccurredAt), strings.Compare(x.ID, y.ID), cmp.Compare(x.Seq, y.Seq))
		})
		if err == nil {
			p.setBase(b)
		}
	}
	return err
}

// readNews adds to the news of some days the events above a Seq for each, which are all above after. It takes them
// from the tail, or if a day is large from silver. A small one is as quickly read whole.
func (p *project) readNews(ctx context.Context, behind map[int64]uint64, after uint64, large bool) (found bool, err error) {
	collect := func(events []event.Event) error {
		for _, e := range events {
			number := days.Of(e.OccurredAt)
			if known, ok := behind[number]; !ok || e.Seq <= known {
				continue
			}
			if err := p.prepare(&e); err != nil {
				return err
			}
			b := p.bases[number]
			b.news, b.first = append(b.news, &e), min(cmp.Or(b.first, e.Seq), e.Seq)
			p.bases[number] = b
		}
		return nil
	}
	if events, ok := p.reading.store.tailOf(p, after); ok || !large {
		return ok, collect(events)
	}
	var params reader.Params
	names := selectsOf(everySource())
	sql := fmt.Sprintf("SELECT %s FROM silver WHERE %s AND %s AND seq > %d AND seq <= %d%s", list(names), owners(&params, []*project{p}),
		writer.OnDays(slices.Sorted(maps.Keys(behind))), after, p.calendar.LastSeq, blockSize(names))
	return true, p.reading.selectEvents(ctx, p, reader.Statement{SQL: sql, Params: &params}, names, collect)
}

// everySource returns parts that between them select all that any part does.
func everySource() (nodes []*node) {
	for _, f := range append(slices.Collect(maps.Values(plain)), sentSession, queryID, actor, anonymous, eventID, queryShape, forgotten) {
		nodes = append(nodes, f.node)
	}
	for _, document := range documents {
		nodes = append(nodes, everyMember(document).node)
	}
	return nodes
}

package query

import (
	"context"
	"encoding/binary"
	"slices"

	"peerlens/query/internal/reader"
)

const (
	// shards is how many parts the actors are divided into, by the first byte of their key.
	// One part's events fit the processor's cache, so they are quick to group.
	shards = 256
	// maxGatheredBytes bounds the events that a funnel holds at once.
	maxGatheredBytes = 256 << 20
)

// entry is an event that can fill at least one step.
type entry struct {
	// who is the key of its actor or session.
	who [2]uint64
	// stamp is the time in milliseconds, followed by a bit for each step that the event can fill.
	stamp int64
}

// sheaf is one block of the warehouse's answer, in the order of the shards.
type sheaf struct {
	// Shard n has the entries from starts[n] up to starts[n+1].
	starts  [shards + 1]int32
	entries []entry
	// actors and values run beside entries, if the funnel needs them.
	actors []int64
	values []string
	// firstStamp is that of the block's first row.
	firstStamp int64
}

// funnelBlock holds the columns of checkedFunnel.compile.
type funnelBlock struct {
	who            reader.Keys
	stamps, actors reader.Int64s
	values         reader.Texts
}

func (b *funnelBlock) columns(f checkedFunnel) []reader.Column {
	columns := []reader.Column{{Name: "who", Data: &b.who}, {Name: "stamp", Data: &b.stamps}}
	if f.minActors > 0 {
		columns = append(columns, reader.Column{Name: "actor_number", Data: &b.actors})
	}
	if f.breakdown != nil {
		columns = append(columns, reader.Column{Name: "group_value", Data: &b.values})
	}
	return columns
}

// sheaf returns the block's rows of the shards before end.
func (b *funnelBlock) sheaf(end int) *sheaf {
	s := &sheaf{firstStamp: b.stamps[0]}
	for i := range b.who {
		s.starts[int(b.who[i][0])+1]++
	}
	for n := range end {
		s.starts[n+1] += s.starts[n]
	}
	size, next := int(s.starts[end]), s.starts
	entries, actors, values := make([]entry, size), make([]int64, min(size, len(b.actors))), make([]string, min(size, b.values.Rows()))
	for i := range b.who {
		who := &b.who[i]
		if int(who[0]) >= end {
			continue
		}
		at := next[who[0]]
		next[who[0]]++
		entries[at] = entry{[2]uint64{binary.LittleEndian.Uint64(who[:]), binary.LittleEndian.Uint64(who[8:])}, b.stamps[i]}
		if len(actors) > 0 {
			actors[at] = b.actors[i]
		}
		if len(values) > 0 {
			values[at] = b.values.Row(i)
		}
	}
	s.entries, s.actors, s.values = entries, actors, values
	return s
}

// cut frees the shards from end on.
func (s *sheaf) cut(end int) {
	size := int(s.starts[end])
	s.entries = slices.Clone(s.entries[:size])
	s.actors = slices.Clone(s.actors[:min(size, len(s.actors))])
	s.values = slices.Clone(s.values[:min(size, len(s.values))])
}

func (s *sheaf) bytes() int {
	size := 4*len(s.starts) + 24*len(s.entries) + 8*len(s.actors) + 16*len(s.values)
	for _, value := range s.values {
		size += len(value)
	}
	return size
}

// harvest is all the events of the shards from first up to end.
type harvest struct {
	first, end int
	sheaves    []*sheaf
	bytes      int
}

// add keeps a block, and gives up the later half of the shards whenever the harvest is too large.
func (h *harvest) add(b *funnelBlock) error {
	added := b.sheaf(h.end)
	h.sheaves, h.bytes = append(h.sheaves, added), h.bytes+added.bytes()
	for h.bytes > maxGatheredBytes {
		if h.end-h.first == 1 {
			return funnelTooHeavy()
		}
		h.end, h.bytes = (h.first+h.end)/2, 0
		for _, s := range h.sheaves {
			s.cut(h.end)
			h.bytes += s.bytes()
		}
	}
	return nil
}

// following returns an empty harvest of the next shards, as many as are likely to fit.
func (h *harvest) following() harvest {
	width := max(1, (h.end-h.first)*(maxGatheredBytes*9/10)/max(1, h.bytes))
	return harvest{first: h.end, end: min(shards, h.end+width)}
}

// gather tallies every actor or session. It reads the range once if the events fit in memory,
// and otherwise once for each run of shards.
func (t *funnelTally) gather(ctx context.Context, sc *scope) error {
	ctx, cancel := context.WithTimeout(ctx, reader.Timeout)
	defer cancel()
	var b funnelBlock
	for h := (harvest{end: shards}); h.first < shards; h = h.following() {
		if err := sc.selectBlocks(ctx, t.compile(sc, h.first, h.end), b.columns(t.checkedFunnel), func() error { return h.add(&b) }); err != nil {
			return err
		}
		if err := t.walk(&h); err != nil {
			return err
		}
	}
	return nil
}

// selectBlocks is selectRows, a block at a time, for a read of one project.
func (sc *scope) selectBlocks(ctx context.Context, s reader.Statement, columns []reader.Column, block func() error) error {
	return sc.asTenant(ctx, func(r *reader.Reader) error { return r.SelectBlocks(ctx, sc.project.TenantID, s, columns, block) })
}

package query

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// maxWalkers bounds the cores that one funnel takes.
const maxWalkers = 8

// outcome is the best attempt of an actor or a session, and a number that stands for its actor, or 0.
type outcome struct {
	attempt
	actor int64
}

// walk tallies a harvest, several shards at once.
func (t *funnelTally) walk(h *harvest) error {
	// The warehouse's threads each read a stretch of time, so this leaves most trails in order.
	slices.SortFunc(h.sheaves, func(a, b *sheaf) int { return cmp.Compare(a.firstStamp, b.firstStamp) })
	var (
		taken    atomic.Int64
		counting sync.Mutex
		workers  errgroup.Group
	)
	for range min(runtime.GOMAXPROCS(0), maxWalkers) {
		workers.Go(func() (err error) {
			w := walker{steps: len(t.steps), windowMs: t.window.Milliseconds()}
			var g grouper
			var outcomes []outcome
			for err == nil {
				shard := h.first + int(taken.Add(1)) - 1
				if shard >= h.end {
					break
				}
				g.group(h.sheaves, shard)
				outcomes = g.appendOutcomes(outcomes[:0], &w)
				counting.Lock()
				err = t.add(outcomes)
				counting.Unlock()
			}
			return err
		})
	}
	return workers.Wait()
}

// trail is where the events of one actor or session lie among a grouper's marks.
type trail struct {
	who        [2]uint64
	size, next int32
	actor      int64
}

// grouper sorts one shard's events into trails. It keeps its buffers from one shard to the next.
type grouper struct {
	trails []trail
	marks  []mark
	// table is a hash table, with linear probing, of 1 + a trail's index. A map takes three times as long.
	table []int32
	// trailOf is the index of each entry's trail.
	trailOf []int32
}

func (g *grouper) group(sheaves []*sheaf, shard int) {
	size := 0
	for _, s := range sheaves {
		size += int(s.starts[shard+1] - s.starts[shard])
	}
	g.findTrails(sheaves, shard, size)
	start := int32(0)
	for i := range g.trails {
		g.trails[i].next, start = start, start+g.trails[i].size
	}
	g.marks = slices.Grow(g.marks[:0], size)[:size]
	n := 0
	for _, s := range sheaves {
		for i := s.starts[shard]; i < s.starts[shard+1]; i++ {
			t := &g.trails[g.trailOf[n]]
			g.marks[t.next].key = s.entries[i].stamp
			if len(s.values) > 0 {
				g.marks[t.next].value = s.values[i]
			}
			// A session counts as the least of its actors.
			if len(s.actors) > 0 && s.actors[i] != 0 && (t.actor == 0 || s.actors[i] < t.actor) {
				t.actor = s.actors[i]
			}
			t.next++
			n++
		}
	}
}

// findTrails makes a trail for each key among the shard's size entries, and fills trailOf.
func (g *grouper) findTrails(sheaves []*sheaf, shard, size int) {
	width := bits.Len(uint(size + size/2))
	table, trails, trailOf := slices.Grow(g.table[:0], 1<<width)[:1<<width], g.trails[:0], g.trailOf[:0]
	clear(table)
	// Senders choose the sessions' keys, and must not be able to choose their slots.
	mix0, mix1 := rand.Uint64()|1, rand.Uint64()|1
	for _, s := range sheaves {
		entries := s.entries[s.starts[shard]:s.starts[shard+1]]
		for i := range entries {
			who := entries[i].who
			slot := int((who[0]*mix0 + who[1]*mix1) >> (64 - width))
			for table[slot] != 0 && trails[table[slot]-1].who != who {
				slot = (slot + 1) & (len(table) - 1)
			}
			if table[slot] == 0 {
				trails = append(trails, trail{who: who})
				table[slot] = int32(len(trails))
			}
			trails[table[slot]-1].size++
			trailOf = append(trailOf, table[slot]-1)
		}
	}
	g.table, g.trails, g.trailOf = table, trails, trailOf
}

// appendOutcomes appends the outcome of each trail that has a first step.
func (g *grouper) appendOutcomes(outcomes []outcome, w *walker) []outcome {
	for _, t := range g.trails {
		marks := g.marks[t.next-t.size : t.next]
		sortMarks(marks)
		if best := w.best(marks); best.depth > 0 {
			outcomes = append(outcomes, outcome{*best, t.actor})
		}
	}
	return outcomes
}

func sortMarks(marks []mark) {
	for i := 1; i < len(marks); i++ {
		if marks[i].key <= marks[i-1].key {
			slices.SortFunc(marks, func(a, b mark) int {
				if a.key != b.key {
					return cmp.Compare(a.key, b.key)
				}
				return strings.Compare(a.value, b.value)
			})
			return
		}
	}
}

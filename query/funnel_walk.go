package query

import (
	"math/bits"
	"slices"
)

// mark is an event that can fill at least one step.
type mark struct {
	// key is the time in milliseconds, followed by a bit for each step that the event can fill.
	key int64
	// value is the breakdown's text, on an event that can fill the first step.
	value string
}

func (m mark) ms() int64           { return m.key >> MaxFunnelSteps }
func (m mark) fills(step int) bool { return m.key>>step&1 == 1 }

// attempt is a way through the first steps of a funnel. The zero attempt is none.
type attempt struct {
	depth int
	// at holds the earliest time at which the attempt can reach each step.
	at    [MaxFunnelSteps]int64
	value string
}

// beats reports whether a is preferred at a depth that both reach: it starts later, or else has the lesser value.
// Whatever b goes on to reach, a then reaches too, so only one attempt for each depth is worth keeping.
func (a *attempt) beats(b *attempt) bool {
	return b.depth == 0 || a.at[0] > b.at[0] || (a.at[0] == b.at[0] && a.value < b.value)
}

// walker finds an actor's best attempt in one pass over its events, an instant at a time.
type walker struct {
	steps    int
	windowMs int64
	// kept[d] is the preferred attempt among those that have reached d steps.
	kept [MaxFunnelSteps + 1]attempt

	// instant is the events of the present millisecond. able lists, for each step, some that can fill it.
	// The other steps use fewer than MaxFunnelSteps events, so a list of that many is as good as all.
	instant []mark
	able    [MaxFunnelSteps][]int
	// seated is the event of the instant that fills each step, or -1.
	seated [MaxFunnelSteps]int
}

// best returns the deepest attempt in sorted marks. It is valid until the next call.
func (w *walker) best(marks []mark) *attempt {
	for d := range w.kept {
		w.kept[d].depth = 0
	}
	for len(marks) > 0 {
		n := 1
		for n < len(marks) && marks[n].ms() == marks[0].ms() {
			n++
		}
		if n == 1 {
			w.advanceBy(&marks[0])
		} else {
			w.instant = marks[:n]
			w.advance()
		}
		marks = marks[n:]
	}
	d := w.steps
	for d > 0 && w.kept[d].depth == 0 {
		d--
	}
	return &w.kept[d]
}

// advanceBy is advance for an instant with one event, as nearly all are.
func (w *walker) advanceBy(m *mark) {
	ms := m.ms()
	for steps := uint(m.key & (1<<MaxFunnelSteps - 1)); steps > 1; {
		d := bits.Len(steps) - 1
		steps -= 1 << d
		if a, next := &w.kept[d], &w.kept[d+1]; a.depth > 0 && ms-a.at[0] <= w.windowMs && a.beats(next) {
			*next = *a
			next.depth, next.at[d] = d+1, ms
		}
	}
	if first := &w.kept[1]; m.fills(0) {
		first.depth, first.at[0], first.value = 1, ms, m.value
	}
}

// advance takes the kept attempts, and those that start now, as far as the instant's events allow.
func (w *walker) advance() {
	ms := w.instant[0].ms()
	for step := range w.steps {
		w.able[step] = w.able[step][:0]
		for i, m := range w.instant {
			if m.fills(step) && len(w.able[step]) < MaxFunnelSteps {
				w.able[step] = append(w.able[step], i)
			}
		}
	}
	// The deepest go first, so that none is extended twice in one instant.
	for d := w.steps - 1; d > 0; d-- {
		if a := &w.kept[d]; len(w.able[d]) > 0 && a.depth > 0 && ms-a.at[0] <= w.windowMs {
			w.keep(a, d+1, w.reach(d, -1), ms)
		}
	}
	for i, m := range w.instant {
		// Of events that can fill the same steps, the first has the least value.
		if m.fills(0) && (i == 0 || m.key != w.instant[i-1].key) {
			w.keep(&attempt{at: [MaxFunnelSteps]int64{ms}, value: m.value}, 1, w.reach(1, i), ms)
		}
	}
}

// keep offers a for each depth from first to last, all of which it reaches at ms.
func (w *walker) keep(a *attempt, first, last int, ms int64) {
	for d := first; d <= last; d++ {
		if kept := &w.kept[d]; a.beats(kept) {
			*kept = *a
			kept.depth = d
			for step := first - 1; step < d; step++ {
				kept.at[step] = ms
			}
		}
	}
}

// reach returns the depth that the instant's events, less the one that is spent, lead to from depth.
func (w *walker) reach(depth, spent int) int {
	for step := range w.seated {
		w.seated[step] = -1
	}
	for depth < w.steps {
		var moved [MaxFunnelSteps]bool
		if !w.seat(depth, spent, &moved) {
			break
		}
		depth++
	}
	return depth
}

// seat finds the step an event of its own, if need be by moving other steps to other events.
// This is the augmenting path of bipartite matching.
func (w *walker) seat(step, spent int, moved *[MaxFunnelSteps]bool) bool {
	moved[step] = true
	for _, i := range w.able[step] {
		if i == spent {
			continue
		}
		if holder := slices.Index(w.seated[:], i); holder < 0 || (!moved[holder] && w.seat(holder, spent, moved)) {
			w.seated[step] = i
			return true
		}
	}
	return false
}

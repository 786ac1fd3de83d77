package query

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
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

var errBadTrail = errors.New("the warehouse returned a funnel's events in an unknown form")

// decodeTrail appends one actor's events to marks, and sorts them. Each is its key in 8 little-endian bytes, with
// bit 62 set so that the warehouse trims none of them. With values, LENGTH:TEXT follows each key.
func decodeTrail(marks []mark, trail string, values bool) ([]mark, error) {
	for trail != "" {
		if len(trail) < 8 {
			return nil, errBadTrail
		}
		m := mark{key: int64(binary.LittleEndian.Uint64([]byte(trail[:8])) & (1<<62 - 1))}
		if trail = trail[8:]; values {
			digits, rest, _ := strings.Cut(trail, ":")
			length, err := strconv.Atoi(digits)
			if err != nil || length < 0 || length > len(rest) {
				return nil, errBadTrail
			}
			m.value, trail = rest[:length], rest[length:]
		}
		marks = append(marks, m)
	}
	slices.SortFunc(marks, func(a, b mark) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return strings.Compare(a.value, b.value)
	})
	return marks, nil
}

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
		w.instant, marks = marks[:n], marks[n:]
		w.advance()
	}
	d := w.steps
	for d > 0 && w.kept[d].depth == 0 {
		d--
	}
	return &w.kept[d]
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

package link

import (
	"cmp"
	"slices"

	"peerlens/internal/core/visit"
)

// These functions tell what was known of an event's session at its moment, so that no later event changes the answer.
// A click or conversion is known only once it is more than skew old. Until then it may have come after the event.

// DeriveKnownSessions is visit.DeriveSessions with each click or conversion at the moment when it becomes known.
// Otherwise one that was stamped before its search could put the search in a session, and so give itself away.
func DeriveKnownSessions(ms []int32, kinds []Kind, sessions []uint32, actors, anonymous IDs, start func() uint32) {
	order, known := make([]int, len(ms)), slices.Clone(ms)
	for i, kind := range kinds {
		if order[i] = i; kind >= Click {
			known[i] += skew + 1
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(known[a], known[b]), a-b) })
	derived := inOrder(sessions, order)
	actors.Of, anonymous.Of = inOrder(actors.Of, order), inOrder(anonymous.Of, order)
	visit.DeriveSessions(inOrder(known, order), derived, actors, anonymous, func(int) uint32 { return start() })
	for n, i := range order {
		sessions[i] = derived[n]
	}
}

func inOrder[T any](values []T, order []int) []T {
	ordered := make([]T, len(order))
	for n, i := range order {
		ordered[n] = values[i]
	}
	return ordered
}

// FirstKnown returns for each event 1 + the earliest event with a value, where 0 is none, that its session was known to
// have within Reach before it. Of the events of its own instant, an event knows only itself.
func FirstKnown(ms []int32, sessions IDs, kinds []Kind, values []uint32) []uint32 {
	valued, prompt := make([]uint32, len(ms)), make([]uint32, len(ms))
	for i, value := range values {
		if value != 0 && sessions.Of[i] != 0 {
			if valued[i] = uint32(i + 1); kinds[i] < Click {
				prompt[i] = valued[i]
			}
		}
	}
	first, firstPrompt := Earliest(ms, sessions, valued), Earliest(ms, sessions, prompt)
	for i := range ms {
		switch {
		case first[i] != 0 && ms[i]-ms[first[i]-1] > skew:
		case firstPrompt[i] != 0 && ms[firstPrompt[i]-1] < ms[i]:
			first[i] = firstPrompt[i]
		default:
			first[i] = valued[i]
		}
	}
	return first
}

// KnownOutcomes returns for each event how many clicks, or conversions, its session was known to have within Reach before it.
func (s Searches) KnownOutcomes(sessions IDs, kind Kind) []uint32 {
	return s.countBefore(sessions, skew, func(i int) bool { return s.kinds[i] == kind })
}

// KnownSearches is KnownOutcomes for searches that were not typed over. Whether one is a keystroke also depends on
// clicks that may be yet to come, so those are not asked for, and a search is known once it can no longer be typed over.
func (s Searches) KnownSearches(sessions IDs, index, query func(event uint32) string) []uint32 {
	roles := make([]Role, len(s.ms))
	for _, i := range s.order {
		if s.kinds[i] < Click {
			roles[i] = Counted
		}
	}
	s.DropKeystrokes(roles, sessions, index, query)
	return s.countBefore(sessions, visit.Typing, func(i int) bool { return roles[i] != 0 })
}

// countBefore returns for each event how many of its session's events count, of those more than wait before it and within Reach.
func (s Searches) countBefore(sessions IDs, wait int32, counts func(event int) bool) []uint32 {
	found, inSession, added, dropped := make([]uint32, len(s.ms)), make([]uint32, sessions.Len), 0, 0
	for i, now := range s.ms {
		for ; now-s.ms[added] > wait; added++ {
			if counts(added) {
				inSession[sessions.Of[added]]++
			}
		}
		for ; now-s.ms[dropped] > Reach; dropped++ {
			if counts(dropped) {
				inSession[sessions.Of[dropped]]--
			}
		}
		if sessions.Of[i] != 0 {
			found[i] = inSession[sessions.Of[i]]
		}
	}
	return found
}

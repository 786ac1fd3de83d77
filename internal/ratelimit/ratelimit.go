// Package ratelimit limits how often something may happen, for each key, in this process.
package ratelimit

import (
	"sync"
	"time"
)

// Window allows at most Limit uses of a key in any Span. The zero state is ready.
type Window struct {
	Limit int
	Span  time.Duration

	mu    sync.Mutex
	uses  map[string][]time.Time
	swept time.Time
}

// Take records a use and returns 0, or records nothing and returns how long to wait.
func (w *Window) Take(key string, now time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sweep(now)
	uses := w.uses[key]
	for len(uses) > 0 && now.Sub(uses[0]) >= w.Span {
		uses = uses[1:]
	}
	if len(uses) >= w.Limit {
		return uses[0].Add(w.Span).Sub(now)
	}
	w.uses[key] = append(uses, now)
	return 0
}

// sweep forgets idle keys, so that memory follows the keys in use.
func (w *Window) sweep(now time.Time) {
	if w.uses == nil {
		w.uses = map[string][]time.Time{}
	}
	if now.Sub(w.swept) < w.Span {
		return
	}
	w.swept = now
	for key, uses := range w.uses {
		if now.Sub(uses[len(uses)-1]) >= w.Span {
			delete(w.uses, key)
		}
	}
}

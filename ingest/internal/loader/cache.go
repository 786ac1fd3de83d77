package loader

import (
	"sync"
	"time"
)

const (
	maxCachedBytes = 256 << 20
	// maxCachedAge clears out what another process has taken up.
	maxCachedAge = 5 * time.Second
)

// Cache saves a job from reading back what this process has just written. It may lose any value. The zero Cache is ready.
type Cache[T any] struct {
	mu     sync.Mutex
	values map[string]cached[T]
	bytes  int
}

type cached[T any] struct {
	value  T
	bytes  int
	expiry *time.Timer
}

// Put offers a value that takes about so many bytes of memory. It then belongs to whoever takes it.
func (c *Cache[T]) Put(id string, value T, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes+bytes > maxCachedBytes {
		return
	}
	if c.values == nil {
		c.values = map[string]cached[T]{}
	}
	c.values[id] = cached[T]{value, bytes, time.AfterFunc(maxCachedAge, func() { c.Take(id) })}
	c.bytes += bytes
}

// Take removes and returns a value, or returns the zero value.
func (c *Cache[T]) Take(id string) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, ok := c.values[id]
	if ok {
		held.expiry.Stop()
		delete(c.values, id)
		c.bytes -= held.bytes
	}
	return held.value
}

package ratelimit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWindowSlides(t *testing.T) {
	w, start := Window{Limit: 2, Span: time.Minute}, time.Now()
	take := func(key string, second int) time.Duration {
		return w.Take(key, start.Add(time.Duration(second)*time.Second))
	}
	assert.Zero(t, take("a", 0))
	assert.Zero(t, take("a", 40))
	assert.Equal(t, 10*time.Second, take("a", 50))
	assert.Zero(t, take("b", 50))
	assert.Zero(t, take("a", 60))
	assert.Equal(t, 39*time.Second, take("a", 61))
	assert.Zero(t, take("c", 500))
	assert.Len(t, w.uses, 1)
}

package scan

import (
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

const (
	cacheSlots   = 1024
	maxCachedKey = 128
)

// Names reads field names and remembers a bounded number of them.
// It is safe for concurrent use. The zero Names is ready.
type Names struct {
	slots [cacheSlots]atomic.Pointer[cachedName]
}

type cachedName struct {
	key  string
	name Name
}

// Read returns what key says about its field. The caller must not change the result.
func (n *Names) Read(key string) *Name {
	// Each key has two slots, so that two frequent keys seldom keep evicting each other.
	hash := xxh3.HashString(key)
	slot := &n.slots[hash%cacheSlots]
	entry := slot.Load()
	if entry != nil && entry.key != key {
		slot = &n.slots[hash>>32%cacheSlots]
		entry = slot.Load()
	}
	if entry != nil && entry.key == key {
		return &entry.name
	}
	entry = &cachedName{key: strings.Clone(key)}
	if matches := new(Scanner).Find(key, NoHint); len(matches) > 0 {
		entry.name.Holds = matches[0].Kind
	} else {
		entry.name = readName(key)
	}
	if len(key) <= maxCachedKey {
		slot.Store(entry)
	}
	return &entry.name
}

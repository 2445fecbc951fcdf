package regex

import (
	"strings"
	"sync"
)

const (
	cacheEntries  = 256
	largestCached = 4096 // the most instructions that an entry may have
)

type cacheKey struct {
	pattern string
	opts    Options
}

// A cache is emptied when it is full: patterns that are still in use come back at once.
type cache struct {
	mu      sync.RWMutex
	entries map[cacheKey]*Regexp
}

var compiled = cache{entries: map[cacheKey]*Regexp{}}

func (c *cache) get(key cacheKey) *Regexp {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries[key]
}

func (c *cache) put(key cacheKey, re *Regexp) {
	if max(len(key.pattern), len(re.prog.insts)) > largestCached {
		return
	}
	key.pattern = strings.Clone(key.pattern) // it may be a slice of a huge input
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.entries) >= cacheEntries {
		clear(c.entries)
	}
	c.entries[key] = re
}

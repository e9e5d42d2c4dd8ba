package worker

import (
	"slices"
	"sync"
)

// cacheSize is small because an entry, such as a traced model, can be large.
const cacheSize = 4

// A cache holds the values used last, the latest at the end.
type cache struct {
	mu      sync.Mutex // guards entries
	entries []*cacheEntry
}

type cacheEntry struct {
	run, key string

	mu    sync.Mutex // held while the value is computed
	value any
}

func (a *attempt) Cached(key string, compute func() (any, error)) (any, error) {
	if a.owner.host.Run == a.run {
		if value, ok := a.owner.host.Preloaded.Load(key); ok {
			return value, nil
		}
	}
	entry := a.owner.cache.entry(a.run, key)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.value != nil {
		return entry.value, nil
	}
	value, err := compute()
	if err == nil {
		err = a.audit.Settle(a.alive)
	}
	if err == nil {
		entry.value = value
	}
	return value, err
}

func (c *cache) entry(run, key string) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := &cacheEntry{run: run, key: key}
	if i := slices.IndexFunc(c.entries, func(e *cacheEntry) bool { return e.run == run && e.key == key }); i >= 0 {
		entry = c.entries[i]
		c.entries = slices.Delete(c.entries, i, i+1)
	} else if len(c.entries) == cacheSize {
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, entry)
	return entry
}

// forget frees the values of a run that has ended.
func (c *cache) forget(run string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = slices.DeleteFunc(c.entries, func(e *cacheEntry) bool { return e.run == run })
}

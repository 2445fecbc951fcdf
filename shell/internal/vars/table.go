package vars

import (
	"iter"
	"slices"
)

// A table is an associative array. Scripts print its keys unsorted, so it has the
// hash, the size and the growth that give Bash's order.
type table struct {
	buckets []int32 // each chain's first entry, counted from 1
	entries []entry
	free    int32 // the chain of removed entries
	count   int
}

type entry struct {
	key, value string
	hash       uint32
	next       int32
}

const (
	initialBuckets = 1024
	maximumLoad    = 2
	growthFactor   = 4
)

// hashOf is FNV-1 over signed bytes.
func hashOf(key string) uint32 {
	hash := uint32(2166136261)
	for i := range len(key) {
		hash = hash*16777619 ^ uint32(int8(key[i]))
	}
	return hash
}

func (t *table) clone() *table {
	return &table{slices.Clone(t.buckets), slices.Clone(t.entries), t.free, t.count}
}

func (t *table) bucket(hash uint32) *int32 { return &t.buckets[hash&uint32(len(t.buckets)-1)] }

// link returns the link that leads to a key's entry, or nil.
func (t *table) link(key string, hash uint32) *int32 {
	if t.count == 0 {
		return nil
	}
	for link := t.bucket(hash); *link != 0; link = &t.entries[*link-1].next {
		if e := &t.entries[*link-1]; e.hash == hash && e.key == key {
			return link
		}
	}
	return nil
}

func (t *table) get(key string) (string, bool) {
	if link := t.link(key, hashOf(key)); link != nil {
		return t.entries[*link-1].value, true
	}
	return "", false
}

func (t *table) set(key, value string) {
	hash := hashOf(key)
	if link := t.link(key, hash); link != nil {
		t.entries[*link-1].value = value
		return
	}
	if t.count >= len(t.buckets)*maximumLoad {
		t.grow()
	}
	if t.free == 0 {
		t.entries = append(t.entries, entry{})
		t.free = int32(len(t.entries))
	}
	at, bucket := t.free, t.bucket(hash)
	t.free = t.entries[at-1].next
	t.entries[at-1] = entry{key, value, hash, *bucket}
	*bucket = at
	t.count++
}

func (t *table) grow() {
	old := t.buckets
	t.buckets = make([]int32, max(initialBuckets, len(old)*growthFactor))
	for _, at := range old {
		for at != 0 {
			e := &t.entries[at-1]
			bucket := t.bucket(e.hash)
			at, e.next, *bucket = e.next, *bucket, at
		}
	}
}

func (t *table) remove(key string) {
	if link := t.link(key, hashOf(key)); link != nil {
		at := *link
		*link = t.entries[at-1].next
		t.entries[at-1] = entry{next: t.free}
		t.free = at
		t.count--
	}
}

func (t *table) all() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for _, at := range t.buckets {
			for ; at != 0; at = t.entries[at-1].next {
				if !yield(t.entries[at-1].key, t.entries[at-1].value) {
					return
				}
			}
		}
	}
}

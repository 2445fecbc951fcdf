package order

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
)

// Options are the flags of sort that decide the order.
type Options struct {
	Keys      []Key
	Style     Style // for the keys that have none, or for the whole line
	Separator int   // a byte, or Blanks
	Stable    bool  // lines with equal keys stay in input order
	Unique    bool  // of lines with equal keys, only the first counts
}

// An Order compares and sorts lines. It is not safe for concurrent use.
type Order struct {
	keys      []Key
	separator int
	reverse   bool
	byLine    bool // whole lines decide between equal keys
	unique    bool
	seed      maphash.Seed
	scratch   []byte
}

// New checks the options and returns their order.
func New(options Options) (*Order, error) {
	keys := slices.Clone(options.Keys)
	if len(keys) == 0 && options.Style != (Style{Reverse: options.Style.Reverse}) {
		keys = []Key{{}}
	}
	for i := range keys {
		if keys[i].Style == (Style{}) {
			keys[i].Style = options.Style
		}
		if err := keys[i].check(); err != nil {
			return nil, err
		}
	}
	return &Order{
		keys: keys, separator: options.Separator, reverse: options.Style.Reverse, unique: options.Unique,
		byLine: len(keys) == 0 || !options.Stable && !options.Unique, seed: maphash.MakeSeed(),
	}, nil
}

func (o *Order) appendKeys(to, line []byte) []byte {
	for i := range o.keys {
		key := &o.keys[i]
		to = o.appendKey(to, key, key.find(line, o.separator))
	}
	return to
}

// A Line is a line made ready for [Order.Compare].
type Line struct {
	Text []byte
	keys []byte
}

// Load copies text into line, whose memory it reuses.
func (o *Order) Load(line *Line, text []byte) {
	line.Text, line.keys = append(line.Text[:0], text...), o.appendKeys(line.keys[:0], text)
}

// Compare returns -1, 0 or 1 as a comes before, with or after b.
func (o *Order) Compare(a, b *Line) int {
	if order := bytes.Compare(a.keys, b.keys); order != 0 || !o.byLine {
		return order
	}
	if o.reverse {
		a, b = b, a
	}
	return bytes.Compare(a.Text, b.Text)
}

// Sort yields the lines of data in order, each with the delim that it must end in.
func (o *Order) Sort(data []byte, delim byte) iter.Seq[[]byte] {
	count := bytes.Count(data, []byte{delim})
	lines := &table{data: data, starts: make([]int, 1, count+1), gap: 1}
	items := make([]item, count)
	for i := range items {
		items[i].index = i
		at := lines.starts[i]
		lines.starts = append(lines.starts, at+bytes.IndexByte(data[at:], delim)+1)
	}
	if o.reverse {
		lines.flip = ^uint64(0)
	}
	deciding := lines
	if len(o.keys) > 0 {
		deciding = o.keyTable(lines, count)
	}
	deciding.sort(items, make([]item, count), 0)
	return func(yield func([]byte) bool) {
		for i, it := range items {
			if i%readAhead == 0 {
				lines.touch(items[i:min(i+readAhead, len(items))])
			}
			if o.unique && i > 0 && bytes.Equal(deciding.at(it.index), deciding.at(items[i-1].index)) {
				continue
			}
			if !yield(data[lines.starts[it.index]:lines.starts[it.index+1]]) {
				return
			}
		}
	}
}

func (o *Order) keyTable(lines *table, count int) *table {
	const sample = 256
	keys := &table{starts: make([]int, count+1)}
	if o.byLine {
		keys.next = lines
	}
	for i := range count {
		if i == sample {
			// Growing by steps would copy the keys many times.
			keys.data = slices.Grow(keys.data, min(len(keys.data)/sample*count*5/4+count, 2*len(lines.data)))
		}
		keys.data = o.appendKeys(keys.data, lines.at(i))
		keys.starts[i+1] = len(keys.data)
	}
	return keys
}

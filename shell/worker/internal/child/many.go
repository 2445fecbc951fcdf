package child

import (
	"bytes"
	"slices"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
	"github.com/toolpipe/toolpipe/vfs"
)

func (r *remoteFS) ReadSmall(names []string) [][]byte { return r.Sift(names, regex.Sieve{}) }

var _ regex.Sifter = (*remoteFS)(nil)

func (r *remoteFS) Sift(names []string, sieve regex.Sieve) (contents [][]byte) {
	names = names[:min(len(names), wire.MaxBatch)]
	if long := slices.IndexFunc(names, func(name string) bool { return len(name) > wire.MaxPath }); long >= 0 {
		names = names[:long]
	}
	into := r.link.parent.slots.take()
	defer r.link.parent.slots.giveBack(into)
	for kept := 0; len(contents) < len(names) && kept < wire.SlotSize/2; {
		part := r.readInto(into, names[len(contents):], sieve.Needles)
		for i, text := range part {
			if len(text) > 0 && sieve.Wanted != nil && !sieve.Wanted(text) {
				text = text[:0]
			}
			part[i] = bytes.Clone(text)
			kept += len(text)
		}
		contents = append(contents, part...)
		if sieve.Wanted == nil {
			break
		}
	}
	if len(contents) == 0 {
		return [][]byte{nil}
	}
	return contents
}

func (r *remoteFS) readInto(into slot, names []string, needles regex.Needles) [][]byte {
	fields := wire.Fields{}.Texts(names).Int(int64(into.number)).Int(int64(len(needles)))
	for _, needle := range needles {
		fields = fields.Text(needle.Text).Text(needle.Fold)
	}
	in, err := r.link.ask(wire.ReadSmall, fields)
	if err != nil {
		return [][]byte{nil}
	}
	sizes := make([]int, in.Count(len(names)))
	for i := range sizes {
		sizes[i] = int(in.Int())
	}
	if inSlot := in.Bool(); inSlot {
		return vfs.SplitSmall(into.bytes, sizes)
	}
	return vfs.SplitSmall(in.Tail(), sizes)
}

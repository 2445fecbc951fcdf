package worker

import (
	"io/fs"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
	"github.com/toolpipe/toolpipe/vfs"
)

// A large batch of files is read beside the operations that follow it, on another processor. It
// comes after every write that was sent before it, and its sender waits for it, so no script can tell.
const (
	largeBatch = 32
	maxBeside  = 5
)

// A reply ends with the file that takes it past this, so it fits in a slot.
const enoughBytes = wire.SlotSize / 2

// tree returns the files unless they are wrapped, since a wrapper's own methods may refuse more.
func (s *fileServer) tree() (*vfs.FS, bool) {
	tree, isTree := s.fs.(*vfs.FS)
	return tree, isTree
}

func (s *fileServer) onReadTree(in *wire.Reader) operation {
	names := in.Texts(wire.MaxBatch)
	detail, limit := vfs.Detail(in.Count(int(vfs.NamesAndTypes))), in.Count(wire.MaxTree)
	return func() (wire.Fields, error) {
		var listings [][]fs.FileInfo
		if tree, isTree := s.tree(); isTree {
			listings = tree.ReadTree(names, detail, limit)
		}
		fields := wire.Fields(s.scratch[:0]).Int(int64(len(listings)))
		for _, infos := range listings {
			fields = fields.Infos(infos, detail)
		}
		return s.keep(fields), nil
	}
}

func (s *fileServer) onReadSmall(h wire.Header, in *wire.Reader) operation {
	names, slot := in.Texts(wire.MaxBatch), s.slot(in)
	needles := make(regex.Needles, in.Count(regex.MaxNeedles))
	for i := range needles {
		needles[i] = regex.Needle{Text: in.ShortText(regex.MaxNeedle), Fold: in.ShortText(regex.MaxNeedle)}
	}
	tree, isTree := s.tree()
	if !isTree {
		return func() (wire.Fields, error) { return contentsField(s.fs.ReadSmall(names)), nil }
	}
	return func() (wire.Fields, error) {
		if len(names) < largeBatch {
			s.sendSmall(h.ID, tree, names, needles, slot)
			return nil, errAnswered
		}
		s.beside <- struct{}{}
		s.readers.Go(func() {
			s.sendSmall(h.ID, tree, names, needles, slot)
			<-s.beside
		})
		return nil, errAnswered
	}
}

func (s *fileServer) sendSmall(id uint32, tree *vfs.FS, names []string, needles regex.Needles, slot []byte) {
	var data []byte
	var sizes []int
	if len(needles) == 0 {
		data, sizes = tree.AppendSmall(slot[:0], names, enoughBytes)
	} else {
		data, sizes = appendSifted(tree, needles, slot[:0], names)
	}
	fields := wire.Fields{}.Cause(nil).Int(int64(len(sizes)))
	for _, size := range sizes {
		fields = fields.Int(int64(size))
	}
	inSlot := slot != nil && cap(data) == cap(slot) // an append that outgrows the slot leaves it
	if inSlot {
		data = nil
	}
	_ = s.conn.Send(wire.Reply, id, fields.Bool(inSlot), data)
}

// contentsField lays out contents as sendSmall does.
func contentsField(contents [][]byte) wire.Fields {
	fields := wire.Fields{}.Int(int64(len(contents)))
	for _, content := range contents {
		size := int64(len(content))
		if content == nil {
			size = -1
		}
		fields = fields.Int(size)
	}
	fields = fields.Bool(false)
	for _, content := range contents {
		fields = append(fields, content...)
	}
	return fields
}

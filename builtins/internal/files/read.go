package files

import (
	"io"
	"io/fs"
	"sync"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/shell/command"
)

// NotStdin spells the path of a file named "-" so that it does not stand for stdin.
func NotStdin(name string) string {
	if name == "-" {
		return "./-"
	}
	return name
}

// Open is Call.Open for a name in which "-" is a file like any other.
func Open(c *command.Call, name string) (*command.Input, error) { return c.Open(NotStdin(name)) }

const streamSize = 256 << 10

var streamBuffers = sync.Pool{New: func() any { return new([streamSize]byte) }}

// Stream is io.Copy in pieces that make a round trip worth its cost.
func Stream(to io.Writer, from io.Reader) (int64, error) {
	buffer := streamBuffers.Get().(*[streamSize]byte)
	defer streamBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
}

// A Prefetch reads the small files of one folder in batches.
type Prefetch struct {
	fsys  command.FS
	infos []fs.FileInfo
	names []string
	ahead [][]byte
}

// NewPrefetch returns a Prefetch for the entries that ReadDir gave for dir.
func NewPrefetch(fsys command.FS, dir string, infos []fs.FileInfo) *Prefetch {
	p := &Prefetch{fsys: fsys}
	for _, info := range infos {
		if info.Mode().IsRegular() {
			p.infos, p.names = append(p.infos, info), append(p.names, Join(dir, info.Name()))
		}
	}
	return p
}

// Next returns a file's content, or nil if it has to be opened. Files are asked
// for in their order, and any may be skipped.
func (p *Prefetch) Next(info fs.FileInfo) (content []byte) {
	const batch = 512
	for found := false; !found && info.Mode().IsRegular() && len(p.infos) > 0; {
		found = p.infos[0].Name() == info.Name()
		if found && len(p.ahead) == 0 {
			p.ahead = p.fsys.ReadSmall(p.names[:min(len(p.names), batch)])
		}
		content = nil
		if len(p.ahead) > 0 {
			content, p.ahead = p.ahead[0], p.ahead[1:]
		}
		p.infos, p.names = p.infos[1:], p.names[1:]
	}
	return content
}

// ReadNames returns the names in a file, or in stdin for "-", each of which ends in delim.
func ReadNames(c *command.Call, file string, delim byte) (names []string, err error) {
	in, err := c.Open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	reader := lines.NewReader(in, delim)
	for name, ok := reader.Next(); ok; name, ok = reader.Next() {
		if len(name) > 0 {
			names = append(names, string(name))
		}
	}
	return names, reader.Err()
}

package sed

import (
	"errors"
	"io"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/shell/command"
)

// An input is a list of files read as one stream. It looks a line ahead only
// when asked about the end, so that a pipeline's output is not held back.
type input struct {
	*machine
	pending    []string
	file       *command.Input
	fileName   string
	reader     *lines.Reader
	unreadable bool

	name   string // of the file that the current line came from
	number int

	ahead    space
	hasAhead bool
}

func (in *input) start(names []string) { in.pending, in.number, in.hasAhead = names, 0, false }

// next returns a line that is good until the next call of any method.
func (in *input) next() (space, bool) {
	if in.atEnd() {
		return space{}, false
	}
	in.hasAhead, in.name = false, in.fileName
	in.number++
	return in.ahead, true
}

func (in *input) atEnd() bool {
	for !in.hasAhead && in.err == nil && (in.file != nil || in.openNext()) {
		in.ahead.text, in.hasAhead = in.reader.Next()
		if in.hasAhead {
			in.ahead.unended = !in.reader.Terminated()
			break
		}
		if err := in.reader.Err(); err != nil {
			in.check(fatalf("read error on %s: %s", in.fileName, command.Reason(err)))
		}
		in.close()
	}
	return !in.hasAhead
}

func (in *input) openNext() bool {
	for in.file == nil && len(in.pending) > 0 && in.err == nil {
		in.fileName, in.pending = in.pending[0], in.pending[1:]
		file, err := in.c.Open(in.fileName)
		if errors.Is(err, syscall.EISDIR) {
			in.check(fatalf("read error on %s: %s", in.fileName, command.Reason(err)))
		} else if err != nil {
			in.skip(in.fileName, err)
		}
		in.file = file
	}
	if in.file == nil {
		return false
	}
	var from io.Reader = in.file
	if in.opts.Unbuffered && in.fileName == "-" {
		from = byteAtATime{from}
	}
	in.reader.Reset(from)
	return true
}

func (in *input) skip(name string, err error) {
	in.c.Warnf("can't read %s: %s", name, command.Reason(err))
	in.unreadable = true
}

// close gives back to stdin what was read and not used, for the next command.
func (in *input) close() {
	if in.file == nil {
		return
	}
	unused := in.reader.Buffered()
	if in.hasAhead {
		unused += len(in.ahead.text)
		if !in.ahead.unended {
			unused++
		}
	}
	if in.fileName == "-" && unused > 0 {
		_, _ = in.file.Seek(-int64(unused), io.SeekCurrent) // a pipe cannot take it back
	}
	_ = in.file.Close()
	in.file = nil
}

type byteAtATime struct{ from io.Reader }

func (r byteAtATime) Read(p []byte) (int, error) { return r.from.Read(p[:min(len(p), 1)]) }

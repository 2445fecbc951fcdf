package awk

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/command"
)

// A writer holds output back until it has more than limit bytes.
type writer struct {
	name  string
	to    io.Writer
	held  []byte
	limit int
	close func() int
}

// A stream is an open redirection, in one direction.
type stream struct {
	reader *reader
	writer *writer
	serial int
}

// A streamName is a file or a command, with the way in which it is open.
type streamName struct{ mode, name string }

// The modes of output. Those of input are getline's operators.
const (
	toFile    = ">"
	toCommand = ">|"
)

const (
	fileBuffer = 16 << 10

	// stdioBuffer is how much of its output gawk holds back, which decides what
	// comes first when a program also prints to a command or to stderr.
	stdioBuffer = 4096
)

func (in *interp) register(name streamName, s *stream) {
	in.opened++
	s.serial = in.opened
	in.streams[name] = s
}

func (in *interp) write(w *writer, data []byte) {
	if w.limit == 0 {
		_, err := w.to.Write(data)
		in.checkWrite(w, err)
		return
	}
	w.held = append(w.held, data...)
	if len(w.held) > w.limit {
		in.checkWrite(w, w.flush())
	}
}

func (w *writer) flush() (err error) {
	data := w.held
	w.held = w.held[:0]
	if len(data) > 0 {
		_, err = w.to.Write(data)
	}
	return err
}

func (in *interp) checkWrite(w *writer, err error) {
	if err != nil {
		in.fatalf("print to \"%s\" failed: %s", w.name, command.Reason(err))
	}
}

// flush forgives a command that has ended, because a real pipe would have had room.
func (in *interp) flush(w *writer) {
	if err := w.flush(); !errors.Is(err, syscall.EPIPE) {
		in.checkWrite(w, err)
	}
	if w == in.stdout {
		in.call.Stdout.Flush()
	}
}

func (in *interp) flushAll() {
	in.flush(in.stdout)
	for _, name := range in.newestStreams() {
		if w := in.streams[name].writer; w != nil {
			in.flush(w)
		}
	}
}

func (in *interp) newestStreams() []streamName {
	return slices.SortedFunc(maps.Keys(in.streams), func(a, b streamName) int {
		return in.streams[b].serial - in.streams[a].serial
	})
}

// writerFor returns the destination of print > name, print >> name or print | name.
func (in *interp) writerFor(operator, name string) *writer {
	id := streamName{toFile, name}
	if operator == "|" {
		id.mode = toCommand
	}
	if s := in.streams[id]; s != nil {
		return s.writer
	}
	var w *writer
	switch {
	case name == "":
		in.fatalf("expression for `%s' redirection has null string value", operator)
	case operator == "|":
		w = in.pipeTo(name)
	case name == "/dev/stdout" || name == "/dev/fd/1" || name == "-":
		w = in.stdout
	case name == "/dev/stderr" || name == "/dev/fd/2":
		w = &writer{name: name, to: in.call.Stderr, close: func() int { return 0 }}
	case operator == ">>":
		w = in.createFile(name, os.O_APPEND)
	default:
		w = in.createFile(name, os.O_TRUNC)
	}
	in.register(id, &stream{writer: w})
	return w
}

func (in *interp) createFile(name string, flag int) *writer {
	file, err := in.call.FS.OpenFile(name, os.O_WRONLY|os.O_CREATE|flag, 0o666)
	if err != nil {
		in.fatalf("cannot redirect to `%s': %s", name, command.Reason(err))
	}
	w := &writer{name: name, to: file, limit: fileBuffer}
	w.close = func() int {
		in.checkWrite(w, file.Close())
		return 0
	}
	return w
}

func (in *interp) pipeTo(script string) *writer {
	from, to := io.Pipe()
	wait := in.start(script, command.Process{Stdin: from}, func() { go abandonPipe(from) })
	return &writer{name: script, to: to, limit: stdioBuffer, close: func() int {
		_ = to.Close()
		return wait()
	}}
}

// start runs a script beside the program, and calls ended when it has.
func (in *interp) start(script string, p command.Process, ended func()) (wait func() int) {
	in.flushAll()
	p.Args, p.Env = []string{"sh", "-c", script}, in.environment()
	status := make(chan int, 1)
	go func() {
		status <- in.call.Shell.Spawn(in.call.Ctx, p)
		ended()
	}()
	return func() int { return <-status }
}

func (in *interp) system(script string) int {
	return in.start(script, command.Process{}, func() {})()
}

// close gives the exit status of a command, 0 for a file, and -1 for neither.
func (in *interp) close(name string) int {
	for _, mode := range [...]string{toCommand, "|", toFile, "<"} {
		if id := (streamName{mode, name}); in.streams[id] != nil {
			if mode == toCommand {
				in.flush(in.stdout)
			}
			return in.closeStream(id)
		}
	}
	return in.statusOf(errors.New("close of redirection that was never opened"))
}

func (in *interp) closeStream(name streamName) (status int) {
	s := in.streams[name]
	delete(in.streams, name)
	if s.reader != nil {
		return s.reader.close()
	}
	defer func() { status = s.writer.close() }()
	if s.writer != in.stdout {
		in.flush(s.writer)
	}
	return 0
}

// closeAll closes every stream, even if closing one unwinds.
func (in *interp) closeAll() {
	defer func() {
		if len(in.streams) > 0 {
			in.closeAll()
		}
	}()
	for _, name := range in.newestStreams() {
		in.closeStream(name)
	}
}

func (in *interp) flushNamed(name string) int {
	s := in.streams[streamName{toFile, name}]
	if s == nil {
		s = in.streams[streamName{toCommand, name}]
	}
	switch {
	case s != nil:
		in.flush(s.writer)
	case name == "" || name == "/dev/stdout" || name == "/dev/stderr":
		in.flushAll()
	default:
		in.call.Warnf("warning: fflush: `%s' is not an open file, pipe or co-process", name)
		return -1
	}
	return 0
}

// statusOf turns an error into -1 and ERRNO.
func (in *interp) statusOf(err error) int {
	if err == nil {
		return 0
	}
	in.setError(err)
	return -1
}

func (in *interp) setError(err error) {
	in.global("ERRNO").value = stringValue("")
	if err != nil {
		in.global("ERRNO").text = command.Reason(err)
	}
}

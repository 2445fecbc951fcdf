package worker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
	"github.com/toolpipe/toolpipe/vfs"
)

func frame(op wire.Op, id uint32, fields wire.Fields) []byte {
	var b bytes.Buffer
	_ = wire.NewConn(nil, &b).Send(op, id, fields, nil)
	return b.Bytes()
}

// serveBytes has a parent deal with whatever a worker might send.
func serveBytes(t *testing.T, sent []byte) (*vfs.FS, error) {
	config := Config{Limits: policy.Limits{ResultMB: 1, Jobs: 1}.WithDefaults()}
	fs := vfs.New(1 << 20)
	proc := newProcess(fs, config.Limits, wire.NewConn(bytes.NewReader(sent), io.Discard))
	tools := toolFunc(func(_ context.Context, req command.Request) command.Reply {
		content, _ := req.ReadFile("-")
		return command.Reply{Stdout: content}
	})
	r := newRun(t.Context(), proc, Job{Script: shell.Script{Stdin: strings.NewReader("input")}, FS: fs, Tools: tools}, config)
	proc.run.Store(r)
	defer r.tools.shutDown()
	return fs, proc.serve()
}

var (
	openForWriting = frame(wire.Open, 1, wire.Fields{}.Text("/tmp/f").Int(int64(os.O_RDWR|os.O_CREATE)).Int(0o644))
	done           = frame(wire.Done, 0, wire.Fields{}.Bool(false).Int(0).Int(0).Text("").Bool(false).Text("/").Text(""))
	callTool       = frame(wire.RunTool, 7, wire.Fields{}.Texts([]string{"t.x"}).Text(""))

	badMessages = map[string][]byte{
		"an unknown op":         frame(200, 1, nil),
		"a parent's op":         frame(wire.Run, 0, nil),
		"a huge frame":          {0xff, 0xff, 0xff, 0x7f, byte(wire.Stdout), 0, 0, 0, 0},
		"a missing field":       frame(wire.Rename, 1, wire.Fields{}.Text("/tmp")),
		"a length past the end": frame(wire.Remove, 1, wire.Fields{}.Int(99)),
		"a long path":           frame(wire.Stat, 1, wire.Fields{}.Text(strings.Repeat("a", 5000))),
		"an unknown handle":     frame(wire.FileRead, 1, wire.Fields{}.Int(5).Int(10)),
		"a huge read":           append(bytes.Clone(openForWriting), frame(wire.FileRead, 2, wire.Fields{}.Int(1).Int(1<<40))...),
		"a negative count":      frame(wire.ReadSmall, 1, wire.Fields{}.Int(-1)),
		"a call with no name":   frame(wire.RunTool, 1, wire.Fields{}.Texts(nil).Text("")),
		"an id used twice":      bytes.Repeat(callTool, 2),
		"a status past 255":     frame(wire.Done, 0, wire.Fields{}.Bool(false).Int(256)),
		"work after the end":    append(bytes.Clone(done), openForWriting...),
	}
)

func TestABadMessageEndsTheWorkerBeforeAnythingElseIsDone(t *testing.T) {
	for name, sent := range badMessages {
		fs, err := serveBytes(t, append(bytes.Clone(sent), frame(wire.Mkdir, 9, wire.Fields{}.Text("/tmp/after").Int(0o755))...))
		if _, statErr := fs.Stat("/tmp/after"); !errors.Is(err, errBadMessage) || statErr == nil {
			t.Errorf("%s: %v; the next message was carried out: %v", name, err, statErr == nil)
		}
	}
}

func FuzzMessages(f *testing.F) {
	for _, sent := range badMessages {
		f.Add(sent)
	}
	for op := wire.Hello; op <= wire.FileClose; op++ {
		f.Add(bytes.Join([][]byte{openForWriting, callTool, frame(op, 7, wire.Fields{}.Int(1).Int(1).Int(1)),
			frame(op, 3, wire.Fields{}.Text("/tmp/f").Text("/tmp/g").Int(1).Int(1).Int(1)), done}, nil))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		if fs, _ := serveBytes(t, sent); fs.Usage() > 1<<20 {
			t.Errorf("the files hold %d bytes, past their quota", fs.Usage())
		}
	})
}

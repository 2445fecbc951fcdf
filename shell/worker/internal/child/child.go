// Package child is the worker process's side: it confines itself, then runs the
// scripts that its parent sends, asking the parent for every file and tool.
package child

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/internal/stack"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/confine"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

type worker struct {
	parent      *parent
	commands    []command.Command
	memoryBytes int64
	interrupt   context.CancelCauseFunc
	tidy        *time.Timer

	// An interactive script goes on in the shell that the last one left.
	prompt     *shell.Shell
	promptLink *link
}

// Serve runs scripts until the parent goes away.
func Serve(commands []command.Command, memoryBytes int64) {
	tuneRuntime(memoryBytes)
	shared := confine.Shared(wire.SharedSize)
	in, out, steps := confine.Self(memoryBytes)
	conn := wire.NewConn(in, out)
	conn.HoldIn(shared)
	w := &worker{parent: newParent(conn), commands: commands, memoryBytes: memoryBytes,
		interrupt: func(error) {}, tidy: time.AfterFunc(math.MaxInt64, debug.FreeOSMemory)}
	w.parent.slots.fill(shared)

	hello := wire.Fields{}.Int(int64(len(steps)))
	for _, step := range steps {
		missing := ""
		if step.Err != nil {
			missing = step.Err.Error()
		}
		hello = hello.Text(step.Name).Text(missing)
	}
	_ = conn.Send(wire.Hello, 0, hello, nil)
	w.parent.listen(w.obey)
}

func tuneRuntime(memoryBytes int64) {
	time.Local = time.UTC
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 8))
	debug.SetTraceback("none")
	// Collect seldom while there is room, and hard before the kernel's cap is near.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(memoryBytes * 6 / 10)
	// A stack grows by doubling, and both copies exist for a moment.
	debug.SetMaxStack(int(min(memoryBytes/4, math.MaxInt32)))
}

func (w *worker) obey(op wire.Op, in *wire.Reader) {
	if op == wire.Interrupt {
		w.interrupt(command.Signal{Number: int(in.Int())})
		return
	}
	var ctx context.Context
	ctx, w.interrupt = context.WithCancelCause(context.Background())
	go w.run(ctx, in)
}

func (w *worker) run(ctx context.Context, in *wire.Reader) {
	stack.Reserve()
	w.tidy.Stop()
	script := shell.Script{Source: in.Text(), Name: in.Text(), Args: in.Texts(math.MaxInt32), Env: in.Texts(math.MaxInt32), Dir: in.Text(),
		FromFile: in.Bool(), Interactive: in.Bool()}
	hasStdin, hasTools, denied := in.Bool(), in.Bool(), in.Texts(math.MaxInt32)
	config := shell.Config{Commands: w.commands,
		Limits: policy.Limits{Jobs: int(in.Int()), ParallelCalls: int(in.Int()), ScriptKB: int(in.Int())}, PID: int(in.Int())}
	hasPrograms, setup := in.Bool(), in.Setup()
	clis := in.Texts(math.MaxInt32)

	sh, link := w.prompt, w.promptLink
	if sh == nil || !script.Interactive {
		link = newLink(w.parent)
		config.FS, config.Note = &remoteFS{link: link}, link.note
		config.OnTrap, config.Running = link.trapped, link.running
		if hasTools {
			config.Tools = remoteTools{link, denied, clis}
		}
		if hasPrograms {
			config.Programs = remotePrograms{link, setup}
		}
		sh = shell.New(config)
	}
	script.Stdout, script.Stderr = &output{link, wire.Stdout}, &output{link, wire.Stderr}
	if hasStdin {
		script.Stdin = &input{link: link}
	}
	result := sh.Run(ctx, script)

	worn := false
	if script.Interactive {
		w.prompt, w.promptLink = sh, link
	} else {
		link.close()
		worn = mappedBytes() > uint64(w.memoryBytes)*3/4
	}
	w.tidy.Reset(2 * time.Second) // an idle worker gives its memory back
	_ = w.parent.conn.Send(wire.Done, 0, ending(result, worn || result.Exited && script.Interactive), nil)
}

// mappedBytes is what counts against the kernel's cap, whether or not it is in use.
func mappedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func ending(result shell.Result, worn bool) wire.Fields {
	fields := wire.Fields{}.Bool(worn).Int(int64(result.Status & 0xff)).Int(int64(result.Line)).
		Text(clip(result.Command)).Bool(result.Exited).Text(clip(result.Dir))
	if limit := result.Limit; limit != nil {
		return fields.Text(limit.Key).Int(int64(limit.Value)).Text(clip(limit.What))
	}
	return fields.Text("")
}

func clip(text string) string {
	if len(text) <= wire.MaxText {
		return text
	}
	return strings.ToValidUTF8(text[:wire.MaxText], "")
}

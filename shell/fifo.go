package shell

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
)

// A namedPipe is the shell's own. Real programs get the kernel's by the same name,
// so while an end of this one waits, a relay waits for a program at that one.
type namedPipe struct {
	*stream.Pipe
	relayEnded atomic.Pointer[chan struct{}] // of the latest relay, until an opener has waited for it
}

const (
	relayDelay  = 5 * time.Millisecond   // which spares most builtins a relay
	relayLinger = 100 * time.Millisecond // for the last one to pass on its end of file, which the next opener must not get
)

func (p *namedPipe) open(r *runner, path string, read, write bool) (*stream.File, error) {
	if ended := p.relayEnded.Swap(nil); ended != nil {
		select {
		case <-*ended:
		case <-time.After(relayLinger):
		}
	}
	if programs, lasting := r.sh.config.Programs, r.run.lasting; programs != nil && read != write {
		waiting, stop := context.WithCancel(r.ctx)
		defer stop()
		defer time.AfterFunc(relayDelay, func() { p.relay(waiting, lasting, programs, path, read) }).Stop()
	}
	return p.Open(r.ctx, read, write)
}

// relay stands in for a program that opens the other end while the shell is waiting.
func (p *namedPipe) relay(waiting, lasting context.Context, programs command.Programs, path string, toShell bool) {
	streams := []command.Stream{command.RelayData: {Kind: command.InputStream}, command.RelayJoined: {Kind: command.OutputStream}}
	if toShell {
		streams[command.RelayData].Kind = command.OutputStream
	}
	started, refusal := programs.Start(waiting, command.Launch{Path: path, Streams: streams})
	if refusal != nil {
		return
	}
	defer started.Wait()
	defer started.Close(command.RelayJoined)
	keep := context.AfterFunc(waiting, func() { started.Close(command.RelayData) })
	joined, _ := started.Read(command.RelayJoined, make([]byte, 1))
	if !keep() {
		return
	}
	ended := make(chan struct{})
	defer close(ended)
	p.relayEnded.Store(&ended)
	var end *stream.File
	if joined > 0 {
		end, _ = p.Open(waiting, !toShell, toShell)
	}
	switch program := (&realProgram{Program: started}); {
	case end == nil:
		started.Close(command.RelayData)
	case toShell:
		program.outputs.Add(1)
		program.drain(lasting, command.RelayData, end)
	default:
		program.feed(lasting, command.RelayData, end)
		_ = end.Release()
	}
}

package child

import (
	"context"
	"io"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

// remotePrograms is the parent's command.Programs. Programs change files, so whatever
// is heard from one ends the life of what has been read ahead.
type remotePrograms struct {
	link  *link
	setup command.ProgramSetup
}

const statusCannotExecute = 126

func verb(v int64) wire.Fields { return wire.Fields{}.Int(v) }

func (r remotePrograms) Setup() command.ProgramSetup { return r.setup }

func (r remotePrograms) Start(ctx context.Context, launch command.Launch) (command.Program, *command.Reply) {
	fields := verb(wire.ProgramStart).Launch(launch)
	if len(fields) > wire.MaxLaunch && !launch.IsRelay() {
		return nil, &command.Reply{Status: statusCannotExecute, Stderr: clip(launch.Args[0]) + ": Argument list too long"}
	}
	if ctx.Err() != nil {
		return nil, &command.Reply{Status: statusTerminated}
	}
	req, err := r.link.begin(wire.Program, fields, nil)
	if err != nil {
		return nil, &command.Reply{Status: statusTerminated}
	}
	p := &remoteProgram{link: r.link, id: int64(req.id)}
	defer context.AfterFunc(ctx, func() { _ = r.link.send(wire.Program, 0, p.ask(wire.ProgramCancel, 0), nil) })()
	in := <-req.replies
	p.pid = int(in.Int())
	if p.pid == 0 {
		return nil, &command.Reply{Status: int(in.Int()), Stderr: in.Text(), Note: in.Text()}
	}
	return p, nil
}

func (r remotePrograms) Processes() []command.ProcessInfo {
	defer r.link.nameChanged()
	in, _ := r.link.ask(wire.Program, verb(wire.ProgramList))
	return in.Processes()
}

func (r remotePrograms) Signal(pid, signal int) bool {
	defer r.link.nameChanged()
	in, _ := r.link.ask(wire.Program, verb(wire.ProgramSignal).Int(int64(pid)).Int(int64(signal)))
	return in.Bool()
}

type remoteProgram struct {
	link *link
	id   int64
	pid  int
}

func (p *remoteProgram) ask(v int64, stream int) wire.Fields {
	return verb(v).Int(p.id).Int(int64(stream))
}

func (p *remoteProgram) PID() int { return p.pid }

func (p *remoteProgram) Feed(stream int, data []byte) int {
	in, _ := p.link.ask(wire.Program, append(p.ask(wire.ProgramFeed, stream), data...))
	return in.Count(len(data))
}

func (p *remoteProgram) Read(stream int, into []byte) (int, error) {
	defer p.link.nameChanged()
	into = into[:min(len(into), wire.MaxChunk)]
	n, err := p.link.read(wire.Program, p.ask(wire.ProgramRead, stream).Int(int64(len(into))), into)
	if n == 0 && err == nil {
		return 0, command.ErrOutlived
	} else if err != nil {
		return 0, io.EOF
	}
	return n, nil
}

func (p *remoteProgram) Close(stream int) {
	_ = p.link.send(wire.Program, 0, p.ask(wire.ProgramClose, stream), nil)
}

func (p *remoteProgram) Wait() int {
	defer p.link.nameChanged()
	in, err := p.link.ask(wire.Program, p.ask(wire.ProgramWait, 0))
	if err != nil {
		return statusTerminated
	}
	return int(in.Int())
}

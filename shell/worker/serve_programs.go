package worker

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"golang.org/x/term"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

// Programs are a job's real programs. Whoever supplies them ends them after the run;
// an Interactive job must be given the same ones for each line.
type Programs interface {
	command.Programs

	// Settle returns once programs can see the changes that the script has made to files.
	Settle()

	// HostChanged says that a tool has been called, which may have changed a mounted folder.
	HostChanged()
}

func programSetup(job Job) (setup command.ProgramSetup) {
	if job.Programs == nil {
		return setup
	}
	setup = job.Programs.Setup()
	if stdin, ok := job.Stdin.(*os.File); ok {
		setup.AtTerminal = term.IsTerminal(int(stdin.Fd()))
	}
	return setup
}

// A programServer carries out a worker's requests about programs, each on a goroutine of
// its own. The worker asks for output only when it has room, and is answered about input
// only when that has been read, so nothing piles up on the way.
type programServer struct {
	conn *wire.Conn

	mu      sync.Mutex
	started map[uint32]*startedProgram // by the id of the request that started each
}

type startedProgram struct {
	command.Program // nil while it is being started
	cancel          context.CancelFunc
	parts           []partState // one for each stream, then one for the exit status
}

type partState uint8

const (
	partIdle partState = iota
	partBusy
	partDone
)

func (s *programServer) handle(r *run, id uint32, in *wire.Reader) error {
	programs := r.job.Programs
	if programs == nil {
		return errBadMessage
	}
	switch verb := in.Int(); verb {
	case wire.ProgramStart:
		launch := in.Launch()
		if in.Malformed() {
			return errBadMessage
		}
		return s.start(r, id, launch)
	case wire.ProgramList:
		s.reply(id, wire.Fields{}.Processes(programs.Processes()))
	case wire.ProgramSignal:
		s.reply(id, wire.Fields{}.Bool(programs.Signal(int(int32(in.Int())), in.Count(64))))
	default:
		return s.use(r, verb, id, in)
	}
	return nil
}

func (s *programServer) reply(id uint32, fields wire.Fields) {
	_ = s.conn.Send(wire.Reply, id, wire.Fields{}.Cause(nil), fields)
}

func (s *programServer) start(r *run, id uint32, launch command.Launch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Each job runs one program, and may have left others that are still writing.
	if limits := r.config.Limits; s.started[id] != nil || len(s.started) > 4*(limits.Jobs+limits.Processes) {
		return errBadMessage
	}
	ctx, cancel := context.WithCancel(r.tools.ctx)
	p := &startedProgram{cancel: cancel, parts: make([]partState, len(launch.Streams)+1)}
	for i, stream := range launch.Streams {
		if stream.Kind == command.NullStream {
			p.parts[i] = partDone
		}
	}
	if s.started == nil {
		s.started = map[uint32]*startedProgram{}
	}
	s.started[id] = p
	go func() {
		defer cancel()
		program, refusal := r.job.Programs.Start(ctx, launch)
		s.record(id, p, program)
		if refusal == nil {
			_ = s.conn.Send(wire.Reply, id, wire.Fields{}.Int(int64(program.PID())), nil)
			return
		}
		if refusal.Ends != nil {
			r.end(refusal.Ends)
		}
		r.interruptIfStopped()
		_ = s.conn.Send(wire.Reply, id, wire.Fields{}.Int(0).Int(int64(refusal.Status)).Text(refusal.Stderr).Text(refusal.Note), nil)
	}()
	return nil
}

// record notes how a start has ended. The run may have done so first.
func (s *programServer) record(id uint32, p *startedProgram, program command.Program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Program = program
	if s.started[id] != p {
		p.close()
	} else if program == nil {
		delete(s.started, id)
	}
}

// use deals with a request about one program.
func (s *programServer) use(r *run, verb int64, id uint32, in *wire.Reader) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, part := uint32(in.Int()), in.Count(command.MaxProgramFD)
	p := s.started[key]
	switch {
	case verb == wire.ProgramCancel:
		if p != nil {
			p.cancel()
		}
		return nil
	case p == nil || p.Program == nil || verb != wire.ProgramWait && part >= len(p.parts)-1:
		return errBadMessage
	case verb == wire.ProgramWait:
		part = len(p.parts) - 1
	}
	work := s.work(p, verb, part, id, in)
	if work == nil || p.parts[part] != partIdle {
		return errBadMessage
	}
	p.parts[part] = partBusy
	go func() {
		answer := work()
		s.mu.Lock()
		p.parts[part] = partIdle
		if verb == wire.ProgramWait || verb == wire.ProgramClose {
			p.parts[part] = partDone
		}
		if !slices.ContainsFunc(p.parts, func(state partState) bool { return state != partDone }) {
			delete(s.started, key)
		}
		s.mu.Unlock()
		r.interruptIfStopped()
		answer()
	}()
	return nil
}

// work returns what a request asks for, or nil. That returns what sends the answer.
func (s *programServer) work(p *startedProgram, verb int64, stream int, id uint32, in *wire.Reader) func() (answer func()) {
	number := func(n int) func() { return func() { s.reply(id, wire.Fields{}.Int(int64(n))) } }
	switch {
	case verb == wire.ProgramWait:
		return func() func() { return number(p.Wait()) }
	case verb == wire.ProgramFeed && len(in.Tail()) <= wire.MaxChunk:
		data := slices.Clone(in.Tail())
		return func() func() { return number(p.Feed(stream, data)) }
	case verb == wire.ProgramRead:
		size := in.Count(wire.MaxChunk)
		return func() func() {
			chunk := make([]byte, size)
			n, err := p.Read(stream, chunk)
			if errors.Is(err, command.ErrOutlived) {
				err = nil // it crosses as no bytes
			}
			return func() { sendRead(s.conn, id, chunk[:n], err) }
		}
	case verb == wire.ProgramClose:
		return func() func() {
			p.Close(stream)
			return func() {}
		}
	}
	return nil
}

func (p *startedProgram) close() {
	p.cancel()
	for stream := range len(p.parts) - 1 {
		if p.Program != nil {
			p.Close(stream)
		}
	}
}

func (s *programServer) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.started {
		p.close()
	}
	s.started = nil
}

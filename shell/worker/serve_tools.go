package worker

import (
	"context"
	"io/fs"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

// A toolServer carries out one run's tool calls, each on a goroutine of its own.
type toolServer struct {
	run    *run
	ctx    context.Context
	cancel context.CancelFunc
	active sync.WaitGroup

	// arriving holds the message being read, until its call takes it over.
	arriving ledger.Account

	mu    sync.Mutex
	calls map[uint32]*toolCall
}

type toolCall struct {
	cancel context.CancelFunc
	files  chan *wire.Reader
	held   ledger.Account // its arguments and files; under toolServer.mu
}

func newToolServer(ctx context.Context, r *run) *toolServer {
	s := &toolServer{run: r, calls: map[uint32]*toolCall{}}
	s.arriving.Budget = &ledger.Budget{Limit: int64(r.config.Limits.ResultMB) << 20}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

// shutDown cancels the calls in flight, and gives them a moment to record how they ended.
func (s *toolServer) shutDown() {
	s.cancel()
	s.mu.Lock()
	idle := len(s.calls) == 0
	s.mu.Unlock()
	if idle {
		return
	}
	ended := make(chan struct{})
	go func() { s.active.Wait(); close(ended) }()
	select {
	case <-ended:
	case <-time.After(500 * time.Millisecond):
	}
}

// reserve counts a message against the budget before it is read.
func (s *toolServer) reserve(size int) error {
	if !s.arriving.Add(size) {
		return &policy.LimitError{Key: "resultMB", Value: float64(s.run.config.Limits.ResultMB), What: "the arguments of the tool calls in flight are too large"}
	}
	return nil
}

func (s *toolServer) handle(h wire.Header, in *wire.Reader) error {
	defer s.arriving.Clear()
	tools := s.run.job.Tools
	if tools == nil {
		return errBadMessage
	}
	switch h.Op {
	case wire.HasTool:
		name := in.ShortText(wire.MaxPath)
		return s.begin(h.ID, func(ctx context.Context, _ *toolCall) command.Reply {
			if tools.Has(ctx, name) {
				return command.Reply{}
			}
			return command.Reply{Status: statusNotFound}
		})
	case wire.RunTool:
		args, fedBy, stdin := in.Texts(wire.MaxToolArgs), in.ShortText(wire.MaxText), in.Bool()
		if in.Malformed() || len(args) == 0 {
			return errBadMessage
		}
		return s.begin(h.ID, func(ctx context.Context, call *toolCall) command.Reply {
			if programs := s.run.job.Programs; programs != nil {
				defer programs.HostChanged()
			}
			req := s.request(ctx, h.ID, call, args, fedBy)
			req.Stdin = stdin
			return tools.Run(ctx, req)
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch call := s.calls[h.ID]; {
	case h.Op == wire.CancelTool && call != nil:
		call.cancel()
	case h.Op == wire.ToolFile && call != nil && len(call.files) == 0:
		call.held.TakeOver(&s.arriving)
		call.files <- wire.NewReader(in.Tail())
	}
	return nil
}

// begin starts work, and sends its answer once the call has given back what it held.
func (s *toolServer) begin(id uint32, work func(context.Context, *toolCall) command.Reply) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A job waits for one call at a time, but may leave behind one that it cancelled.
	if s.calls[id] != nil || len(s.calls) > 4*(s.run.config.Limits.Jobs+1) {
		return errBadMessage
	}
	if s.ctx.Err() != nil {
		go s.answer(id, command.Reply{Status: statusInterrupted})
		return nil
	}
	ctx, cancel := context.WithCancel(s.ctx)
	call := &toolCall{cancel: cancel, files: make(chan *wire.Reader, 1)}
	call.held.TakeOver(&s.arriving)
	s.calls[id] = call
	s.active.Go(func() {
		defer cancel()
		reply := work(ctx, call)
		s.mu.Lock()
		delete(s.calls, id)
		call.held.Clear()
		s.mu.Unlock()
		s.answer(id, reply)
	})
	return nil
}

func (s *toolServer) answer(id uint32, reply command.Reply) {
	if reply.Ends != nil {
		s.run.end(reply.Ends)
	}
	s.run.interruptIfStopped()
	fields := wire.Fields{}.Int(int64(reply.Status)).Text(reply.Stderr).Text(reply.Note).Bool(reply.Verbatim).Bool(reply.Wrote)
	_ = s.run.proc.conn.Send(wire.Reply, id, fields, reply.Stdout)
}

// request lets a tool command reach files through the worker, which alone knows
// the script's current folder, pipes and descriptors.
func (s *toolServer) request(ctx context.Context, id uint32, call *toolCall, args []string, fedBy string) command.Request {
	var oneAtATime sync.Mutex
	ask := func(op wire.Op, name string, content []byte) ([]byte, error) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		_ = s.run.proc.conn.Send(op, id, wire.Fields{}.Text(name), content)
		select {
		case in := <-call.files:
			fedBy = in.ShortText(wire.MaxText)
			if cause := in.Cause(); cause != nil {
				return nil, &fs.PathError{Op: "open", Path: name, Err: cause}
			}
			return in.Tail(), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return command.Request{
		Args: args,
		FedBy: func() string {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			return fedBy
		},
		ReadFile: func(name string) ([]byte, error) { return ask(wire.ToolReads, name, nil) },
		WriteFile: func(name string, content []byte) error {
			_, err := ask(wire.ToolWrites, name, content)
			return err
		},
	}
}

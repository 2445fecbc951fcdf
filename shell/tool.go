package shell

import (
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell/command"
)

func (r *runner) callTool(args []string) command.Reply {
	tools := r.sh.config.Tools
	if tools == nil {
		return command.Reply{Status: statusNotFound}
	}
	if r.run.ctx.Err() != nil && r.ctx.Err() == nil {
		text := args[0] + ": not run: once a run has been ended, its traps can call no tool"
		return command.Reply{Status: statusCannotExecute, Stderr: text, Note: text}
	}
	call := r.newInvocation(nil) // its arguments are data, and no filter
	defer call.end()
	req := command.Request{
		Args:  args,
		FedBy: func() string { return call.failures().Untested() },
		ReadFile: func(name string) ([]byte, error) {
			if name == "-" {
				return io.ReadAll(call.stdin())
			}
			return afero.ReadFile(call.FS(), name)
		},
		WriteFile: r.files().replace,
	}
	if r.sh.isCLI(args[0]) {
		if refusal := r.prepareCLI(&req); refusal != nil {
			return *refusal
		}
	}
	return tools.Run(r.ctx, req)
}

func (r *runner) deliver(reply command.Reply) int {
	for p := r.proc; reply.Wrote && p != nil; p = p.parent {
		p.wrote.Store(true)
	}
	if reply.Ends != nil {
		r.run.end(reply.Ends)
	}
	r.Poll()
	if reply.Note != "" {
		r.sh.note(reply.Note)
	}
	if reply.Stderr != "" && reply.Verbatim {
		r.printError(reply.Stderr)
	} else if reply.Stderr != "" {
		r.printError(strings.TrimSuffix(reply.Stderr, "\n") + "\n")
	}
	if len(reply.Stdout) == 0 {
		return reply.Status
	}
	if _, err := r.fd(1).Write(r.ctx, reply.Stdout); errors.Is(err, syscall.EPIPE) {
		return statusSignalled + sigPIPE
	} else if err != nil {
		r.warn("write error: " + command.Reason(err))
		return max(reply.Status, 1)
	}
	return reply.Status
}

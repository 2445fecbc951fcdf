package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// A CLI runs on the host, with a stdin that has been read to its end and none of the
// shell's variables; see [command.CLIs]. So it gets stdin only where the script has aimed
// one at it, and the script is told of what it may have meant for it in vain.

func (s *Shell) isCLI(name string) bool {
	tools, has := s.config.Tools.(command.CLIs)
	return has && slices.Contains(tools.CLIs(), name)
}

func redirectsStdin(s *tree.Stmt) bool {
	return slices.ContainsFunc(s.Redirects, func(to *tree.Redirect) bool { return to.FD == 0 && to.Variable == "" })
}

// aimStdin records whose stdin the current one is, and returns what undoes that.
func (r *runner) aimStdin(s *tree.Stmt) (undo func()) {
	outer := r.stdinOf
	r.stdinOf = s
	return func() { r.stdinOf = outer }
}

// onlyCommand returns the body of a function that merely wraps one command, or nil.
func (f *function) onlyCommand() *tree.Stmt {
	if block, ok := f.Body.Cmd.(*tree.Block); ok && len(block.Body) == 1 {
		return block.Body[0]
	}
	return nil
}

// prepareCLI returns the refusal if the call must not be made.
func (r *runner) prepareCLI(req *command.Request) *command.Reply {
	name := req.Args[0]
	const cure = "; use one of its flags, or have the person set it under cli."
	if c, simple := r.current.Cmd.(*tree.Simple); simple {
		isSetting := func(w *tree.Word) bool { return strings.Contains(w.Text, "=") }
		if len(c.Assigns) > 0 || len(c.Words) > 1 && c.Words[0].Value == "env" && isSetting(c.Words[1]) {
			text := name + ": not run, as a variable set before it would not reach it" + cure + name + ".env"
			return &command.Reply{Status: statusMisuse, Stderr: text, Note: text}
		}
	}
	prefix := cmp.Or(map[string]string{"psql": "PG", "kubectl": "KUBE"}[name], strings.ToUpper(name)+"_")
	for _, entry := range r.environ() {
		if variable, _, _ := strings.Cut(entry, "="); strings.HasPrefix(variable, prefix) && !slices.Contains(r.sh.setup.Env, entry) {
			r.sh.note(name + ": the variable " + variable + " does not reach it" + cure + name + ".env")
		}
	}
	req.Stdin = r.stdinOf == r.current && r.fd(0) != nil
	if !req.Stdin && r.stdinOf != nil && r.loops == 0 {
		if _, loop := r.stdinOf.Cmd.(*tree.While); !loop {
			r.sh.note(name + ": got no stdin, as it has no pipe or redirection of its own; to pass it on, write `cat | " + name + "`")
		}
	}
	return nil
}

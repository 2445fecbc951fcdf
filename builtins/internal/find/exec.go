package find

import (
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

func (s *search) remove(e *files.Entry) bool {
	if e.Path == "." {
		return true
	}
	s.actions++
	err := s.c.FS.Remove(e.Path)
	if s.excuses(err) {
		return true
	}
	if err != nil {
		s.c.Errorf("cannot delete ‘%s’: %s", e.Path, command.Reason(err))
	}
	return err == nil
}

// An action is one -exec, -execdir, -ok or -okdir.
type action struct {
	*search
	template   []string
	inDir, ask bool

	batch      []string
	batchDir   string
	batchBytes int
}

func (p *parser) exec(word string) (test, error) {
	p.acts = true
	a := &action{search: p.search, inDir: strings.HasSuffix(word, "dir"), ask: strings.HasPrefix(word, "-ok")}
	for i, arg := range p.args {
		batched := arg == "+" && i > 0 && !a.ask && strings.Contains(p.args[i-1], "{}")
		if arg != ";" && !batched {
			continue
		}
		a.template, p.args = p.args[:i:i], p.args[i+1:]
		switch {
		case i == 0:
			return nil, fmt.Errorf("invalid argument `;' to `%s'", word)
		case !batched:
			return a.runOne, nil
		case a.template[i-1] != "{}" || strings.Count(strings.Join(a.template, " "), "{}") > 1:
			return nil, fmt.Errorf("Only one instance of {} is supported with %s ... +, by itself and last", word)
		}
		a.template = a.template[: i-1 : i-1]
		p.atEnd = append(p.atEnd, a.flush)
		return a.gather, nil
	}
	return nil, fmt.Errorf("missing argument to `%s'", word)
}

// subject returns the folder to run in, or "" for the current one, and what {} stands for.
func (a *action) subject(e *files.Entry) (dir, name string) {
	if !a.inDir {
		return "", e.Path
	}
	name = files.Base(e.Path)
	if name != "/" {
		name = "./" + name
	}
	return files.Dir(e.Path), name
}

func (a *action) runOne(e *files.Entry) bool {
	dir, name := a.subject(e)
	args := make([]string, len(a.template))
	for i, arg := range a.template {
		args[i] = strings.ReplaceAll(arg, "{}", name)
	}
	if a.ask && !files.Confirm(a.c, "< "+args[0]+" ... "+e.Path+" > ") {
		return false
	}
	return a.spawn(dir, args)
}

func (a *action) gather(e *files.Entry) bool {
	dir, name := a.subject(e)
	if dir != a.batchDir || a.batchBytes+len(name)+1 > files.CommandLineBytes {
		a.flush()
	}
	if a.batch == nil {
		a.batch, a.batchDir, a.batchBytes = a.template, dir, len(strings.Join(a.template, " "))+1
	}
	a.batch, a.batchBytes = append(a.batch, name), a.batchBytes+len(name)+1
	return true
}

func (a *action) flush() {
	if len(a.batch) > 0 && !a.spawn(a.batchDir, a.batch) {
		a.failed = true
	}
	a.batch = nil
}

func (a *action) spawn(dir string, args []string) (succeeded bool) {
	const brokenPipe = 141
	c := a.c
	if dir != "" {
		resolved, err := c.FS.EvalSymlinks(dir)
		if err != nil {
			a.fail(dir, err)
			return false
		}
		dir = resolved
	}
	c.Stdout.Flush()
	a.actions++
	status := c.Shell.Spawn(c.Ctx, command.Process{Args: args, Dir: dir})
	if status == brokenPipe {
		c.Warnf("‘%s’ terminated by signal 13", args[0])
	}
	a.quit = a.quit || c.Ctx.Err() != nil
	return status == 0
}

package shell

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A script that is a file of the host's may source the files beside it, and read them in
// no other way; see [command.Beside].

var computedSource = lazy.Regexp(`(?m)(^|[\s;&|(])(source|\.)\s+"?\$`)

// placeScript records where $0 would lie. If the script works out a path to source, that
// folder is made, so that `cd "$(dirname "$0")" && pwd` and realpath find it.
func (r *runner) placeScript(script Script) {
	tools := r.sh.config.Tools
	if script.Name == "" || tools == nil {
		return
	}
	r.sh.scriptDir = path.Dir(path.Clean(r.files().abs(script.Name)))
	if computedSource().MatchString(script.Source) && (path.IsAbs(script.Name) || r.dir == home) && tools.Has(r.ctx, command.Beside) {
		_ = r.files().MkdirAll(r.sh.scriptDir, 0o755)
	}
}

// readSource looks in the workspace first.
func (r *runner) readSource(file string) (string, error) {
	text, err := r.readFile(file)
	if !errors.Is(err, fs.ErrNotExist) || r.sh.scriptDir == "" {
		return text, err
	}
	name, below := strings.CutPrefix(path.Clean(r.files().abs(file)), strings.TrimSuffix(r.sh.scriptDir, "/")+"/")
	if !below {
		name = path.Clean(file)
	}
	tools := r.sh.config.Tools
	if !fs.ValidPath(name) || !tools.Has(r.ctx, command.Beside) {
		return "", err
	}
	reply := tools.Run(r.ctx, command.Request{Args: []string{command.Beside, name}})
	if reply.Status != 0 {
		return "", errors.New(reply.Stderr)
	}
	return string(reply.Stdout), nil
}

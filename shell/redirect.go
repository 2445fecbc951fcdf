package shell

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// Descriptors go up to maxFD, and {name}>file takes one from firstNamedFD on.
const (
	maxFD        = 1023
	firstNamedFD = 10
)

// A savedFD is what a descriptor held before the current command changed it.
type savedFD struct {
	fd           int
	file         *stream.File
	substitution *job // the <(…) or >(…) that the descriptor was opened for
}

func (r *runner) fd(fd int) *stream.File {
	if fd < 0 || fd >= len(r.fds) {
		return nil
	}
	return r.fds[fd]
}

func (r *runner) freeFD(from int) int {
	for r.fd(from) != nil {
		from++
	}
	return from
}

// replaceFD hands a file to a descriptor, and its old one to the caller.
func (r *runner) replaceFD(fd int, file *stream.File) (old *stream.File) {
	if fd >= len(r.fds) {
		r.fds = append(r.fds, make([]*stream.File, fd+1-len(r.fds))...)
	}
	old, r.fds[fd] = r.fds[fd], file
	return old
}

// redirectFD is replaceFD until the end of the current command.
func (r *runner) redirectFD(fd int, file *stream.File) {
	r.undo = append(r.undo, savedFD{fd: fd, file: r.replaceFD(fd, file)})
}

// restoreFDs undoes the redirections made since undo had the length mark.
func (r *runner) restoreFDs(mark int) { _ = r.flushRedirects(mark) }

// flushRedirects is restoreFDs that returns the error of a write which only
// failed when its file was closed.
func (r *runner) flushRedirects(mark int) (failure error) {
	for len(r.undo) > mark {
		saved := r.undo[len(r.undo)-1]
		r.undo = r.undo[:len(r.undo)-1]
		file := r.replaceFD(saved.fd, saved.file)
		if err := file.Release(); err != nil && r.ctx.Err() == nil {
			failure = err
			r.warn("write error: " + command.Reason(err))
		}
		if saved.substitution != nil && file != nil && file.Finished() {
			select {
			case <-saved.substitution.done:
			case <-time.After(consumerPatience):
			}
		}
	}
	return failure
}

// keepFDs makes those redirections last, as exec does.
func (r *runner) keepFDs(mark int) {
	kept := slices.DeleteFunc(r.undo[mark:], func(saved savedFD) bool {
		_ = saved.file.Release()
		return saved.substitution == nil
	})
	r.undo = r.undo[:mark+len(kept)]
}

// redirect applies redirections. If one fails, it says why and sets the status.
func (r *runner) redirect(redirects []*tree.Redirect) bool {
	fed := r.fed
	for _, redirect := range redirects {
		r.fed = nil
		err := r.redirectOne(redirect)
		r.fed = fed
		if err != nil {
			r.warn(command.Describe(err))
			r.status = 1
			return false
		}
	}
	return true
}

func (r *runner) redirectOne(to *tree.Redirect) error {
	switch {
	case to.FD > maxFD:
		return badFD(strconv.Itoa(to.FD))
	case to.Body != nil:
		return r.installText(to, []byte(r.expandString(to.Body)))
	case to.Op == "<<<":
		text := r.expandString(to.Word)
		return r.installText(to, append(append(make([]byte, 0, len(text)+1), text...), '\n'))
	}
	targets := r.expandWords([]*tree.Word{to.Word})
	if len(targets) != 1 {
		return errors.New(to.Word.Text + ": ambiguous redirect")
	}
	op, target := to.Op, targets[0]
	if op == "<&" || op == ">&" {
		if strings.Trim(strings.TrimSuffix(target, "-"), "0123456789") == "" {
			return r.duplicate(to, target)
		}
		if op == "<&" || to.FD != 1 || to.Variable != "" {
			return errors.New(to.Word.Text + ": ambiguous redirect")
		}
		op = "&>"
	}
	file, err := r.openTarget(op, target)
	if err != nil {
		return err
	}
	if op[0] == '&' {
		r.redirectFD(2, file.Retain())
	}
	return r.install(to, file)
}

func badFD(fd string) error { return fmt.Errorf("%s: %s", fd, command.Reason(syscall.EBADF)) }

func (r *runner) installText(to *tree.Redirect, text []byte) error {
	file := stream.FromBytes(text)
	file.Mark(r.fed, false)
	return r.install(to, file)
}

func (r *runner) install(to *tree.Redirect, file *stream.File) error {
	if to.Variable == "" {
		r.redirectFD(to.FD, file)
		return nil
	}
	fd := r.freeFD(firstNamedFD)
	if r.options[optVarRedirClose] {
		r.redirectFD(fd, file)
	} else {
		r.replaceFD(fd, file)
	}
	return r.assignReference(to.Variable, strconv.Itoa(fd))
}

// duplicate does >&N, >&N- and >&-.
func (r *runner) duplicate(to *tree.Redirect, target string) error {
	if target == "-" && to.Variable == "" {
		r.redirectFD(to.FD, nil)
		return nil
	}
	if target == "-" {
		var text string
		if reference := tree.ParseReference(to.Variable); reference != nil {
			text = r.fetch(reference).text
		}
		fd, err := strconv.Atoi(text)
		if err != nil || fd < 0 || fd > maxFD {
			return errors.New(to.Variable + ": ambiguous redirect")
		}
		r.redirectFD(fd, nil)
		return nil
	}
	digits, moves := strings.CutSuffix(target, "-")
	from, err := strconv.Atoi(digits)
	if err == nil && from == to.FD && to.Variable == "" {
		return nil
	}
	if err != nil || r.fd(from) == nil {
		return badFD(digits)
	}
	err = r.install(to, r.fd(from).Retain())
	if moves {
		_ = r.replaceFD(from, nil).Release()
	}
	return err
}

func (r *runner) openTarget(op, name string) (*stream.File, error) {
	flag := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	switch op {
	case "<":
		flag = os.O_RDONLY
	case "<>":
		flag = os.O_RDWR | os.O_CREATE
	case ">>", "&>>":
		flag = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	case ">", "&>":
		if !r.options[optNoClobber] {
			break
		}
		if info, err := r.files().Stat(name); err != nil {
			flag |= os.O_EXCL
		} else if info.Mode().IsRegular() {
			return nil, errors.New(name + ": cannot overwrite existing file")
		}
	}
	return r.files().openStream(name, flag)
}

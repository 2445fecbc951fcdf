package find

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

func globTest(fold bool, subject func(*files.Entry) (string, bool)) func(string) (test, error) {
	return func(pattern string) (test, error) {
		matches := glob.Test(pattern, glob.Options{FoldCase: fold})
		return func(e *files.Entry) bool {
			text, ok := subject(e)
			return ok && matches(text)
		}, nil
	}
}

func (s *search) target(e *files.Entry) string {
	if !files.IsLink(e.Info) {
		return ""
	}
	target, _ := s.c.FS.Readlink(e.Path)
	return target
}

var dialects = map[string]regex.Syntax{
	"emacs": regex.Basic, "findutils-default": regex.Basic,
	"posix-basic": regex.Basic, "posix-minimal-basic": regex.Basic, "sed": regex.Basic, "ed": regex.Basic, "grep": regex.Basic,
	"posix-extended": regex.Extended, "posix-egrep": regex.Extended, "egrep": regex.Extended,
	"awk": regex.Awk, "gnu-awk": regex.Awk, "posix-awk": regex.Awk,
}

func (p *parser) setDialect(name string) (test, error) {
	if _, ok := dialects[name]; !ok {
		return nil, errBadValue
	}
	p.dialect = name
	return always, nil
}

func (p *parser) regex(pattern string, fold bool) (test, error) {
	emacs := p.dialect == "emacs" || p.dialect == "findutils-default"
	re, err := regex.Compile(pattern, regex.Options{Syntax: dialects[p.dialect], Emacs: emacs, FoldCase: fold})
	return func(e *files.Entry) bool {
		start, end, err := re.FindString(e.Path, 0)
		p.fail(e.Path, err)
		return err == nil && start == 0 && end == len(e.Path)
	}, err
}

func typeTest(subject func(*files.Entry) fs.FileInfo) func(string) (test, error) {
	return func(list string) (test, error) {
		for letter := range strings.SplitSeq(list, ",") {
			if len(letter) != 1 || !strings.Contains("fdlpscb", letter) {
				return nil, errBadValue
			}
		}
		return func(e *files.Entry) bool {
			info := subject(e)
			return info != nil && strings.IndexByte(list, files.TypeLetter(info.Mode())) >= 0
		}, nil
	}
}

// otherSide describes a link's target where the walk saw the link, and the other way round. It gives nil for a loop.
func (s *search) otherSide(e *files.Entry) fs.FileInfo {
	if files.IsLink(e.Info) || s.follow == files.FollowAll {
		info, err := files.Describe(s.c.FS, e.Path, s.follow != files.FollowAll)
		if err == nil {
			return info
		}
		if errors.Is(err, syscall.ELOOP) {
			s.fail(e.Path, err)
			return nil
		}
	}
	return e.Info
}

func (s *search) empty(e *files.Entry) bool {
	if !e.Info.IsDir() {
		return e.Info.Mode().IsRegular() && e.Info.Size() == 0
	}
	infos, err := s.c.FS.ReadDir(e.Path)
	s.fail(e.Path, err)
	return err == nil && len(infos) == 0
}

// allows judges a file as it is now, whatever other tests have seen.
func (s *search) allows(access fs.FileMode) test {
	s.details = true
	return func(e *files.Entry) bool {
		if s.actions == 0 && !files.IsLink(e.Info) {
			return e.Info.Mode()&access != 0
		}
		info, err := s.c.FS.Stat(e.Path)
		return err == nil && info.Mode()&access != 0
	}
}

// cutSign splits +N, -N or N into what comparing with N must give, and N.
func cutSign(text string) (order int, number string) {
	if number, ok := strings.CutPrefix(text, "+"); ok {
		return 1, number
	}
	if number, ok := strings.CutPrefix(text, "-"); ok {
		return -1, number
	}
	return 0, text
}

func numberTest(subject func(*files.Entry) int64) func(string) (test, error) {
	return func(text string) (test, error) {
		order, number := cutSign(text)
		n, err := strconv.ParseUint(number, 10, 63)
		if err != nil {
			return nil, errBadValue
		}
		return func(e *files.Entry) bool { return cmp.Compare(subject(e), int64(n)) == order }, nil
	}
}

func sizeTest(text string) (test, error) {
	unit := int64(512)
	if at := strings.Index("cwbkMG", text[max(len(text)-1, 0):]); text != "" && at >= 0 {
		unit, text = [...]int64{1, 2, 512, 1 << 10, 1 << 20, 1 << 30}[at], text[:len(text)-1]
	}
	return numberTest(func(e *files.Entry) int64 { return (e.Info.Size() + unit - 1) / unit })(text)
}

func permTest(text string) (test, error) {
	mode := strings.TrimPrefix(strings.TrimPrefix(text, "-"), "/")
	change, err := files.ParseMode(mode)
	if err != nil || mode[0] == '+' && strings.ContainsAny(mode, "01234567") {
		return nil, fmt.Errorf("invalid mode ‘%s’", text)
	}
	return func(e *files.Entry) bool {
		want, have := files.Bits(change.Apply(e.Info.Mode().Type(), 0)), files.Bits(e.Info.Mode())
		switch text[0] {
		case '-':
			return have&want == want
		case '/':
			return have&want != 0 || want == 0
		}
		return have == want
	}, nil
}

func ownerTest(name string) (test, error) {
	ours, known := files.LookUpOwner(name)
	if !known || name == "" {
		return nil, fmt.Errorf("‘%s’ is not the name of a known user or group", name)
	}
	return func(*files.Entry) bool { return ours }, nil
}

func (s *search) reference(name string) (fs.FileInfo, error) {
	info, err := files.Describe(s.c.FS, name, s.follow != files.FollowNone)
	if err != nil {
		return nil, fmt.Errorf("‘%s’: %s", name, command.Reason(err))
	}
	return info, nil
}

func (s *search) sameFile(name string) (test, error) {
	info, err := s.reference(name)
	return func(e *files.Entry) bool { return files.Same(e.Info, info) }, err
}

var clocks = map[byte]files.Clock{'a': files.Accessed, 'c': files.Changed, 'm': files.Modified}

// age is -mtime, which rounds an age down to days, or -mmin, which rounds it up to minutes.
func (p *parser) age(clock files.Clock, inDays bool, text string) (test, error) {
	order, number := cutSign(text)
	n, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return nil, errBadValue
	}
	now := p.now
	if p.dayStart {
		now = time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, now.Location())
	}
	return func(e *files.Entry) bool {
		age, oldest := now.Sub(clock.Of(e.Info)).Minutes(), n
		if inDays {
			age, oldest = age/(24*60), n+1
		}
		switch order {
		case 1:
			return age > oldest
		case -1:
			return age < n
		}
		return oldest-1 <= age && age <= oldest
	}, nil
}

// newer is -newerXY.
func (s *search) newer(x, y byte) func(string) (test, error) {
	return func(text string) (test, error) {
		var than time.Time
		var err error
		if y == 't' {
			if than, err = dates.Parse(text, s.now); err != nil {
				return nil, fmt.Errorf("I cannot figure out how to interpret ‘%s’ as a date or time", text)
			}
		} else {
			info, err := s.reference(text)
			if err != nil {
				return nil, err
			}
			than = clocks[y].Of(info)
		}
		clock := clocks[x]
		return func(e *files.Entry) bool { return clock.Of(e.Info).After(than) }, nil
	}
}

package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

var duCommand = command.Command{
	Name:        "du",
	Usage:       "[OPTION]... [FILE]...",
	Summary:     "Add up the space that files and folders take.",
	Differences: []string{"A file takes its size rounded up to 4 KB, and a folder 4 KB, as on ext4.", "-x does not stop at mounts."},
	Run:         runDu,
}

type duCounter struct {
	c                                                  *command.Call
	all, apparent, inodes, separate, repeats, showTime bool
	maxDepth                                           int
	threshold                                          int64
	unit                                               files.Unit
	follow                                             files.Follow
	clock                                              files.Clock
	timeStyle                                          files.TimeStyle
	exclude                                            []string
	end                                                *string
	list                                               files.Lister
	seen                                               map[uint64]bool
}

type duSum struct {
	amount int64
	latest time.Time
}

func (s *duSum) add(other duSum) {
	s.amount += other.amount
	if other.latest.After(s.latest) {
		s.latest = other.latest
	}
}

func runDu(c *command.Call) (err error) {
	du := duCounter{c: c, maxDepth: math.MaxInt, unit: files.Unit{Bytes: 1024}, seen: map[uint64]bool{}, list: files.NewLister(c.FS, true)}
	var summarize, total bool
	var namesFile string
	f := c.Flags()
	f.Bool(&summarize, "-s, --summarize", "print only a line for each operand")
	f.Bool(&total, "-c, --total", "print a grand total")
	f.String(&namesFile, "--files0-from=FILE", "take the names, each ended by NUL, from FILE")
	du.declare(f)
	names := f.Operands(".")
	switch {
	case summarize && du.all:
		return errors.New("cannot both summarize and show all entries")
	case summarize && du.maxDepth != 0 && du.maxDepth != math.MaxInt:
		return fmt.Errorf("warning: summarizing conflicts with --max-depth=%d", du.maxDepth)
	case summarize:
		du.maxDepth = 0
	}
	if namesFile != "" {
		names, err = files.ReadNames(c, namesFile, 0)
	}
	var sum duSum
	for _, name := range names {
		if info, err := files.Describe(c.FS, name, du.follow != files.FollowNone); err != nil {
			files.Fail(c, "cannot access", name, err)
		} else {
			sum.add(du.count(&files.Entry{Path: name, Info: info}))
		}
	}
	if total && err == nil {
		du.print(sum, "total")
	}
	return cmp.Or(err, c.Ctx.Err())
}

func (du *duCounter) declare(f *command.Flags) {
	f.Bool(&du.all, "-a, --all", "print files too")
	f.Int(&du.maxDepth, "-d, --max-depth=NUM", "print only down to NUM levels")
	f.Bool(&du.apparent, "--apparent-size", "add up sizes, not blocks")
	f.On("-b, --bytes", "as --apparent-size -B1", func() { du.apparent, du.unit = true, files.Unit{Bytes: 1} })
	f.On("-k", "count in KB (the default)", func() { du.unit = files.Unit{Bytes: 1 << 10} })
	f.On("-m", "count in MB", func() { du.unit = files.Unit{Bytes: 1 << 20} })
	du.unit.Declare(f, "-B, --block-size=SIZE")
	f.Bool(&du.inodes, "--inodes", "count files, not space")
	f.Bool(&du.separate, "-S, --separate-dirs", "leave subfolders out of a folder's line")
	f.Bool(&du.repeats, "-l, --count-links", "count a file once for each hard link")
	f.List(&du.exclude, "--exclude=GLOB", "leave out files that match")
	f.Func("-X, --exclude-from=FILE", "take such globs from FILE", files.AppendLines(du.c, &du.exclude))
	f.Func("-t, --threshold=SIZE", "print only from SIZE up, or with a minus up to SIZE", func(text string) (err error) {
		du.threshold, err = size.Parse(strings.TrimPrefix(text, "-"))
		if strings.HasPrefix(text, "-") {
			du.threshold = -du.threshold
		}
		return err
	})
	f.Func("--time[=WORD]", "show the latest mtime, atime or ctime", func(word string) error {
		du.showTime = true
		return du.clock.Set(word)
	})
	_ = du.timeStyle.Set("long-iso")
	f.Func("--time-style=STYLE", "full-iso, long-iso or +FORMAT", du.timeStyle.Set)
	du.follow.Declare(f)
	f.On("-D, --dereference-args", "as -H", func() { du.follow = files.FollowOperands })
	f.Accept("-x, --one-file-system", "all files count as one file system")
	du.end = files.LineEnd(f, "-0, --null")
}

func (du *duCounter) skips(e *files.Entry) bool {
	if du.c.Ctx.Err() != nil || e.Loop() != nil || files.MatchesTail(du.exclude, e.Path) {
		return true
	}
	number := files.Inode(e.Info).Number
	seen := du.seen[number]
	du.seen[number] = true
	return seen && !du.repeats
}

func (du *duCounter) count(e *files.Entry) duSum {
	if du.skips(e) {
		return duSum{}
	}
	sum := duSum{files.Allocated(e.Info), du.clock.Of(e.Info)}
	if du.inodes {
		sum.amount = 1
	} else if du.apparent {
		sum.amount = e.Info.Size()
	}
	shown := sum
	for _, child := range du.children(e) {
		part := du.count(child)
		sum.add(part)
		if !du.separate || !child.Info.IsDir() {
			shown.add(part)
		}
	}
	inRange := shown.amount >= du.threshold && (du.threshold >= 0 || shown.amount <= -du.threshold)
	if inRange && e.Depth <= du.maxDepth && (e.Depth == 0 || du.all || e.Info.IsDir()) {
		du.print(shown, e.Path)
	}
	return sum
}

func (du *duCounter) children(dir *files.Entry) (children []*files.Entry) {
	if !dir.Info.IsDir() {
		return nil
	}
	infos, err := du.list(dir.Path)
	files.Fail(du.c, "cannot read directory", dir.Path, err)
	for _, info := range infos {
		child := dir.Child(info)
		if du.follow == files.FollowAll {
			if err := child.Follow(du.c.FS); err != nil {
				files.Fail(du.c, "cannot access", child.Path, err)
				continue
			}
		}
		children = append(children, child)
	}
	return children
}

func (du *duCounter) print(sum duSum, name string) {
	unit := du.unit
	if du.inodes {
		unit.Bytes = 1
	}
	if du.showTime {
		name = du.timeStyle.Format(sum.latest, dates.Now(du.c.Shell.LookupEnv)) + "\t" + name
	}
	du.c.Stdout.WriteString(unit.Format(sum.amount) + "\t" + name + *du.end)
}

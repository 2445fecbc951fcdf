package builtins

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/order"
	"github.com/toolpipe/toolpipe/internal/text/cells"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/shell/command"
)

var lsCommand = command.Command{
	Name:    "ls",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "List files and what folders hold.",
	Differences: []string{
		"Every file belongs to agent, and takes its size rounded up to 4 KB.",
		"-U and -f list in the order of names.",
		"Names are never coloured, whatever TERM and LS_COLORS say.",
	},
	FailStatus: 2,
	Run:        runLs,
}

type lsLister struct {
	c *command.Call
	lsOptions
	list   files.Lister
	now    time.Time
	headed bool // a heading has been printed, or files before it
	minor  bool // something failed that was not an operand
}

type lsEntry struct {
	name string // as it is shown
	*files.Entry
}

func runLs(c *command.Call) error {
	ls := lsLister{c: c}
	names := ls.parse(c)
	if ls.format == lsLong {
		ls.now = dates.Now(c.Shell.LookupEnv)
	}
	ls.list = files.NewLister(c.FS, ls.needsDetails())
	operands := ls.describeOperands(names)
	ls.sort(operands)
	var plain, folders []lsEntry
	for _, e := range operands {
		if e.Info.IsDir() && !ls.foldersAsFiles {
			folders = append(folders, e)
		} else {
			plain = append(plain, e)
		}
	}
	ls.print(plain, operands)
	ls.headed = len(plain) > 0
	for _, folder := range folders {
		ls.listFolder(folder.Entry, len(names) > 1 || ls.recursive)
	}
	return cmp.Or(command.ExitIf(ls.minor && !c.Failed()), c.Ctx.Err())
}

func (ls *lsLister) needsDetails() bool {
	return ls.format == lsLong || ls.inodes || ls.blocks || ls.marks == lsAllMarks || ls.sortBy == "size" || ls.sortBy == "time"
}

func (ls *lsLister) describeOperands(names []string) (operands []lsEntry) {
	fsys := ls.c.FS
	for _, name := range names {
		info, err := files.Describe(fsys, name, ls.follow != files.FollowNone)
		if err != nil {
			files.Fail(ls.c, "cannot access", name, err)
			continue
		}
		if files.IsLink(info) && (ls.followToFolders || !ls.foldersAsFiles && ls.format != lsLong && ls.marks != lsAllMarks) {
			if target, err := fsys.Stat(name); err == nil && target.IsDir() {
				info = target
			}
		}
		operands = append(operands, lsEntry{name, &files.Entry{Path: name, Info: info}})
	}
	return operands
}

func (ls *lsLister) trouble(e *files.Entry, what string, err error) {
	if e.Depth == 0 {
		files.Fail(ls.c, what, e.Path, err)
		return
	}
	ls.minor = true
	ls.c.Warnf("%s %s: %s", what, files.Quote(e.Path), command.Reason(err))
}

func (ls *lsLister) listFolder(dir *files.Entry, heading bool) {
	c := ls.c
	if dir.Loop() != nil {
		c.Errorf("%s: not listing already-listed directory", dir.Path)
		return
	}
	infos, err := ls.list(dir.Path)
	if err != nil {
		ls.trouble(dir, "cannot open directory", err)
		return
	}
	if heading {
		if ls.headed {
			c.Stdout.WriteByte('\n')
		}
		ls.headed = true
		c.Stdout.Printf("%s:\n", ls.quote(dir.Path))
	}
	entries := ls.entries(dir, infos)
	ls.sort(entries)
	if ls.format == lsLong || ls.blocks {
		var total int64
		for _, e := range entries {
			total += files.Allocated(e.Info)
		}
		c.Stdout.Printf("total %s%c", ls.blockUnit().Format(total), ls.end)
	}
	ls.print(entries, entries)
	for _, e := range entries {
		if ls.recursive && e.Info.IsDir() && e.name != "." && e.name != ".." && c.Ctx.Err() == nil {
			ls.listFolder(e.Entry, true)
		}
	}
}

func (ls *lsLister) entries(dir *files.Entry, infos []fs.FileInfo) []lsEntry {
	entries := make([]lsEntry, 0, len(infos)+2)
	for _, dots := range []string{".", ".."} {
		if ls.dots && ls.shows(dots) {
			name := files.Join(dir.Path, dots)
			if info, err := ls.c.FS.Stat(name); err == nil {
				entries = append(entries, lsEntry{dots, &files.Entry{Path: name, Info: info}})
			}
		}
	}
	for _, info := range infos {
		if !ls.shows(info.Name()) {
			continue
		}
		e := dir.Child(info)
		if ls.follow == files.FollowAll {
			if err := e.Follow(ls.c.FS); err != nil && (ls.format == lsLong || ls.recursive) {
				ls.trouble(e, "cannot access", err)
			}
		}
		entries = append(entries, lsEntry{info.Name(), e})
	}
	return entries
}

func (ls *lsLister) shows(name string) bool {
	matches := func(pattern string) bool {
		return (name[0] != '.' || strings.HasPrefix(pattern, ".")) && glob.Match(pattern, name, glob.Options{})
	}
	if !ls.hidden && (name[0] == '.' || slices.ContainsFunc(ls.hide, matches)) {
		return false
	}
	return !slices.ContainsFunc(ls.ignore, matches)
}

func (ls *lsLister) sort(entries []lsEntry) {
	if ls.sortBy == "none" {
		return
	}
	slices.SortStableFunc(entries, func(a, b lsEntry) int {
		if ls.reverse {
			a, b = b, a
		}
		return cmp.Or(ls.compare(a, b), strings.Compare(a.name, b.name))
	})
	if ls.foldersFirst {
		rank := make(map[*files.Entry]int, len(entries))
		for _, e := range entries {
			if e.Info.IsDir() || files.IsLink(e.Info) && files.IsDir(ls.c.FS, e.Path) {
				rank[e.Entry] = -1
			}
		}
		slices.SortStableFunc(entries, func(a, b lsEntry) int { return rank[a.Entry] - rank[b.Entry] })
	}
}

func (ls *lsLister) compare(a, b lsEntry) int {
	switch ls.sortBy {
	case "size":
		return cmp.Compare(b.Info.Size(), a.Info.Size())
	case "time":
		return ls.clock.Of(b.Info).Compare(ls.clock.Of(a.Info))
	case "extension":
		return strings.Compare(path.Ext(a.name), path.Ext(b.name))
	case "version":
		return order.CompareVersions(a.name, b.name)
	case "width":
		return cells.String(a.name) - cells.String(b.name)
	}
	return 0
}

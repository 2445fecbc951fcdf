package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/order"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/shell/command"
)

var treeCommand = command.Command{
	Name:        "tree",
	Usage:       "[OPTION]... [DIRECTORY]...",
	Summary:     "Draw folders and what they hold as a tree.",
	Differences: []string{"--gitignore, --info, XML and HTML are refused.", "Globs match names, not paths.", "The total of --du counts each file once."},
	Run:         runTree,
}

type treeOptions struct {
	all, foldersOnly, follow, prune, matchFolders, foldCase bool
	include, exclude                                        []string
	maxDepth, fileLimit                                     int
	sortBy                                                  string
	reverse, foldersFirst, filesFirst                       bool

	fullPaths, noIndent, classify, quoted, json, noReport bool
	modes, owners, groups, sizes, du, dates, inodes       bool
	human                                                 int
	charset, timeFormat                                   string
}

type treeNode struct {
	*files.Entry
	name, target string
	targetInfo   fs.FileInfo // nil for a link that leads nowhere; Info for a file that is no link
	size         int64
	note         string
	children     []*treeNode
}

func (n *treeNode) isDir() bool { return n.targetInfo != nil && n.targetInfo.IsDir() }

type treeDrawer struct {
	c *command.Call
	treeOptions
	folders, files int
	status         command.Exit
}

func runTree(c *command.Call) error {
	t := treeDrawer{c: c}
	names := t.parse(c.Flags())
	if t.maxDepth == 0 {
		return errors.New("Invalid level, must be greater than 0.")
	}
	var roots []*treeNode
	for _, name := range names {
		roots = append(roots, t.readRoot(name))
	}
	if t.json {
		t.printJSON(roots)
	} else {
		t.print(roots)
	}
	return cmp.Or(c.Ctx.Err(), error(t.status))
}

func (o *treeOptions) parse(f *command.Flags) []string {
	o.maxDepth = math.MaxInt
	patterns := func(list *[]string) func(string) {
		return func(text string) { *list = append(*list, strings.Split(text, "|")...) }
	}
	f.Bool(&o.all, "-a", "show names that start with a dot")
	f.Bool(&o.foldersOnly, "-d", "show folders only")
	f.Int(&o.maxDepth, "-L LEVEL", "go down LEVEL levels at most")
	f.Each("-I GLOBS", "leave out names that match, as in 'node_modules|*.o'", patterns(&o.exclude))
	f.Each("-P GLOBS", "show only files that match", patterns(&o.include))
	f.Bool(&o.matchFolders, "--matchdirs", "with -P, show all of a folder that matches")
	f.Bool(&o.foldCase, "--ignore-case", "in globs")
	f.Bool(&o.prune, "--prune", "leave out empty folders")
	f.Int(&o.fileLimit, "--filelimit=NUM", "do not enter folders of more than NUM entries")
	f.Bool(&o.follow, "-l", "follow symbolic links to folders")
	f.Bool(&o.foldersFirst, "--dirsfirst", "put folders before files")
	f.Bool(&o.filesFirst, "--filesfirst", "put files before folders")
	f.On("-v", "sort the numbers in names by value", func() { o.sortBy = "version" })
	f.On("-t", "sort by time of modification", func() { o.sortBy = "mtime" })
	f.On("-c", "sort by time of the last change of status", func() { o.sortBy = "ctime" })
	f.Func("--sort=WORD", "name, version, size, mtime or ctime", files.OneOf(&o.sortBy, "--sort", "name", "version", "size", "mtime", "ctime"))
	f.Bool(&o.reverse, "-r", "reverse the order")
	f.Bool(&o.fullPaths, "-f", "print whole paths")
	f.Bool(&o.noIndent, "-i", "draw no lines")
	f.Bool(&o.classify, "-F", "mark folders with /, programs with * and pipes with |")
	f.Bool(&o.quoted, "-Q", "put names in double quotes")
	f.Bool(&o.modes, "-p", "show permissions")
	f.Bool(&o.owners, "-u", "show owners")
	f.Bool(&o.groups, "-g", "show groups")
	f.Bool(&o.sizes, "-s", "show sizes")
	f.On("-h", "show sizes such as 1.5K", func() { o.sizes, o.human = true, 1024 })
	f.On("--si", "as -h, in powers of 1000", func() { o.sizes, o.human = true, 1000 })
	f.On("--du", "as -s, with all that a folder holds in its size", func() { o.sizes, o.du = true, true })
	f.Bool(&o.dates, "-D", "show times")
	f.String(&o.timeFormat, "--timefmt=FORMAT", "as -D, by a format of date")
	f.Bool(&o.inodes, "--inodes", "show each file's number")
	f.Bool(&o.json, "-J", "print JSON")
	f.Bool(&o.noReport, "--noreport", "print no counts")
	f.String(&o.charset, "--charset=NAME", "draw with UTF-8 or ASCII")
	f.Accept("-n, -N, -U", "no colours, names as they are, and their order: the defaults")
	f.Refuse("--gitignore", "try -I 'node_modules|dist', or rg --files")
	f.Refuse("-C, -X, -H, --info", "try -J, or plain text")
	f.Refuse("-o FILE", "redirect with >")
	return f.Operands(".")
}

func (t *treeDrawer) readRoot(name string) *treeNode {
	info, err := t.c.FS.Stat(name)
	root := &treeNode{Entry: &files.Entry{Path: name, Info: info}, name: name, targetInfo: info}
	if err != nil {
		root.note, t.status = "error opening dir", 2
		return root
	}
	if t.fullPaths {
		root.Path = files.TrimSlashes(name)
	}
	root.size = info.Size()
	t.read(root, false)
	if root.note != "" || len(root.children) > 0 {
		t.count(root)
	}
	return root
}

func (t *treeDrawer) count(n *treeNode) {
	if n.isDir() {
		t.folders++
	} else {
		t.files++
	}
}

// read fills in a folder's children. If it matched -P, they all do.
func (t *treeDrawer) read(dir *treeNode, matched bool) {
	infos, err := t.c.FS.ReadDir(dir.Path)
	if err != nil {
		dir.note = "error opening dir"
		if dir.isDir() {
			t.status = 2
		}
		return
	}
	var children []*treeNode
	for _, info := range infos {
		if child := t.describe(dir.Child(info)); t.shows(child, matched) {
			children = append(children, child)
		}
	}
	if t.fileLimit > 0 && len(children) > t.fileLimit {
		dir.note = fmt.Sprintf("%d entries exceeds filelimit, not opening dir", len(children))
		return
	}
	for _, child := range children {
		matches := t.matchFolders && t.matches(t.include, child)
		t.enter(child, matches)
		if t.prune && !t.foldersOnly && child.isDir() && len(child.children) == 0 && !matches {
			continue
		}
		t.count(child)
		dir.children = append(dir.children, child)
		if t.du {
			dir.size += child.size
		}
	}
	slices.SortStableFunc(dir.children, t.compare)
}

func (t *treeDrawer) enter(n *treeNode, matched bool) {
	if !n.isDir() || n.Depth >= t.maxDepth || n.target != "" && !t.follow || t.c.Ctx.Err() != nil {
		return
	}
	own := n.Info
	n.Info = n.targetInfo
	if n.Loop() != nil {
		n.note = "recursive, not followed"
	} else {
		t.read(n, matched)
	}
	n.Info = own
}

func (t *treeDrawer) describe(e *files.Entry) *treeNode {
	n := &treeNode{Entry: e, name: e.Info.Name(), targetInfo: e.Info, size: e.Info.Size()}
	if files.IsLink(e.Info) {
		n.target, _ = t.c.FS.Readlink(e.Path)
		n.targetInfo, _ = t.c.FS.Stat(e.Path)
	}
	return n
}

func (t *treeDrawer) shows(n *treeNode, matched bool) bool {
	switch {
	case !t.all && n.name[0] == '.', t.foldersOnly && !n.isDir(), t.matches(t.exclude, n):
		return false
	case n.Info.IsDir() || n.isDir() && t.follow:
		return true
	}
	return len(t.include) == 0 || matched || t.matches(t.include, n)
}

func (t *treeDrawer) matches(patterns []string, n *treeNode) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern, foldersOnly := strings.CutSuffix(pattern, "/")
		return (n.isDir() || !foldersOnly) && glob.Match(pattern, n.name, glob.Options{FoldCase: t.foldCase})
	})
}

func (t *treeDrawer) compare(a, b *treeNode) int {
	if (t.foldersFirst || t.filesFirst) && a.isDir() != b.isDir() {
		if a.isDir() == t.foldersFirst {
			return -1
		}
		return 1
	}
	if t.reverse {
		a, b = b, a
	}
	byKey := 0
	switch t.sortBy {
	case "version":
		byKey = order.CompareVersions(a.name, b.name)
	case "size":
		byKey = cmp.Compare(b.size, a.size)
	case "mtime", "ctime":
		byKey = cmp.Compare(t.time(a).Unix(), t.time(b).Unix())
	}
	return cmp.Or(byKey, strings.Compare(a.name, b.name))
}

func (o *treeOptions) time(n *treeNode) time.Time {
	if o.sortBy == "ctime" {
		return files.Changed.Of(n.Info)
	}
	return n.Info.ModTime()
}

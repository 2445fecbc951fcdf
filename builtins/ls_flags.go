package builtins

import (
	"cmp"
	"strconv"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

type lsFormat int

const (
	lsLines lsFormat = iota
	lsLong
	lsColumns
	lsAcross
	lsCommas
)

const lsAllMarks = "/@|=*"

var (
	lsFormats = map[string]lsFormat{
		"single-column": lsLines, "long": lsLong, "verbose": lsLong, "vertical": lsColumns,
		"across": lsAcross, "horizontal": lsAcross, "commas": lsCommas,
	}
	lsMarks = map[string]string{"none": "", "slash": "/", "file-type": "/@|=", "classify": lsAllMarks}
)

type lsOptions struct {
	hidden, dots              bool
	hide, ignore              []string
	recursive, foldersAsFiles bool
	follow                    files.Follow
	followToFolders           bool
	sortBy                    string
	reverse, foldersFirst     bool
	clock                     files.Clock
	format                    lsFormat
	inodes, blocks            bool
	noOwner, noGroup, numeric bool
	unit                      files.Unit
	timeStyle                 files.TimeStyle
	marks, quoting            string
	hideControls              bool
	width, tab                int
	end                       byte
}

func (o *lsOptions) parse(c *command.Call) []string {
	*o = lsOptions{timeStyle: files.ListingStyle, width: 80, tab: 8, end: '\n'}
	if columns, ok := c.Shell.LookupEnv("COLUMNS"); ok {
		if n, err := strconv.Atoi(columns); err == nil && n >= 0 {
			o.width = n
		}
	}
	if style, ok := c.Shell.LookupEnv("TIME_STYLE"); ok {
		_ = o.timeStyle.Set(style)
	}
	f := c.Flags()
	o.declareSelection(f)
	o.declareOrder(f)
	o.declareLayout(f)
	o.declareNames(f)
	names := f.Operands(".")
	if o.sortBy == "" && o.clock != files.Modified && o.format != lsLong {
		o.sortBy = "time"
	}
	return names
}

func (o *lsOptions) declareSelection(f *command.Flags) {
	f.On("-a, --all", "show names that start with a dot", func() { o.hidden, o.dots = true, true })
	f.On("-A, --almost-all", "as -a, without . and ..", func() { o.hidden, o.dots = true, false })
	f.Bool(&o.foldersAsFiles, "-d, --directory", "list folders themselves, not what they hold")
	f.Bool(&o.recursive, "-R, --recursive", "list the folders below too")
	f.List(&o.ignore, "-I, --ignore=GLOB", "leave out names that match")
	f.List(&o.hide, "--hide=GLOB", "as -I, unless -a or -A is given")
	f.On("-B, --ignore-backups", "leave out names that end in ~", func() { o.ignore = append(o.ignore, "*~", ".*~") })
	f.On("-L, --dereference", "describe what symbolic links lead to", func() { o.follow = files.FollowAll })
	f.On("-H, --dereference-command-line", "as -L, for operands only", func() { o.follow = files.FollowOperands })
	f.Bool(&o.followToFolders, "--dereference-command-line-symlink-to-dir", "as -H, for folders only")
}

func (o *lsOptions) declareOrder(f *command.Flags) {
	f.On("-t", "sort by time, newest first", func() { o.sortBy = "time" })
	f.On("-S", "sort by size, largest first", func() { o.sortBy = "size" })
	f.On("-X", "sort by extension", func() { o.sortBy = "extension" })
	f.On("-v", "sort the numbers in names by value", func() { o.sortBy = "version" })
	f.On("-U", "do not sort", func() { o.sortBy = "none" })
	f.On("-f", "as -aU", func() { o.sortBy, o.hidden, o.dots = "none", true, true })
	f.Func("--sort=WORD", "sort by name, time, size, extension, version, width or none",
		files.OneOf(&o.sortBy, "--sort", "name", "time", "size", "extension", "version", "width", "none"))
	f.Bool(&o.reverse, "-r, --reverse", "reverse the order")
	f.Bool(&o.foldersFirst, "--group-directories-first", "put folders before files")
	f.On("-c", "use the time of the last change of status", func() { o.clock = files.Changed })
	f.On("-u", "use the time of access", func() { o.clock = files.Accessed })
	f.Func("--time=WORD", "use mtime, atime or ctime", o.clock.Set)
}

func (o *lsOptions) declareLayout(f *command.Flags) {
	f.On("-l", "show mode, links, owner, size and time", func() { o.format = lsLong })
	f.On("-g", "as -l, without the owner", func() { o.format, o.noOwner = lsLong, true })
	f.On("-o", "as -l, without the group", func() { o.format, o.noGroup = lsLong, true })
	f.On("-n, --numeric-uid-gid", "as -l, with numbers for owner and group", func() { o.format, o.numeric = lsLong, true })
	f.Bool(&o.noGroup, "-G, --no-group", "with -l, leave out the group")
	f.On("--full-time", "as -l --time-style=full-iso", func() { o.format, _ = lsLong, o.timeStyle.Set("full-iso") })
	f.Func("--time-style=STYLE", "full-iso, long-iso, iso, locale or +FORMAT", o.timeStyle.Set)
	oneALine := func() {
		if o.format != lsLong {
			o.format = lsLines
		}
	}
	f.On("-1", "one name a line (the default)", oneALine)
	f.On("--zero", "end each line with NUL", func() { o.end = 0; oneALine() })
	f.On("-C", "names down columns", func() { o.format = lsColumns })
	f.On("-x", "names across columns", func() { o.format = lsAcross })
	f.On("-m", "names with commas between", func() { o.format = lsCommas })
	f.Func("--format=WORD", "single-column, long, vertical, across or commas", files.ByWord(&o.format, "--format", lsFormats))
	f.Int(&o.width, "-w, --width=COLS", "the width for columns; 0 for no limit")
	f.Int(&o.tab, "-T, --tabsize=COLS", "the distance of tab stops; 0 for spaces only")
	f.Bool(&o.inodes, "-i, --inode", "show each file's number")
	f.Bool(&o.blocks, "-s, --size", "show the space that each file takes")
	o.unit.Declare(f, "--block-size=SIZE")
	f.Accept("-k, --kibibytes", "the default")
	for _, spec := range []string{"--author", "-D, --dired", "-Z, --context", "--hyperlink[=WHEN]"} {
		f.Refuse(spec, "try -l, or stat -c")
	}
}

func (o *lsOptions) declareNames(f *command.Flags) {
	f.On("-F", "mark folders with /, programs with *, links with @ and pipes with |", func() { o.marks = lsAllMarks })
	f.Func("--classify[=WHEN]", "as -F, unless WHEN is auto or never", func(when string) error {
		if when == "" || when == "always" {
			o.marks = lsAllMarks
			return nil
		}
		return files.OneOf(&when, "--classify", "auto", "never")(when)
	})
	f.On("--file-type", "as -F, without *", func() { o.marks = "/@|=" })
	f.On("-p", "mark folders with /", func() { o.marks = "/" })
	f.Func("--indicator-style=WORD", "none, slash, file-type or classify", files.ByWord(&o.marks, "--indicator-style", lsMarks))
	f.Accept("--color[=WHEN]", "there is no terminal to colour")
	f.On("-Q, --quote-name", "put names in double quotes", func() { o.quoting = "c" })
	f.On("-b, --escape", "write odd characters as C escapes", func() { o.quoting = "escape" })
	f.On("-N, --literal", "write names as they are (the default)", func() { o.quoting = "literal" })
	f.Func("--quoting-style=WORD", "literal, shell, shell-always, shell-escape, c or escape", files.OneOf(&o.quoting,
		"--quoting-style", "literal", "shell", "shell-always", "shell-escape", "shell-escape-always", "c", "escape"))
	f.Bool(&o.hideControls, "-q, --hide-control-chars", "write ? for unprintable characters")
	f.On("--show-control-chars", "undo -q", func() { o.hideControls = false })
}

func (o *lsOptions) blockUnit() files.Unit { return cmp.Or(o.unit, files.Unit{Bytes: 1024}) }
func (o *lsOptions) sizeUnit() files.Unit  { return cmp.Or(o.unit, files.Unit{Bytes: 1}) }

func (o *lsOptions) quote(name string) string {
	switch o.quoting {
	case "c":
		return `"` + files.Escape(name, `"`) + `"`
	case "escape":
		return files.Escape(name, " ")
	case "shell", "shell-escape":
		return files.QuoteIfNeeded(name)
	case "shell-always", "shell-escape-always":
		return files.Quote(name)
	}
	if o.hideControls {
		return files.HideUnprintable(name)
	}
	return name
}

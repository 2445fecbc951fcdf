package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/patch"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var patchCommand = command.Command{
	Name:    "patch",
	Usage:   "[OPTION]... [FILE [PATCH]]",
	Summary: "Apply a unified, context, normal or git diff from stdin; exit 1 if a hunk fails.",
	Differences: []string{
		"A question gets its default answer, as it does without a terminal.",
		"A hunk that stray lines cut off from its file's header fails, where GNU patch drops it and succeeds.",
		"Ed scripts and patches to symbolic links are not applied.",
		"The files of a git patch are changed one by one, so two cannot swap names.",
	},
	FailStatus: 2,
	Run:        runPatch,
}

type patchRun struct {
	c        *command.Call
	messages io.Writer

	strip, fuzz                      int // a strip of -1 keeps only the base name
	folder, target, output           string
	rejectName, rejectFormat         string
	reverse, forward, force, batch   bool
	dryRun, quiet, verbose           bool
	loose, removeEmpty               bool
	backup, backupOnMismatch         bool
	backupStyle                      string
	backupPrefix, basePrefix, suffix string

	started map[string]bool // the backups, rejects and output that this run has written
	failed  bool
}

func (p *patchRun) declare(flags *command.Flags) {
	flags.Int(&p.strip, "-p, --strip=NUM", "drop NUM leading folders from the names; by default, all")
	flags.Int(&p.fuzz, "-F, --fuzz=NUM", "ignore up to NUM lines of context; 2 by default")
	flags.Bool(&p.loose, "-l, --ignore-whitespace", "let any run of blanks match any other")
	flags.Bool(&p.reverse, "-R, --reverse", "undo the patch")
	flags.Bool(&p.forward, "-N, --forward", "skip a patch that seems to be applied already")
	flags.Bool(&p.batch, "-t, --batch", "undo a patch that seems to be applied already")
	flags.Bool(&p.force, "-f, --force", "never suspect that a patch is applied already")
	flags.Bool(&p.dryRun, "--dry-run", "change nothing")
	flags.Bool(&p.quiet, "-s, --quiet, --silent", "print only errors")
	flags.Bool(&p.verbose, "--verbose", "report every header and hunk")
	flags.String(&p.folder, "-d, --directory=DIR", "work in DIR")
	flags.String(&p.output, "-o, --output=FILE", "write the result to FILE; - is stdout")
	flags.String(&p.rejectName, "-r, --reject-file=FILE", "save failed hunks in FILE; - drops them")
	flags.Func("--reject-format=FORMAT", "save them as context or unified", cmdline.Choose(&p.rejectFormat, "--reject-format", "", "context", "unified"))
	flags.Bool(&p.removeEmpty, "-E, --remove-empty-files", "remove a file that ends up empty")
	flags.Bool(&p.backup, "-b, --backup", "keep each original as FILE.orig")
	flags.Bool(&p.backupOnMismatch, "--backup-if-mismatch", "keep it if the patch did not fit exactly, as by default")
	flags.On("--no-backup-if-mismatch", "keep it only with -b", func() { p.backupOnMismatch = false })
	flags.String(&p.backupPrefix, "-B, --prefix=TEXT", "put TEXT before a backup's path")
	flags.String(&p.basePrefix, "-Y, --basename-prefix=TEXT", "put TEXT before a backup's base name")
	flags.String(&p.suffix, "-z, --suffix=TEXT", "put TEXT after a backup's name")
	flags.Func("-V, --version-control=STYLE", "name backups in the simple or numbered style",
		cmdline.Choose(&p.backupStyle, "--version-control", "", "simple", "never", "existing", "nil", "numbered", "t", "none", "off"))
	for _, spec := range []string{"-u, --unified", "-c, --context", "-n, --normal"} {
		flags.Accept(spec, "the format is recognised")
	}
	flags.Accept("-g, --get=NUM", "there is no version control to get files from")
	flags.Refuse("-e, --ed", "make the patch with diff -u")
	flags.Refuse("-D, --ifdef=NAME", "patch a copy, then use diff -D")
	flags.Refuse("--merge[=STYLE]", "leave it out, and read the .rej file")
	flags.Refuse("-Z, -T, --set-utc, --set-time", "set the times with touch -d")
	flags.Refuse("--posix", "leave it out")
}

func runPatch(c *command.Call) error {
	p := patchRun{c: c, messages: c.Stdout, strip: -1, fuzz: 2, backupOnMismatch: true, started: map[string]bool{}}
	source, keepCR := "-", false
	flags := c.Flags()
	flags.String(&source, "-i, --input=PATCH", "read the patch from a file")
	flags.Bool(&keepCR, "--binary", "keep the CRs of a patch with CRLF line ends")
	p.declare(flags)
	operands := flags.Between(0, 2)
	if _, err := c.FS.Stat(p.locate(".")); err != nil {
		return fmt.Errorf("**** Can't change to directory %s : %s", p.folder, command.Reason(err))
	}
	p.target, source = cmdline.Operand(operands, 0, ""), cmdline.Operand(operands, 1, source)
	text, err := textio.ReadFile(c, p.locate(source))
	if err != nil {
		return fmt.Errorf("**** Can't open patch file %s : %s", source, command.Reason(err))
	}
	if p.output == "-" {
		p.messages = c.Stderr
	}
	return p.applyAll(string(text), keepCR)
}

func (p *patchRun) applyAll(text string, keepCR bool) error {
	parts := patch.Parse(text, keepCR)
	if len(parts) == 0 && text != "" {
		return errors.New("**** Only garbage was found in the patch input.")
	}
	if text == "" && p.target != "" && p.output != "" {
		parts = []*patch.File{{}} // an empty patch makes a copy
	}
	for i, file := range parts {
		if p.verbose {
			opening := [...]string{"Looks", "The next patch looks"}[min(i, 1)]
			p.say("Hmm...  %s like a %s diff to me...\n", opening, [...]string{"unified", "new-style context", "normal"}[file.Format])
		}
		job := patchJob{patchRun: p, file: file, reversed: p.reverse}
		if err := cmp.Or(job.run(), p.c.Ctx.Err()); err != nil {
			return errors.New("**** " + command.Describe(err))
		}
	}
	if p.verbose {
		p.say("done\n")
	}
	return command.ExitIf(p.failed)
}

// locate applies -d to a name.
func (p *patchRun) locate(name string) string {
	if p.folder == "" || name == "-" || path.IsAbs(name) {
		return name
	}
	return p.folder + "/" + name
}

func (p *patchRun) say(format string, args ...any) { _, _ = fmt.Fprintf(p.messages, format, args...) }

// mention is say for what -s hides.
func (p *patchRun) mention(format string, args ...any) {
	if !p.quiet {
		p.say(format, args...)
	}
}

// stripped applies -p to a name from the patch, and returns "" if it has too few parts.
func (p *patchRun) stripped(name string) string {
	if p.strip < 0 {
		return name[strings.LastIndexByte(name, '/')+1:]
	}
	return files.StripFolders(name, p.strip)
}

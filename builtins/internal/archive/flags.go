package archive

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

// spellOut turns the old form, tar czf FILE, into flags with dashes.
func spellOut(args []string) []string {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return args
	}
	var flags []string
	rest := args[1:]
	for _, letter := range args[0] {
		flags = append(flags, "-"+string(letter))
		if strings.ContainsRune("fCTXHbI", letter) && len(rest) > 0 {
			flags, rest = append(flags, rest[0]), rest[1:]
		}
	}
	return append(flags, rest...)
}

func (j *job) parse() error {
	j.c.Args = spellOut(j.c.Args)
	f := j.c.Flags()
	f.OnOperand = func(name string) error { // -C applies to the names that follow it
		j.operands = append(j.operands, operand{dir: j.dir, name: name})
		return nil
	}
	j.declareGeneral(f)
	j.declareWriting(f)
	j.declareReading(f)
	f.Operands()
	if j.mode == '?' {
		return errors.New("You may not specify more than one of the '-ctxru' options")
	}
	return j.readLists()
}

func (j *job) readLists() error {
	for _, list := range j.lists {
		names, err := files.ReadNames(j.c, list.name, j.nameEnd)
		if err != nil {
			return err
		}
		for _, name := range names {
			j.operands = append(j.operands, operand{dir: list.dir, name: name})
		}
	}
	return nil
}

func (j *job) declareGeneral(f *command.Flags) {
	mode := func(letter byte) func() {
		return func() {
			if j.mode != 0 && j.mode != letter {
				letter = '?'
			}
			j.mode = letter
		}
	}
	f.On("-c, --create", "make an archive", mode('c'))
	f.On("-x, --extract, --get", "unpack an archive", mode('x'))
	f.On("-t, --list", "list an archive", mode('t'))
	f.On("-r, --append", "add to an archive that is not compressed", mode('r'))
	f.On("-u, --update", "as -r, for files newer than their copy in it", mode('u'))
	f.String(&j.file, "-f, --file=ARCHIVE", "the archive; - or none for stdin or stdout")
	f.Bool(&j.gzip, "-z, --gzip, --gunzip", "use gzip; reading needs no flag")
	f.Bool(&j.otherCompression, "-j, --bzip2", "use bzip2, for reading only")
	f.Bool(&j.byName, "-a, --auto-compress", "compress as the archive's name says")
	f.Func("-C, --directory=DIR", "work in DIR, for the names that follow", func(dir string) error {
		j.dir = in(j.dir, dir)
		if !files.IsDir(j.c.FS, j.dir) {
			_, err := j.c.FS.Stat(j.dir + "/")
			return fmt.Errorf("%s: Cannot open: %s", dir, command.Reason(err))
		}
		return nil
	})
	f.On("-v, --verbose", "print each name; twice, or with -t, details too", func() { j.verbose++ })
	f.List(&j.exclude, "--exclude=GLOB", "leave out names that match")
	f.Func("-X, --exclude-from=FILE", "take such globs from FILE", files.AppendLines(j.c, &j.exclude))
	f.On("--exclude-vcs", "leave out .git and the like", func() {
		j.exclude = append(j.exclude, strings.Fields(".git .gitignore .gitattributes .gitmodules .hg .hgignore .hgtags .svn .bzr .bzrignore CVS .cvsignore")...)
	})
	f.Each("-T, --files-from=FILE", "take names from FILE, one a line", func(name string) {
		j.lists = append(j.lists, operand{dir: j.dir, name: name})
	})
	f.On("--null", "the names of -T end in NUL", func() { j.nameEnd = 0 })
	f.Bool(&j.flat, "--no-recursion", "take a folder without what it holds")
	f.Bool(&j.absolute, "-P, --absolute-names", "keep a leading / or ..")
	f.Func("--transform, --xform=EXPR", "rename by s/REGEX/TEXT/ with the flags g, i and x", j.addRenames)
	f.Bool(&j.numeric, "--numeric-owner", "use numbers for owner and group")
	f.Bool(&j.fullTime, "--full-time", "list times with seconds")
	f.Accept("--warning=WORD", "warnings go to stderr")
	f.Accept("--verbatim-files-from", "the default")
	f.Refuse("-J, --xz, --zstd, --lzma, -Z, --compress", "tar writes gzip (-z), and reads gzip and bzip2")
	f.Refuse("-I, --use-compress-program=COMMAND", "use -z, or a pipe")
	f.Refuse("-d, --diff, --compare, --delete, -A, --concatenate", "unpack the archive, and work on its files")
}

var formats = map[string]tar.Format{"gnu": tar.FormatGNU, "ustar": tar.FormatUSTAR, "pax": tar.FormatPAX, "posix": tar.FormatPAX}

// An account is the value of --owner or --group.
type account struct {
	name string
	id   int
}

func setAccount(to **account) func(string) error {
	return func(text string) error {
		name, number, both := strings.Cut(text, ":")
		id, err := strconv.Atoi(cmp.Or(number, name))
		switch {
		case err != nil && name == "root":
		case err != nil:
			id = files.OwnerID
		case !both:
			name = map[int]string{0: "root", files.OwnerID: files.Owner}[id]
		}
		*to = &account{name, id}
		return nil
	}
}

func (j *job) declareWriting(f *command.Flags) {
	f.Bool(&j.follow, "-h, --dereference", "store what symbolic links lead to")
	f.Bool(&j.removeFiles, "--remove-files", "remove files once they are stored")
	f.Bool(&j.ignoreFailed, "--ignore-failed-read", "only warn about files that cannot be read")
	f.Func("--owner=NAME", "store NAME as the owner", setAccount(&j.owner))
	f.Func("--group=NAME", "store NAME as the group", setAccount(&j.group))
	f.Func("--mode=MODE", "store permissions changed as by chmod", cmdline.Into(&j.modeChange, files.ParseMode))
	f.Func("--mtime=DATE", "store DATE as every file's time", func(text string) error {
		when, err := dates.Parse(text, dates.Now(j.c.Shell.LookupEnv))
		j.modified = &when
		return err
	})
	f.Func("-H, --format=WORD", "gnu, ustar or pax", files.ByWord(&j.format, "--format", formats))
	f.Func("--sort=WORD", "name or none; files are stored by name either way", files.OneOf(new(string), "--sort", "name", "none"))
}

func (j *job) declareReading(f *command.Flags) {
	f.Int(&j.strip, "--strip-components=NUM", "drop the first NUM parts of each name")
	f.Bool(&j.toStdout, "-O, --to-stdout", "unpack to stdout")
	f.Bool(&j.wildcards, "--wildcards", "take the names as globs")
	f.Bool(&j.keepOld, "-k, --keep-old-files", "fail on files that exist")
	f.Bool(&j.skipOld, "--skip-old-files", "pass over files that exist")
	f.Bool(&j.keepMode, "-p, --preserve-permissions, --same-permissions", "do not apply the umask")
	f.Bool(&j.touch, "-m, --touch", "do not restore times")
	f.Accept("-o, --no-same-owner, --no-same-permissions", "the default")
	f.Bool(&j.overwrite, "--overwrite", "write into files that exist, so that their hard links follow")
}

package builtins

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/encoding/charmap"

	"github.com/toolpipe/toolpipe/builtins/internal/archive"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

var gzipDifferences = []string{"The compressed bytes, and so their count, differ from GNU gzip's; each program reads the other's."}

var gzipCommand = command.Command{
	Name:        "gzip",
	Usage:       "[OPTION]... [FILE]...",
	Summary:     "Replace files with compressed ones that end in .gz, or compress stdin.",
	Differences: gzipDifferences,
	Run:         func(c *command.Call) error { return runGzip(gzipJob{c: c}) },
}

var gunzipCommand = command.Command{
	Name:    "gunzip",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Do as gzip -d.",
	Run:     func(c *command.Call) error { return runGzip(gzipJob{c: c, expand: true}) },
}

var zcatCommand = command.Command{
	Name:    "zcat",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Do as gzip -dc.",
	Run:     func(c *command.Call) error { return runGzip(gzipJob{c: c, expand: true, toStdout: true}) },
}

type gzipJob struct {
	c                                        *command.Call
	expand, toStdout, keep, force, recursive bool
	test, list, verbose, quiet               bool
	noName, useName                          bool
	level                                    int
	suffix                                   string

	warned bool
	listed int
	totals gzipSizes
}

type gzipSizes struct{ packed, plain, framing int64 }

func runGzip(g gzipJob) error {
	c := g.c
	names := g.flags().Operands("-")
	if g.suffix == "" {
		return errors.New("invalid suffix ''")
	}
	for _, name := range names {
		if name == "-" {
			g.stream("stdin", c.Stdout, c.Stdin, nil)
		} else {
			g.operand(name)
		}
	}
	if g.listed > 1 && !g.quiet {
		g.printListing(g.totals, "(totals)")
	}
	if g.warned && !c.Failed() {
		return command.Exit(2)
	}
	return nil
}

func (g *gzipJob) flags() *command.Flags {
	g.level, g.suffix = 6, ".gz"
	f := g.c.Flags()
	f.Bool(&g.expand, "-d, --decompress, --uncompress", "decompress")
	f.Bool(&g.toStdout, "-c, --stdout, --to-stdout", "write to stdout, and keep the files")
	f.Bool(&g.keep, "-k, --keep", "keep the files")
	f.Bool(&g.force, "-f, --force", "replace files that exist; with -dc, pass on what is not compressed")
	f.Bool(&g.recursive, "-r, --recursive", "work on all that folders hold")
	f.On("-t, --test", "only check the files", func() { g.test, g.expand, g.toStdout = true, true, true })
	f.On("-l, --list", "print sizes", func() { g.list, g.expand, g.toStdout = true, true, true })
	f.On("-n, --no-name", "store no name or time", func() { g.noName, g.useName = true, false })
	f.On("-N, --name", "when decompressing, use the stored name and time", func() { g.noName, g.useName = false, true })
	f.String(&g.suffix, "-S, --suffix=SUFFIX", "use SUFFIX, not .gz")
	f.Bool(&g.verbose, "-v, --verbose", "print a line on stderr for each file")
	f.Bool(&g.quiet, "-q, --quiet", "print no warnings")
	f.Func("-NUM", "compress from 1, fastest, to 9, smallest", func(digits string) error {
		g.level = int(digits[len(digits)-1] - '0')
		if g.level == 0 {
			return errors.New("invalid option -- '0'")
		}
		return nil
	})
	f.On("--fast", "as -1", func() { g.level = gzip.BestSpeed })
	f.On("--best", "as -9", func() { g.level = gzip.BestCompression })
	f.Accept("--rsyncable", "the result unpacks the same")
	return f
}

func (g *gzipJob) warn(format string, args ...any) {
	g.warned = true
	if !g.quiet {
		g.c.Warnf(format, args...)
	}
}

// plainName returns a compressed file's name without its suffix.
func (g *gzipJob) plainName(name string) (string, bool) {
	for _, suffix := range []string{g.suffix, ".gz", ".z", "-gz", "-z", "_z", ".tgz", ".taz"} {
		if stem := len(name) - len(suffix); stem > 0 && name[stem-1] != '/' && strings.EqualFold(name[stem:], suffix) {
			if suffix == ".tgz" || suffix == ".taz" {
				return name[:stem] + ".tar", true
			}
			return name[:stem], true
		}
	}
	return name, false
}

func (g *gzipJob) operand(name string) {
	c := g.c
	info, err := files.Describe(c.FS, name, g.toStdout || g.force)
	if _, suffixed := g.plainName(name); err != nil && g.expand && !suffixed {
		name += g.suffix
		info, err = c.FS.Stat(name)
	}
	switch {
	case err != nil:
		c.Report(name, err)
	case files.IsLink(info):
		c.Report(name, syscall.ELOOP)
	case info.IsDir() && !g.recursive:
		g.warn("%s is a directory -- ignored", name)
	case info.IsDir():
		files.Walk(c, &files.Entry{Path: name, Info: info}, func(e *files.Entry) bool {
			if _, suffixed := g.plainName(e.Path); e.Info.Mode().IsRegular() && suffixed == g.expand {
				g.operand(e.Path)
			}
			return true
		})
	case !g.toStdout && !info.Mode().IsRegular():
		g.warn("%s is not a directory or a regular file - ignored", name)
	case !g.toStdout && !g.force && files.Inode(info).Links > 1:
		g.warn("%s has %s -- file ignored", name, files.Count(files.Inode(info).Links-1, "other link", "other links"))
	default:
		g.file(name, info)
	}
}

func (g *gzipJob) file(name string, info fs.FileInfo) {
	c := g.c
	in, err := c.Open(name)
	if err != nil {
		c.Report(name, err)
		return
	}
	defer in.Close()
	plain, suffixed := g.plainName(name)
	switch {
	case g.toStdout:
		g.stream(name, c.Stdout, in, info)
	case g.expand && !suffixed:
		g.warn("%s: unknown suffix -- ignored", name)
	case g.expand:
		modified := info.ModTime()
		if header, err := gzipPeek(in, g.useName); err == nil && header.Name != "" {
			stored, _ := gzipNames.NewEncoder().String(header.Name)
			plain, modified = files.Join(files.Dir(name), files.Base(stored)), header.ModTime
		}
		g.replace(files.Pair{From: name, To: plain}, in, info, modified)
	case suffixed && !g.force:
		c.Warnf("%s already has %s suffix -- unchanged", name, path.Ext(name))
	default:
		g.replace(files.Pair{From: name, To: name + g.suffix}, in, info, info.ModTime())
	}
}

// gzipNames undoes what package gzip does to the bytes of a name, which it takes for Latin-1.
var gzipNames = charmap.ISO8859_1

// gzipPeek reads a file's header, if it is wanted, and goes back to the start.
func gzipPeek(in *command.Input, wanted bool) (header gzip.Header, err error) {
	if wanted {
		if reader, err := gzip.NewReader(in); err == nil {
			header = reader.Header
		}
		_, err = in.Seek(0, io.SeekStart)
	}
	return header, err
}

func (g *gzipJob) replace(p files.Pair, in io.Reader, info fs.FileInfo, modified time.Time) {
	fsys := g.c.FS
	how := vfs.ReplaceName
	if !g.force || path.Clean(p.To) == path.Clean(p.From) {
		how |= os.O_EXCL
	}
	out, err := files.Draft(g.c, p.To, how, info.Mode().Perm())
	if errors.Is(err, fs.ErrExist) {
		g.warn("%s already exists;\tnot overwritten", p.To)
		return
	} else if err != nil {
		g.c.Report(p.To, err)
		return
	}
	if !g.stream(p.From, out, in, info) {
		_ = out.Close()
		return
	}
	if err = files.Finish(g.c, out, nil); err == nil {
		err = fsys.Chtimes(p.To, files.Accessed.Of(info), modified)
	}
	if err == nil && !g.keep {
		err = fsys.Remove(p.From)
	}
	if err != nil {
		g.c.Errorf("%s", command.Describe(err))
	}
}

func (g *gzipJob) stream(name string, out io.Writer, in io.Reader, info fs.FileInfo) (ok bool) {
	convert := g.compress
	if g.expand {
		convert = g.decompress
	}
	if g.test || g.list {
		out = io.Discard
	}
	sizes, err := convert(out, in, info)
	switch {
	case errors.Is(err, errGzipTrailing):
		g.warn("%s: %v", name, err)
	case err != nil:
		g.c.Errorf("%s: %s", name, archive.GzipReason(err))
		return false
	case g.list:
		plain, _ := g.plainName(name)
		g.printListing(sizes, plain)
	case g.verbose && g.test:
		_, _ = fmt.Fprintf(g.c.Stderr, "%s:\t OK\n", name)
	case g.verbose:
		_, _ = fmt.Fprintf(g.c.Stderr, "%s:\t%5.1f%%\n", name, sizes.saved())
	}
	return true
}

// gzipFraming is the size of a header without a name, and the trailer.
const gzipFraming = 18

func (g *gzipJob) compress(out io.Writer, in io.Reader, info fs.FileInfo) (sizes gzipSizes, err error) {
	counted := &archive.Counter{To: out}
	writer := archive.NewGzipWriter(counted, g.level)
	if info != nil && !g.noName {
		writer.Name, _ = gzipNames.NewDecoder().String(info.Name())
		writer.ModTime = info.ModTime()
	}
	if sizes.plain, err = files.Stream(writer, in); err == nil {
		err = writer.Close()
	}
	sizes.packed, sizes.framing = counted.Count, gzipFraming
	return sizes, err
}

var errGzipTrailing = errors.New("decompression OK, trailing garbage ignored")

func (g *gzipJob) decompress(out io.Writer, in io.Reader, info fs.FileInfo) (sizes gzipSizes, err error) {
	counted := &archive.Counter{To: io.Discard}
	from := bufio.NewReaderSize(io.TeeReader(in, counted), 64<<10)
	var reader gzip.Reader
	for first := true; ; first = false {
		switch start, err := from.Peek(2); {
		case archive.IsGzip(start):
		case err != nil && !errors.Is(err, io.EOF):
			return sizes, err
		case g.force && (g.toStdout || info == nil) && !g.test && !g.list: // stdin has no info, and goes to stdout
			_, err = files.Stream(out, from)
			return sizes, err
		case first && len(start) == 0:
			return sizes, io.ErrUnexpectedEOF
		case first:
			return sizes, gzip.ErrHeader
		default:
			sizes.packed = counted.Count
			return sizes, gzipCheckPadding(from)
		}
		if err := reader.Reset(from); err != nil {
			return sizes, err
		}
		reader.Multistream(false)
		written, err := files.Stream(out, &reader)
		sizes.plain, sizes.framing = sizes.plain+written, gzipFraming+int64(len(reader.Name)+min(len(reader.Name), 1))
		if err != nil {
			return sizes, err
		}
	}
}

// gzipCheckPadding reads what follows the last member, where only zeros belong.
func gzipCheckPadding(from *bufio.Reader) error {
	for {
		if char, err := from.ReadByte(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || char != 0 {
			return cmp.Or(err, errGzipTrailing)
		}
	}
}

func (s gzipSizes) saved() float64 {
	if s.plain == 0 {
		return 0
	}
	return 100 * float64(s.plain-s.packed+s.framing) / float64(s.plain)
}

func (g *gzipJob) printListing(s gzipSizes, name string) {
	if g.listed == 0 && !g.quiet {
		g.c.Stdout.Printf("%19s %19s  ratio uncompressed_name\n", "compressed", "uncompressed")
	}
	g.c.Stdout.Printf("%19d %19d %5.1f%% %s\n", s.packed, s.plain, s.saved(), name)
	g.listed++
	g.totals = gzipSizes{g.totals.packed + s.packed, g.totals.plain + s.plain, s.framing}
}

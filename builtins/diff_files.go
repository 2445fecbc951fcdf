package builtins

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/internal/text/diff"
	"github.com/toolpipe/toolpipe/internal/text/glob"
)

// A diffFile is one side of a comparison.
type diffFile struct {
	name   string
	info   fs.FileInfo // nil for stdin, and for a file that is absent
	absent bool
	parent *diffFile
}

func (f *diffFile) isFolder() bool { return f.info != nil && f.info.IsDir() }

func (f *diffFile) child(name string) *diffFile {
	return &diffFile{name: strings.TrimSuffix(f.name, "/") + "/" + name, parent: f}
}

func (d *diffRun) stat(f *diffFile) (err error) {
	if f.name != "-" {
		f.info, err = files.Describe(d.c.FS, f.name, !d.noFollow)
	}
	return err
}

func (d *diffRun) report(format string, args ...any) {
	d.c.Stdout.Printf(format, args...)
	d.differs = true
}

func (d *diffRun) compareOperands(first, second string) {
	pair := [2]*diffFile{{name: first}, {name: second}}
	errs := [2]error{d.stat(pair[0]), d.stat(pair[1])}
	for i, f := range pair {
		if errors.Is(errs[i], syscall.ENOENT) && d.absentIsEmpty[i] && errs[1-i] == nil {
			f.absent, errs[i] = true, nil
			break
		}
	}
	for i, f := range pair {
		if other := pair[1-i]; errs == [2]error{} && f.isFolder() && !other.isFolder() && !other.absent {
			if other.name == "-" {
				d.c.Errorf("cannot compare '-' to a directory")
				return
			}
			pair[i] = &diffFile{name: f.child(path.Base(other.name)).name}
			errs[i] = d.stat(pair[i])
			break
		}
	}
	for i, err := range errs {
		d.c.Report(pair[i].name, err)
	}
	if errs == [2]error{} {
		d.compare(pair)
	}
}

// label returns the name under which a file is reported.
func (d *diffRun) label(pair [2]*diffFile, i int) string {
	return cmdline.Operand(d.labels, i, pair[i].name)
}

func (d *diffRun) compare(pair [2]*diffFile) {
	a, b := pair[0], pair[1]
	nested := a.parent != nil
	isLink := func(f *diffFile) bool { return f.info != nil && files.IsLink(f.info) }
	isSpecial := func(f *diffFile) bool { return f.info != nil && !f.info.Mode().IsRegular() }
	switch folders := (a.isFolder() || a.absent) && (b.isFolder() || b.absent); {
	case folders && nested && !d.recursive:
		d.c.Stdout.Printf("Common subdirectories: %s and %s\n", a.name, b.name)
	case folders:
		d.compareFolders(pair)
	case isLink(a) && isLink(b):
		first, _ := d.c.FS.Readlink(a.name)
		if second, _ := d.c.FS.Readlink(b.name); first != second {
			d.report("Symbolic links %s and %s differ\n", a.name, b.name)
		}
	case nested && (isSpecial(a) && b.absent || a.absent && isSpecial(b)):
		d.reportOnly(pair)
	case a.info != nil && b.info != nil && (nested && (isSpecial(a) || isSpecial(b)) || isLink(a) || isLink(b) || a.isFolder() || b.isFolder()):
		d.report("File %s is a %s while file %s is a %s\n", d.label(pair, 0), files.TypeName(a.info), d.label(pair, 1), files.TypeName(b.info))
	default:
		d.compareFiles(pair)
	}
}

func (d *diffRun) reportOnly(pair [2]*diffFile) {
	present := pair[0]
	if present.absent {
		present = pair[1]
	}
	d.report("Only in %s: %s\n", present.parent.name, path.Base(present.name))
}

func (d *diffRun) compareNames(a, b string) int {
	if d.foldNames {
		return textio.CompareFolded([]byte(a), []byte(b))
	}
	return strings.Compare(a, b)
}

// list returns the entries of a folder that are to be compared, in order.
func (d *diffRun) list(folder *diffFile) ([]fs.FileInfo, error) {
	if folder.absent {
		return nil, nil
	}
	for above := folder.parent; above != nil; above = above.parent {
		if !above.absent && files.Same(above.info, folder.info) {
			return nil, errors.New("recursive directory loop")
		}
	}
	entries, err := d.c.FS.ReadDir(folder.name)
	entries = slices.DeleteFunc(entries, func(entry fs.FileInfo) bool {
		matches := func(pattern string) bool {
			return glob.Match(pattern, entry.Name(), glob.Options{FoldCase: d.foldNames})
		}
		return slices.ContainsFunc(d.excluded, matches) || folder.parent == nil && d.compareNames(entry.Name(), d.firstName) < 0
	})
	slices.SortStableFunc(entries, func(a, b fs.FileInfo) int { return d.compareNames(a.Name(), b.Name()) })
	return entries, cmp.Or(err, d.c.Ctx.Err())
}

func (d *diffRun) compareFolders(pair [2]*diffFile) {
	var entries [2][]fs.FileInfo
	for i, folder := range pair {
		var err error
		if entries[i], err = d.list(folder); err != nil {
			d.c.Report(folder.name, err)
			return
		}
	}
	for len(entries[0])+len(entries[1]) > 0 {
		order := len(entries[1]) - len(entries[0])
		if len(entries[0]) > 0 && len(entries[1]) > 0 {
			order = d.compareNames(entries[0][0].Name(), entries[1][0].Name())
		}
		var found [2]fs.FileInfo
		for i, next := range [2]bool{order <= 0, order >= 0} {
			if next {
				found[i], entries[i] = entries[i][0], entries[i][1:]
			}
		}
		d.compareEntries(pair, found)
	}
}

func (d *diffRun) compareEntries(folders [2]*diffFile, entries [2]fs.FileInfo) {
	var pair [2]*diffFile
	for i, entry := range entries {
		pair[i] = folders[i].child(cmp.Or(entry, entries[1-i]).Name())
		pair[i].info, pair[i].absent = entry, entry == nil
	}
	if pair[0].absent && !d.absentIsEmpty[0] || pair[1].absent && !d.absentIsEmpty[1] {
		d.reportOnly(pair)
		return
	}
	for _, f := range pair {
		if !f.absent && files.IsLink(f.info) {
			if err := d.stat(f); err != nil {
				d.c.Report(f.name, err)
				return
			}
		}
	}
	d.compare(pair)
}

func (d *diffRun) read(pair [2]*diffFile) (texts [2][]byte, ok bool) {
	if pair[0].parent != nil && !pair[0].absent && !pair[1].absent {
		copy(texts[:], d.c.FS.ReadSmall([]string{pair[0].name, pair[1].name}))
	}
	a, b := pair[0], pair[1]
	stream := a.info == nil || !a.info.Mode().IsRegular()
	same := cmdline.SameInput(a.name, b.name) || stream && a.info != nil && b.info != nil && files.Same(a.info, b.info)
	if same && stream && !d.printsCommon() {
		return texts, true
	}
	for i, f := range pair {
		var err error
		if i == 1 && same {
			texts[1] = texts[0]
		} else if texts[i] == nil && !f.absent {
			if texts[i], err = textio.ReadFile(d.c, f.name); err != nil {
				d.c.Report(f.name, err)
				return texts, false
			}
		}
	}
	return texts, true
}

func (d *diffRun) compareFiles(pair [2]*diffFile) {
	texts, ok := d.read(pair)
	if !ok {
		return
	}
	isBinary := func(text []byte) bool { return bytes.IndexByte(text[:min(len(text), 4096)], 0) >= 0 }
	binary := !d.asText && slices.ContainsFunc(texts[:], isBinary)
	for i := 0; i < len(texts) && d.stripCR && !binary; i++ {
		texts[i] = bytes.ReplaceAll(texts[i], []byte("\r\n"), []byte("\n"))
	}
	differ := !bytes.Equal(texts[0], texts[1])
	if !binary && (differ || d.printsCommon()) && !(d.brief && d.options.Exact()) {
		differ = d.compareLines(pair, texts)
	}
	switch first, second := d.label(pair, 0), d.label(pair, 1); {
	case differ && d.brief:
		d.report("Files %s and %s differ\n", first, second)
	case differ && binary:
		d.report("Binary files %s and %s differ\n", first, second)
	case differ:
		d.differs = true
	case d.reportSame:
		d.c.Stdout.Printf("Files %s and %s are identical\n", first, second)
	}
}

// printsCommon reports whether even equal files give output.
func (d *diffRun) printsCommon() bool {
	return d.style == "ifdef" || d.style == "side-by-side" && !d.printer.HideCommon
}

func (d *diffRun) compareLines(pair [2]*diffFile, texts [2][]byte) (differ bool) {
	for i, text := range texts {
		if d.style == "ed" && len(text) > 0 && text[len(text)-1] != '\n' {
			texts[i] = append(text[:len(text):len(text)], '\n')
			defer d.c.Errorf("%s: No newline at end of file\n", d.label(pair, i))
		}
	}
	script, err := diff.Compare(d.c.Ctx, texts[0], texts[1], &d.options)
	if err != nil {
		d.c.Errorf("%s", err)
		return true
	}
	differ = script.Differs()
	if !d.brief && (differ || d.printsCommon()) {
		d.print(pair, script)
	}
	return differ
}

func (d *diffRun) print(pair [2]*diffFile, script *diff.Script) {
	if pair[0].parent != nil {
		d.c.Stdout.Printf("diff%s %s %s\n", d.switches, diffQuote(d.label(pair, 0)), diffQuote(d.label(pair, 1)))
	}
	switch d.style {
	case "unified":
		d.printer.Unified(script, d.stampedLabels(pair))
	case "context":
		d.printer.Copied(script, d.stampedLabels(pair))
	case "side-by-side":
		d.printer.SideBySide(script)
	case "ed":
		d.printer.Ed(script)
	case "rcs":
		d.printer.RCS(script)
	case "ifdef":
		d.printer.Formatted(script)
	default:
		d.printer.Normal(script)
	}
}

func (d *diffRun) stampedLabels(pair [2]*diffFile) (labels [2]string) {
	now := dates.Now(d.c.Shell.LookupEnv)
	for i, f := range pair {
		stamp := now
		if f.absent {
			stamp = time.Unix(0, 0)
		} else if f.info != nil {
			stamp = f.info.ModTime()
		}
		labels[i] = diffQuote(f.name) + stamp.In(now.Location()).Format("\t2006-01-02 15:04:05.000000000 -0700")
	}
	copy(labels[:], d.labels)
	return labels
}

// diffQuote writes a name as a C string if patch could not read it otherwise.
func diffQuote(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > 0x7f || r == '"' || r == '\\' }) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if b == '"' || b == '\\' {
			quoted = append(quoted, '\\', b)
		} else if b < ' ' || b > 0x7f {
			quoted = cformat.AppendEscape(quoted, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}

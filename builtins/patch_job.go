package builtins

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/patch"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
)

// A patchJob applies the part of a patch that is about one file.
type patchJob struct {
	*patchRun
	file     *patch.File
	reversed bool
	skipped  bool

	from, to string      // the file that is read, and the one that is written
	info     fs.FileInfo // of from; nil if it does not exist
	original []byte
	mismatch bool
	rejects  []string
}

// sides returns the file before and after the change, as it is being applied.
func (j *patchJob) sides() (before, after patch.Side) {
	if j.reversed {
		return j.file.Sides[1], j.file.Sides[0]
	}
	return j.file.Sides[0], j.file.Sides[1]
}

func (j *patchJob) run() (err error) {
	j.chooseFile()
	if j.file.Indent > 0 {
		j.mention("(Patch is indented %s.)\n", files.Count(j.file.Indent, "space", "spaces"))
	}
	if j.file.StrippedCR {
		j.mention("(Stripping trailing CRs from patch; use --binary to disable.)\n")
	}
	j.checkFile()
	if !j.skipped {
		j.announce()
		if j.info != nil {
			if j.original, err = textio.ReadFile(j.c, j.locate(j.from)); err != nil {
				return err
			}
		}
	}
	if j.file.CutShort {
		j.say("patch unexpectedly ends in middle of line\n")
	}
	target := patch.NewTarget(string(j.original), j.loose)
	for i := 0; i < len(j.file.Hunks) && j.c.Ctx.Err() == nil; i++ {
		j.applyHunk(target, i)
	}
	if err := cmp.Or(j.file.Err, j.c.Ctx.Err()); err != nil {
		return err
	}
	if j.skipped {
		j.failed = true
	} else if err := j.save(target.Result()); err != nil {
		return err
	}
	return j.saveRejects()
}

// chooseFile picks, of the names in the header, the shortest that exists.
func (j *patchJob) chooseFile() {
	before, after := j.sides()
	names := []string{j.target}
	if j.target == "" {
		names = j.candidates()
	}
	existing := slices.IndexFunc(names, func(name string) bool {
		j.info, _ = j.c.FS.Lstat(j.locate(name))
		return j.info != nil
	})
	if len(names) == 0 || existing < 0 && j.target == "" && before.State == patch.Present && after.State == patch.Present {
		return
	}
	j.from = names[max(existing, 0)]
	j.to = cmp.Or(j.output, j.from)
	if (j.file.Rename || j.file.Copy) && j.target == "" && len(names) == 2 {
		if info, err := j.c.FS.Lstat(j.locate(j.stripped(before.Name))); err == nil {
			j.from, j.info = j.stripped(before.Name), info
		}
		j.to = cmp.Or(j.output, j.stripped(after.Name))
	}
	j.checkDirection()
}

func (j *patchJob) candidates() (names []string) {
	old, renewed, refused := j.file.Sides[0].Name, j.file.Sides[1].Name, ""
	for _, name := range []string{cmp.Or(old, renewed, j.file.Index), renewed} {
		name = j.stripped(name)
		switch {
		case name == "" || slices.Contains(names, name) || name == refused:
		case path.IsAbs(name) && j.folder != "/" || slices.Contains(strings.Split(name, "/"), ".."):
			refused = name
			if _, err := j.c.FS.Lstat(j.locate(name)); err == nil {
				j.say("Ignoring potentially dangerous file name %s\n", files.QuoteIfNeeded(name))
			}
		default:
			names = append(names, name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), len(path.Base(a))-len(path.Base(b)), len(a)-len(b))
	})
	return names
}

// checkDirection notices a patch that makes a file which is there, or removes one which is not.
func (j *patchJob) checkDirection() {
	before, after := j.sides()
	verb, state := "create", "already exists"
	switch empty := j.info == nil || j.info.Size() == 0; {
	case !empty && before.State == patch.Absent:
	case !empty || after.State == patch.Present || len(j.file.Hunks) == 0 && j.info != nil:
		return
	case j.info == nil:
		verb, state = "delete", "does not exist"
	default:
		verb, state = "empty out", "is already empty"
	}
	when := ""
	if j.reversed {
		when = ", when reversed,"
	}
	j.offerReversal(fmt.Sprintf("The next patch%s would %s the file %s,\nwhich %s!", when, verb, files.QuoteIfNeeded(j.from), state))
}

func (j *patchJob) offerReversal(reason string) {
	question, answer := "Assume", "Assuming"
	if j.reversed {
		question, answer = "Ignore", "Ignoring"
	}
	switch {
	case j.forward:
		j.say("%s  Skipping patch.\n", reason)
		j.skipped = true
	case j.force:
		j.mention("%s  Applying it anyway.\n", reason)
	case j.batch:
		j.say("%s  %s -R.\n", reason, answer)
		j.reversed = !j.reversed
	default:
		j.say("%s  %s -R? [n] \nApply anyway? [n] \n", reason, question)
		j.mention("Skipping patch.\n")
		j.skipped = true
	}
}

// checkFile skips the patch if there is nothing that it can be applied to.
func (j *patchJob) checkFile() {
	const gitType, gitLink = 0o170000, 0o120000
	switch name := files.QuoteIfNeeded(j.from); {
	case j.skipped:
		j.to = ""
	case j.from == "":
		j.reportMissing()
		j.skipped = true
	case j.file.Binary:
		j.say("File %s: git binary diffs are not supported.\n", name)
		j.skipped = true
	case j.info != nil && !j.info.Mode().IsRegular() || (j.file.Sides[0].Mode|j.file.Sides[1].Mode)&gitType == gitLink:
		j.say("File %s is not a regular file -- refusing to patch\n", name)
		j.skipped = true
	case j.info != nil && j.info.Mode()&0o200 == 0 && j.output == "":
		j.say("File %s is read-only; trying to patch anyway\n", name)
	}
}

func (j *patchJob) reportMissing() {
	j.mention("can't find file to patch at input line %d\n", j.file.Line)
	switch {
	case j.file.Format == patch.Normal:
	case j.strip < 0:
		j.mention("Perhaps you should have used the -p or --strip option?\n")
	default:
		j.mention("Perhaps you used the wrong -p or --strip option?\n")
	}
	j.showLeading()
	if j.file.Format == patch.Unified && j.file.Sides[0].Name+j.file.Sides[1].Name == "" {
		j.c.Warnf("the hunk at line %d has no file header; check the line counts of the one before it", j.file.Line)
	}
	if j.force || j.batch {
		j.say("No file to patch.  Skipping patch.\n")
		return
	}
	j.say("File to patch: \nSkip this patch? [y] \n")
	j.mention("Skipping patch.\n")
}

func (j *patchJob) showLeading() {
	if rule := "--------------------------\n"; len(j.file.Leading) > 0 {
		j.say("The text leading up to this was:\n%s|%s%[1]s", rule, strings.Join(j.file.Leading, "|"))
	}
}

func (j *patchJob) announce() {
	if j.verbose {
		j.showLeading()
	}
	verb, source := "patching", ""
	if j.dryRun {
		verb = "checking"
	}
	switch before, _ := j.sides(); {
	case j.from == j.to && j.file.Rename:
		source = " (already renamed from " + j.stripped(before.Name) + ")"
	case j.from == j.to:
	case j.file.Rename:
		source = " (renamed from " + j.from + ")"
	case j.file.Copy:
		source = " (copied from " + j.from + ")"
	default:
		source = " (read from " + j.from + ")"
	}
	j.mention("%s file %s%s\n", verb, files.QuoteIfNeeded(j.to), source)
	if j.verbose {
		j.mention("Using Plan A...\n")
	}
}

func (j *patchJob) hunk(i int) *patch.Hunk {
	if j.reversed {
		return j.file.Hunks[i].Reversed()
	}
	return j.file.Hunks[i]
}

// find returns where a hunk fits with the least fuzz, or 0. A first hunk that fits
// better in reverse puts the whole patch in doubt.
func (j *patchJob) find(target *patch.Target, i int) (at, fuzz int) {
	h := j.hunk(i)
	for ; fuzz <= min(j.fuzz, h.Context()) && !j.skipped; fuzz++ {
		at = target.Locate(h, fuzz)
		j.mismatch = j.mismatch || at == 0 || fuzz > 0 || target.Offset != 0
		if at == 0 && i == 0 && !j.force && j.reversed == j.reverse {
			at = target.Locate(h.Reversed(), fuzz)
			if at > 0 && j.reversed {
				j.offerReversal("Unreversed patch detected!")
			} else if at > 0 {
				j.offerReversal("Reversed (or previously applied) patch detected!")
			}
		}
		if at > 0 {
			break
		}
	}
	return at, fuzz
}

func (j *patchJob) applyHunk(target *patch.Target, i int) {
	at, fuzz := j.find(target, i)
	h := j.hunk(i)
	before, _ := j.sides()
	place := cmp.Or(at, h.Expected()) + target.Growth
	fits := !j.skipped && at > 0 && !(at == 1 && before.State == patch.Absent && len(j.original) > 0)
	if fits && !target.Apply(h, at) {
		j.say("misordered hunks! output would be garbled\n")
		fits = false
	}
	var remark string
	switch {
	case !fits:
		j.reject(h, target.Growth)
		if target.EndingsDiffer(h, place) {
			remark = " (different line endings)"
		}
		if !j.skipped {
			j.mention("Hunk #%d FAILED at %d%s.\n", i+1, place, remark)
		}
	case fuzz > 0 || target.Offset != 0 || j.verbose:
		if fuzz > 0 {
			remark = fmt.Sprintf(" with fuzz %d", fuzz)
		}
		if target.Offset != 0 {
			remark += " (offset " + files.Count(target.Offset, "line", "lines") + ")"
		}
		j.mention("Hunk #%d succeeded at %d%s.\n", i+1, place, remark)
	}
}

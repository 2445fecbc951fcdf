package builtins

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/patch"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
)

// save puts the patched text in its place, or removes the file.
func (j *patchJob) save(result []byte) error {
	_, after := j.sides()
	remove := j.output == "" && len(result) == 0 && (j.removeEmpty || after.State == patch.Absent)
	if after.State == patch.Absent && len(result) > 0 && j.output == "" {
		j.mention("Not deleting file %s as content differs from patch\n", files.QuoteIfNeeded(j.to))
		j.mismatch, j.failed = true, true
	}
	switch {
	case j.dryRun:
		return nil
	case j.output == "-":
		j.c.Stdout.Write(result)
		return nil
	case j.output != "":
		return j.addTo(j.output, result)
	}
	if j.backup || j.backupOnMismatch && (j.mismatch || len(j.rejects) > 0) {
		if err := j.saveBackup(); err != nil {
			return err
		}
	}
	if remove {
		return j.remove(j.to)
	}
	if len(j.rejects) > 0 && j.info == nil {
		return fmt.Errorf("Can't reopen file %s : No such file or directory", j.from)
	}
	if len(j.rejects) == len(j.file.Hunks) && j.from == j.to && after.Mode == 0 {
		return nil
	}
	if err := j.replace(j.to, result, after.Mode.Perm()); err != nil || !j.file.Rename || j.from == j.to {
		return err
	}
	return j.remove(j.from)
}

// replace writes a file whole or not at all. Without a mode it takes the original's.
func (j *patchJob) replace(name string, content []byte, mode fs.FileMode) error {
	name = j.locate(name)
	if err := j.c.FS.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if mode == 0 && j.info != nil {
		mode = j.info.Mode()
	}
	return files.ReplaceName(j.c, name, cmp.Or(mode, 0o666&^j.c.Shell.Umask()), content)
}

// remove removes a file, and the folders that this leaves empty.
func (j *patchJob) remove(name string) error {
	if j.info == nil {
		return nil
	}
	err := j.c.FS.Remove(j.locate(name))
	for folder := path.Dir(name); err == nil && folder != "." && folder != "/"; folder = path.Dir(folder) {
		if info, err := j.c.FS.Lstat(j.locate(folder)); err != nil || !info.IsDir() || j.c.FS.Remove(j.locate(folder)) != nil {
			break
		}
	}
	return err
}

func (j *patchJob) saveBackup() error {
	if j.started[j.from] {
		return nil
	}
	j.started[j.from] = true
	folder, base := path.Split(j.from)
	name := j.backupPrefix + folder + j.basePrefix + base + j.suffix
	if name == j.from {
		env := func(name string) string {
			value, _ := j.c.Shell.LookupEnv(name)
			return value
		}
		name += cmp.Or(env("SIMPLE_BACKUP_SUFFIX"), ".orig")
		last, style := files.LastBackup(j.c.FS, j.locate(j.from)), cmp.Or(j.backupStyle, env("PATCH_VERSION_CONTROL"), env("VERSION_CONTROL"))
		if style == "numbered" || style == "t" || last > 0 && style != "simple" && style != "never" {
			name = fmt.Sprintf("%s.~%d~", j.from, last+1)
		}
	}
	return j.replace(name, j.original, 0)
}

// addTo empties a file the first time that this run writes to it, and appends after that.
func (j *patchJob) addTo(name string, content []byte) error {
	if j.started[name] {
		return textio.Append(j.c, j.locate(name), content)
	}
	j.started[name] = true
	return textio.Save(j.c, j.locate(name), content)
}

func (j *patchJob) rejectsUnified() bool {
	return j.rejectFormat == "unified" || j.rejectFormat == "" && j.file.Format == patch.Unified
}

func (j *patchJob) reject(h *patch.Hunk, shift int) {
	if j.rejectsUnified() {
		j.rejects = append(j.rejects, h.Unified(shift))
	} else {
		j.rejects = append(j.rejects, h.Copied(shift, j.file.Format != patch.Normal))
	}
}

func (j *patchJob) saveRejects() error {
	if len(j.rejects) == 0 {
		return nil
	}
	j.failed = true
	outcome := "FAILED"
	if j.skipped {
		outcome = "ignored"
	}
	j.say("%d out of %s %s", len(j.rejects), files.Count(len(j.file.Hunks), "hunk", "hunks"), outcome)
	if j.to == "" || j.dryRun || j.rejectName == "-" {
		j.say("\n")
		return nil
	}
	name := cmp.Or(j.rejectName, j.to+".rej")
	j.say(" -- saving rejects to file %s\n", files.QuoteIfNeeded(name))
	marks := [2]string{"***", "---"}
	if j.rejectsUnified() {
		marks = [2]string{"---", "+++"}
	}
	var text []byte
	before, after := j.sides()
	for i, side := range [2]patch.Side{before, after} {
		text = fmt.Appendf(text, "%s %s%s\n", marks[i], cmp.Or(j.stripped(side.Name), "/dev/null"), side.Stamp)
	}
	for _, hunk := range j.rejects {
		text = append(text, hunk...)
	}
	return j.addTo(name, text)
}

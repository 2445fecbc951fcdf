package engine

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities"
)

// A Report is an Outcome with the text that an agent gets back.
type Report struct {
	Outcome
	Text string

	// Resume is set if the run is not over. [Engine.Find] takes it.
	Resume string

	// Questions are for an [Attendant] that carries them. Such a report has no text.
	Questions []*Question
}

// report is the last one of a run.
func (r *Run) report(o Outcome) Report {
	writes := r.writesRemark(o) // first, as keeping a long list may push out other files
	heading, changes := o.fileChanges()
	files := r.list("files", heading, changes)
	shown := r.output.take()
	var remarks []string
	if o.Status != 0 {
		remarks = append(remarks, r.statusLine(o))
	}
	remarks = append(remarks, shown.remarks()...)
	notes := o.hiddenNotes(shown.stdout + shown.stderr)
	for _, note := range capabilities.WithoutPlainMaskNote(notes, o.Calls, shown.stdout) {
		remarks = append(remarks, "note: "+note)
	}
	remarks = append(remarks, writes, files, r.resultsRemark(o))
	return Report{Outcome: o, Text: cmp.Or(shown.layOut(remarks), "(no output)")}
}

// interim is the output and the writes of a run that is not over.
func (r *Run) interim(read func() excerpt) Report {
	o := r.soFar()
	writes := r.listWrites("writes made so far:", o.writes())
	if o.DryRun {
		writes = ""
	}
	shown := read()
	return Report{Outcome: o, Text: endLine(shown.layOut(append(shown.remarks(), writes)))}
}

func (x excerpt) remarks() []string {
	if utf8.ValidString(x.stdout) {
		return x.cuts
	}
	return append(x.cuts, "note: stdout is not UTF-8, so some bytes show as \uFFFD; pipe it through base64 or xxd")
}

func (x excerpt) layOut(remarks []string) string {
	rest := bracket(remarks)
	if x.stderr != "" {
		rest = "[stderr]\n" + endLine(x.stderr) + rest
	}
	if rest == "" {
		return x.stdout
	}
	return endLine(x.stdout) + rest
}

func bracket(remarks []string) (text string) {
	for _, remark := range remarks {
		if remark != "" {
			text += "[" + remark + "]\n"
		}
	}
	return text
}

func (r *Run) statusLine(o Outcome) string {
	line := fmt.Sprintf("exit status %d", o.Status)
	first, _, _ := strings.Cut(o.Command, "\n")
	switch ending := r.ending(o); {
	case ending != "":
		return line + ": " + ending
	case first != "":
		return fmt.Sprintf("%s from line %d: %s", line, o.Line, shorten(first, 200))
	}
	return line
}

// hiddenNotes returns the run's notes that a redirection kept out of what was shown.
func (o Outcome) hiddenNotes(shown string) []string {
	return slices.DeleteFunc(slices.Clone(o.Notes), func(note string) bool { return strings.Contains(shown, note) })
}

func (r *Run) resultsRemark(o Outcome) string {
	if o.Status == 0 {
		return ""
	}
	var names []string
	gone := 0
	for _, call := range o.Calls {
		switch {
		case call.ResultPath == "":
		case r.workspace.kept.has(call.ResultPath):
			names = append(names, path.Base(call.ResultPath))
		default:
			gone++
		}
	}
	if len(names) == 0 {
		return ""
	}
	if len(names) > 3 {
		names = append(names[:3], fmt.Sprintf("and %d more", len(names)-3))
	}
	remark := fmt.Sprintf("tool results are kept in %s/%s/ (%s), so you need not call again", keptFolder, o.ID, strings.Join(names, ", "))
	if gone > 0 {
		remark += fmt.Sprintf("; %d earlier ones were removed to make room (limits.resultMB is %d)", gone, r.engine.config.Limits.ResultMB)
	}
	return remark
}

// evictionRemark owns up to the files that text names, and that are no longer there.
func (r *Run) evictionRemark(text string) string {
	if !strings.Contains(text, keptFolder+"/"+r.id) {
		return ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	gone := slices.DeleteFunc(slices.Clone(r.keptPaths), func(name string) bool {
		return r.workspace.kept.has(name) || !strings.Contains(text, name)
	})
	if len(gone) == 0 {
		return ""
	}
	return fmt.Sprintf("since removed to make room (limits.resultMB is %d): %s", r.engine.config.Limits.ResultMB, shorten(strings.Join(gone, " "), 500))
}

func shorten(text string, limit int) string {
	text = strings.TrimSpace(text)
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

package vfs

import "strings"

// A base is stored as a record under a name that no file has, and that has nothing below it.
func baseRecordPath(at string) string { return "base:" + at + "/" }

func baseOfRecord(r Record) (at string, isBase bool) {
	at, isBase = strings.CutPrefix(r.Path, "base:")
	return strings.TrimSuffix(at, "/"), isBase
}

// markBase notes that a base, or its absence, has to be stored.
func (j *Journal) markBase(at string) {
	if j != nil {
		j.dirtyBases[at] = true
		delete(j.baseFiles, at)
	}
}

// takeBases adds the bases that have changed. Those of changed files go along too, for a
// tree that has just dropped the file and its base, and will now get the file back.
func (j *Journal) takeBases(d *Delta) {
	for _, r := range d.Records {
		if r.Mounted && j.files.bases[r.Path] != nil {
			j.dirtyBases[r.Path] = true
		}
	}
	for at := range j.dirtyBases {
		r, base := Record{Path: baseRecordPath(at)}, j.files.bases[at]
		if base != nil && j.baseFiles[at] == 0 {
			j.lastFile++
			j.baseFiles[at] = j.lastFile
			for _, piece := range base.content.chunks { // which are left alone, since forks share them
				d.Contents[j.lastFile] = append(d.Contents[j.lastFile], piece.bytes())
			}
		}
		if base != nil {
			r.Meta, r.File = record(at, base).Meta, j.baseFiles[at]
		}
		d.Records = append(d.Records, r)
	}
	j.takenBases, j.dirtyBases = j.dirtyBases, map[string]bool{}
}

func (m *merge) applyBase(at string, theirs *node) {
	if _, changedHere := m.ours[at]; theirs == nil && changedHere {
		m.markBase(at)
		return
	}
	if ours := m.files.bases[at]; ours != nil && ours.isApplied() && m.dirtyBases[at] {
		return // their file is a change to what has just been applied
	}
	m.files.setBase(at, theirs)
	delete(m.dirtyBases, at)
	if theirs != nil {
		m.baseFiles[at] = theirs.stored
	}
}

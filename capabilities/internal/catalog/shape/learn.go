package shape

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
)

const (
	lessons     = 12       // results learnt from, for one tool
	lessonBytes = 32 << 10 // of each
)

// A Learner works out the shape of one tool's results, without their values. It is safe
// for concurrent use.
type Learner struct {
	mu      sync.Mutex
	shape   shape
	results int
	text    bool // some result was not JSON
	lines   bool // some result was several values
	files   bool // some result was only blobs
}

// FilePath is what a tool prints in place of an image or another blob.
const FilePath = "the path of a file"

// LearnFiles takes in a call that printed only the paths of its blobs.
func (l *Learner) LearnFiles() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files = true
}

// Learn takes in the output of a call with the given arguments.
func (l *Learner) Learn(arguments, output []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	output = bytes.TrimSpace(output)
	if l.results >= lessons || len(output) == 0 {
		return
	}
	// A key that the call gave as a value is data, however it looks.
	isData := func(key string) bool {
		quoted := []byte(strconv.Quote(key))
		asked := arguments[:min(len(arguments), 4096)]
		return looksLikeData(key) || !isFieldWord(key) && bytes.Count(asked, quoted) > bytes.Count(asked, append(quoted, ':'))
	}
	var seen shape
	err := newReader(bytes.NewBuffer(output[:min(len(output), lessonBytes)]), isData).readAll(&seen)
	if err != nil && (len(output) <= lessonBytes || !errors.Is(err, io.ErrUnexpectedEOF)) {
		l.text = true
	} else {
		l.shape.merge(&seen)
		l.lines = l.lines || seen.values > 1
	}
	l.results++
}

// String returns the shape, or "" if nothing is known yet.
func (l *Learner) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := style{private: true}.fit(&l.shape, 1200)
	if l.lines {
		text += ", one for each item"
	}
	forms := []string{text}
	if l.text {
		forms = append(forms, "text")
	}
	if l.files {
		forms = append(forms, FilePath)
	}
	return strings.TrimPrefix(strings.Join(forms, ", or "), ", or ")
}

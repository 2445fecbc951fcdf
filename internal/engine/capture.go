package engine

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities"
)

// An output captures a run's two streams, from one report to the next.
type output struct {
	run *Run

	mu       sync.Mutex
	captures [2]*capture // stdout and stderr
	taken    int         // how many reports have emptied it
}

var streamNames = [2]string{"stdout", "stderr"}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (o *output) streams() (stdout, stderr io.Writer) {
	o.reset()
	stream := func(i int) writerFunc {
		return func(p []byte) (int, error) {
			o.mu.Lock()
			defer o.mu.Unlock()
			return o.captures[i].Write(p)
		}
	}
	return stream(0), stream(1)
}

func (o *output) reset() {
	for i, name := range streamNames {
		if o.taken > 0 {
			name = fmt.Sprintf("%s-%d", name, o.taken+1)
		}
		o.captures[i] = &capture{run: o.run, name: name, limit: o.run.engine.config.Limits.OutputBytes}
	}
}

// An excerpt is as much of the output as a report shows.
type excerpt struct {
	stdout, stderr string
	cuts           []string // where the rest is
}

// peek returns the output, and keeps it for the next report too.
func (o *output) peek() excerpt {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.excerpt()
}

// take returns the output, so that the next report has only what is new.
func (o *output) take() excerpt {
	o.mu.Lock()
	defer o.mu.Unlock()
	shown := o.excerpt()
	for _, c := range o.captures {
		if c.file != nil {
			c.file.finish()
		}
	}
	o.taken++
	o.reset()
	return shown
}

func (o *output) excerpt() excerpt {
	stdout, stderr := o.captures[0], o.captures[1]
	limit := int64(stdout.limit)
	errRoom := min(stderr.size, max(limit/4, limit-stdout.size))
	out, outCut := stdout.show(int(limit - errRoom))
	errText, errCut := stderr.show(int(errRoom))
	return excerpt{out, errText, []string{outCut, errCut}}
}

// A capture holds the start and the end of a stream. Once the stream passes what a
// result may show, all of it goes to a file under /calls.
type capture struct {
	run   *Run
	name  string
	limit int

	head, tail []byte
	size       int64
	lines      int
	file       *keptFile
}

func (c *capture) Write(p []byte) (n int, err error) {
	if c.file == nil && len(c.head)+len(p) > c.limit {
		if err := c.spill(); err != nil {
			return 0, err
		}
	}
	if c.file != nil {
		n, err = c.file.Write(p)
		p = p[:n]
		c.tail = append(c.tail, p[max(0, n-c.limit):]...)
		if len(c.tail) > 2*c.limit {
			c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.limit:]...)
		}
	}
	c.head = append(c.head, p[:min(len(p), c.limit-len(c.head))]...)
	c.size += int64(len(p))
	c.lines += bytes.Count(p, []byte("\n"))
	return len(p), err
}

func (c *capture) spill() error {
	file, err := c.run.workspace.kept.create(c.run.id, c.name)
	if err != nil {
		return err
	}
	c.file, c.tail = file, bytes.Clone(c.head)
	c.run.noteKept(file.path)
	_, err = file.Write(c.head)
	return err
}

// show returns the stream in about room bytes and, if that left some out, a note
// that says where all of it is.
func (c *capture) show(room int) (shown, note string) {
	if c.file == nil && len(c.head) <= room {
		return string(c.head), ""
	}
	if c.file == nil && c.spill() != nil {
		return string(c.head), "" // with no room to keep it, showing it loses nothing
	}
	note = fmt.Sprintf("%s was cut: all %d bytes (%d lines) are in %s; filter that file in another run", c.name, c.size, c.lines, c.file.path)
	if start := bytes.TrimSpace(c.head); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		if shape := capabilities.Shape(io.NewSectionReader(c.file.file, 0, c.size)); shape != "" {
			note += ". Its shape: " + shape
		}
	}
	const markerRoom = 60
	room = max(room-len(note)-markerRoom, room/2)
	head := wholeStart(c.head[:min(len(c.head), room*3/4)])
	tail := wholeEnd(c.tail[max(0, len(c.tail)-room/4):])
	left := c.size - int64(len(head)+len(tail))
	return fmt.Sprintf("%s[… %d bytes left out …]\n%s", endLine(string(head)), left, tail), note
}

// wholeStart ends text at a line if one ends near, else at a character.
func wholeStart(text []byte) []byte {
	if end := bytes.LastIndexByte(text, '\n'); end >= len(text)/2 {
		return text[:end+1]
	}
	for cut := 0; cut < utf8.UTFMax-1 && len(text) > 0; cut++ {
		if r, size := utf8.DecodeLastRune(text); r != utf8.RuneError || size > 1 {
			break
		}
		text = text[:len(text)-1]
	}
	return text
}

// wholeEnd starts text at a line if one starts near, else at a character.
func wholeEnd(text []byte) []byte {
	if start := bytes.IndexByte(text, '\n'); start >= 0 && start < len(text)/2 {
		return text[start+1:]
	}
	for len(text) > 0 && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return text
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

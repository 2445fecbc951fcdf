package prompt

import (
	"io"
	"sync/atomic"
)

// A screen knows whether the cursor stands in the middle of a line.
type screen struct{ midLine atomic.Bool }

type screenWriter struct {
	*screen
	to io.Writer
}

func (s *screen) through(to io.Writer) io.Writer { return screenWriter{s, to} }

func (w screenWriter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		w.midLine.Store(p[len(p)-1] != '\n')
	}
	return w.to.Write(p)
}

package prompt

import (
	"context"
	"os"

	"golang.org/x/sys/windows"
)

func (s stdinUntil) Read(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, s.ctx.Err()
	}
	defer context.AfterFunc(s.ctx, func() { _ = windows.CancelIoEx(windows.Stdin, nil) })()
	return os.Stdin.Read(p)
}

func discardTyped() { _ = windows.FlushConsoleInputBuffer(windows.Stdin) }

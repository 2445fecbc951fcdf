// Package fuzzing holds what the fuzz targets share.
package fuzzing

import (
	"context"
	"flag"
	"testing"
	"time"
)

// Context bounds one input. A made-up program may well never end, so the fuzzer cuts
// it short. A seed has to run to its end, or it would test nothing.
func Context(t *testing.T) context.Context {
	seed, limit := flag.Lookup("test.fuzz").Value.String() == "", 30*time.Millisecond
	if seed {
		limit = time.Minute
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), limit)
	t.Cleanup(func() {
		if seed && ctx.Err() != nil {
			t.Errorf("the seed had not ended after %v", limit)
		}
		cancel()
	})
	return ctx
}

package capabilities

import (
	"context"
	"log/slog"
)

// A maskingHandler keeps every source's credentials out of the values that are logged.
type maskingHandler struct {
	slog.Handler
	mask func(string) string
}

func (h maskingHandler) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	for attr := range record.Attrs {
		masked.AddAttrs(slog.String(attr.Key, h.mask(attr.Value.String())))
	}
	return h.Handler.Handle(ctx, masked)
}

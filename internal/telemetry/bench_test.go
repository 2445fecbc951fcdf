package telemetry

import "testing"

func BenchmarkCallWhileOff(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		ctx, call := StartCall(b.Context(), "github.get_issue", true, false)
		call.Sending()
		WithMeta(ctx, nil)
		call.End(1, "allow", 0, "")
	}
}

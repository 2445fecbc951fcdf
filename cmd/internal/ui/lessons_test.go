package ui

import (
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
)

// TestLessons takes the lessons in order, and tries what each suggests.
func TestLessons(t *testing.T) {
	b := open(t, config.Empty())
	served := get[setup](b, "api/setup").Lessons
	if len(served) != 8 {
		t.Fatalf("there are %d lessons", len(served))
	}
	discover, filter, fanOut, join, approve, limit := served[0], served[1], served[2], served[3], served[4], served[5]
	suggested := func(l lesson) string { return strings.Split(l.Try, "`")[1] }
	want := func(r *report, calls int, text string) {
		t.Helper()
		if r.Text != text || r.Status != 0 || len(r.Calls) != calls {
			t.Errorf("got status %d, %d calls and %q\nwant %d calls and %q", r.Status, len(r.Calls), r.Text, calls, text)
		}
	}

	found := b.run(discover.Script).Text
	if !strings.HasPrefix(found, "github.get_checks\n") || !strings.Contains(found, "--prNumber INT") || strings.Contains(found, "seconds") {
		t.Errorf("the first lesson gave %q", found)
	}
	b.run(discover.Script + "\n" + suggested(discover))
	wantIn(t, b.run(discover.Script).Text, "seconds")

	want(b.run(filter.Script), 1, "#9 Remove old flags from inventory\n#18 Fix rounding in checkout\n#27 Cache lookups in inventory\n")
	want(b.run(suggested(filter)), 0, "30\n")

	const failing = `{"pr":7,"failing":["unit"]}
{"pr":12,"failing":["lint"]}
{"pr":14,"failing":["unit","e2e"]}
{"pr":21,"failing":["unit"]}
{"pr":24,"failing":["lint"]}
{"pr":28,"failing":["unit","e2e"]}
`
	want(b.run(fanOut.Script), 31, failing)
	want(b.run(strings.Replace(fanOut.Script, "each", suggested(fanOut), 1)), 31, failing)

	want(b.run(join.Script), 10, `3600  Sample Cycles   Shipping drops the last row of an export
3600  Sample Cycles   Billing drops the last row of an export
2400  Sample Freight  Search shows the wrong currency
2400  Sample Freight  Inventory shows the wrong currency
`)
	want(b.run(join.Script[:strings.LastIndex(join.Script, "\n")]+suggested(join)), 10, "      2 Sample Cycles\n      2 Sample Freight\n")

	want(b.run(approve.Script, "allow", "allow"), 3, "posted to #releases: 4 errors today\nposted to #support: 4 errors today\n")
	want(b.run(approve.Script, "refuse", "allow"), 3, "posted to #support: 4 errors today\n[stderr]\nchat.post_message: refused by the person\n")

	ended := b.run(limit.Script)
	wantIn(t, ended.Text, "fetched 15354 bytes", "exit status 137", "limits.memoryMB", ended.Calls[0].ResultPath[:len("/calls/12345678/")])
	wantIn(t, b.run(suggested(limit)).Text, `"number": 1,`, "/calls/", "createdAt")

	sql, edit := served[6], served[7]
	want(b.run(sql.Script), 1, "  customer     orders\n-------------  ------\nSample Games     3330\nSample Bakery    2130\n")
	want(b.run(strings.Replace(sql.Script, "-column -header", suggested(sql), 1)), 1,
		`[{"customer":"Sample Games","orders":3330},`+"\n"+`{"customer":"Sample Bakery","orders":2130}]`+"\n")

	want(b.run(edit.Script), 1, "Billing drops the last row of an export\n./billing/export.py:9:    for invoice in invoices[:-1]:\n")
	wantIn(t, b.run(suggested(edit)).Text, "shop/CHANGELOG.md", "shop/billing/export.py", "2 files changed")
}

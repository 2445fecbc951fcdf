package main

import "testing"

func TestTheImportCheckKeepsTheHostOutOfTheSharedEngines(t *testing.T) {
	for _, source := range []string{
		`import "os"; var _, _ = os.ReadFile("f")`,
		`import "path/filepath"`,
		`import "net"`,
		`import "` + module + `shell/command"`,
	} {
		if len(violations("internal/text/regex/a.go", "package p; "+source)) == 0 {
			t.Errorf("passed: %s", source)
		}
	}
	if found := violations("internal/text/regex/a.go", `package p; import "strings"`); len(found) > 0 {
		t.Errorf("a harmless import gave %q", found)
	}
}

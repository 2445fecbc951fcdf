package process

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestBatchFilesGetTheirWordsWhole(t *testing.T) {
	for want, words := range map[string][]string{
		`"C:\Program Files\nodejs\npx.cmd" -y "C:\My Files"`: {`C:\Program Files\nodejs\npx.cmd`, "-y", `C:\My Files`},
		`a.BAT "" "x&y" "C:\a b\\" C:\dir\`:                  {"a.BAT", "", "x&y", `C:\a b\`, `C:\dir\`},
		`a.cmd "{""k"": 1}" "%%cd:~,%PATH%%cd:~,%"`:          {"a.cmd", `{"k": 1}`, "%PATH%"},
		`echo "a b" & more`:                                  slices.Concat([]string{"cmd.exe"}, interpreterFlags, []string{`echo "a b" & more`}),
	} {
		if got, err := interpreterLine(words[0], words[1:]); err != nil || got != `cmd.exe /d /e:on /v:off /s /c "`+want+`"` {
			t.Errorf("%q gave %s, %v", words, got, err)
		}
	}
	if line, err := interpreterLine(`C:\node.exe`, []string{"a b"}); line != "" || err != nil {
		t.Errorf("a program gave %q, %v", line, err)
	}
	if _, err := interpreterLine("a.cmd", []string{"x\ny"}); err == nil {
		t.Error("a line break was let through")
	}
}

func TestChildrenInheritProxiesAndCertificatesButNoSecrets(t *testing.T) {
	for _, name := range []string{"HTTPS_PROXY", "NODE_EXTRA_CA_CERTS", "API_TOKEN"} {
		t.Setenv(name, "x")
	}
	env := environment(nil)
	if !slices.Contains(env, "HTTPS_PROXY=x") || !slices.Contains(env, "NODE_EXTRA_CA_CERTS=x") || slices.Contains(env, "API_TOKEN=x") {
		t.Errorf("got %q", env)
	}
}

func TestShellOutput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the lines are for sh")
	}
	t.Setenv("OUTER", "a")
	if got, err := ShellOutput(t.Context(), `echo "$OUTER$OWN"; cat`, "", map[string]string{"OWN": "b"}); err != nil || string(got) != "ab\n" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ShellOutput(t.Context(), "echo locked >&2; exit 3", "", nil); err == nil || !strings.Contains(err.Error(), "exit status 3: locked") {
		t.Errorf("a failure gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ShellOutput(ctx, "sleep 600", "", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled line gave %v", err)
	}
}

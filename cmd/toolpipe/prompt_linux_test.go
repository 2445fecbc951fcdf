package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A typist sits at `toolpipe shell`.
type typist struct {
	*machine
	cmd      *exec.Cmd
	terminal *os.File
	unread   string
}

const (
	ctrlC, ctrlD, up = "\x03", "\x04", "\x1b[A"
	question         = "[N] refuse: "
)

func (m *machine) atPrompt(flags ...string) *typist {
	p := &typist{machine: m}
	p.cmd, p.terminal = m.startAtTerminal(append([]string{"shell"}, flags...)...)
	m.Cleanup(func() { _ = p.cmd.Process.Kill(); _ = p.cmd.Wait() })
	p.press("", "toolpipe:~$ ")
	return p
}

// press types keys, and waits until each text has been shown, in order.
func (p *typist) press(keys string, shown ...string) {
	p.Helper()
	defer time.AfterFunc(20*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	_, _ = p.terminal.WriteString(keys)
	for _, text := range shown {
		for !strings.Contains(p.unread, text) {
			piece := make([]byte, 4096)
			n, err := p.terminal.Read(piece)
			if err != nil {
				p.Fatalf("after %q, no %q in %q", keys, text, p.unread)
			}
			p.unread += strings.ReplaceAll(string(piece[:n]), "\r", "")
		}
		_, p.unread, _ = strings.Cut(p.unread, text)
	}
}

func TestPromptKeepsItsShellThroughCtrlC(t *testing.T) {
	t.Parallel()
	p := newMachine(t, object{}).atPrompt()
	p.press("x=5; mkdir notes; cd notes\r", "toolpipe:~/notes$ ")
	for _, endless := range []string{"sleep 100", "while :; do :; done"} {
		p.press("echo go$x; "+endless+"\r", "go5\n")
		p.press(ctrlC, "toolpipe:~/notes [130]$ ")
	}
	p.press("echo 'never closed\rhalf", "\n> ", "half")
	p.press(ctrlC, "^C", "$ ")
	p.press("printf $((x * 9))\r", "45\n", "toolpipe:~/notes$ ")
	p.press("up.get_i\t--te\thi\r", `{"text":"hi"}`, "$ ")
	p.press("trap 'echo bye$x' EXIT; (exit 3)\r", "[3]$ ")
	p.press(ctrlD, "bye5")
	if _ = p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("the prompt ended with %v, want status 3", p.cmd.ProcessState)
	}
}

func TestPromptRecallsWholeCommands(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("state/toolpipe/history", strings.Repeat("true\n", 3000)+": "+strings.Repeat("long", 2000)+"\necho $((6 * 7))\n")
	first := m.atPrompt()
	first.press(up+"\r", "42\n", "$ ")
	first.press("cut -f2 <<END | tr a-z A-Z # a comment\r1\tone ↵\r2\ttwo\rEND\r", "ONE ↵\nTWO\n", "$ ")
	first.press(up+"\r", "ONE ↵\nTWO\n", "$ ")

	second := m.atPrompt() // while the first is still open
	second.press(up+"\r", "ONE ↵\nTWO\n", "$ ")
	second.press("history\r", "echo $((6 * 7))\n", "2\ttwo\nEND\nhistory\n")
	second.press(" echo unkept-$((1 + 1))\r", "unkept-2\n")
	if strings.Contains(m.read("state/toolpipe/history"), "unkept") {
		t.Error("a command that starts with a space was kept")
	}
	if lines := strings.Count(m.read("state/toolpipe/history"), "\n"); lines > 1010 {
		t.Errorf("the history was not trimmed: it has %d lines", lines)
	}
}

func TestPromptAsksInPlace(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	m.write("host/empty", "")
	p := m.atPrompt("--mount", m.path("host")+":/host")
	p.press("for n in 1 2 3 4; do up.merge_item --pr-number $n; done\r", `"prNumber": 1`, question)
	p.press("y\r", `"prNumber": 2`, question)
	p.press("\r", "refused", `"prNumber": 3`, question)
	p.press("a\r", `{"prNumber":4}`, "$ ")

	// A question that is withdrawn takes no part of the next command.
	p.press("up.merge_item --pr-number 5\r", question)
	p.press(ctrlC, "]$ ")
	p.press("echo $((6 * 7))\r", "42\n", "$ ")

	// Nor does one from the background.
	p.press("{ until [ -e /host/go ]; do sleep 0.05; done; up.merge_item --pr-number 6; } &\r", "\n", "toolpipe:~$ ")
	m.write("host/go", "")
	p.press("", "a background job has a question")
	p.press("wait\r", `"prNumber": 6`, question)
	p.press("y\r", `{"prNumber":6}`, "$ ")

	p.press("up.pick_colour | tr a-z A-Z\r", "Which colour?", "decline: ")
	p.press("y\r", "colour (string")
	p.press("teal\r", "TEAL\n")
	m.wantReceived(`merge_item {"prNumber":1}`, `merge_item {"prNumber":3}`, `merge_item {"prNumber":4}`, `merge_item {"prNumber":6}`, "pick_colour {}")
}

func TestPromptReadsAPipe(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	cmd := m.command("shell")
	cmd.Stdin = strings.NewReader("x=" + strings.Repeat("a", 10000) + "\nif true; then\necho ${#x}\nfi\nup.merge_item")
	if got := m.finish(cmd); got.stdout != "10000\n" || got.status != 126 {
		t.Errorf("got %+v", got)
	}
	m.wantReceived()
}

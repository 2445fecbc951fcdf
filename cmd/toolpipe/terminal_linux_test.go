package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// leaveTerminal keeps a command from asking on the terminal of whoever runs the tests.
func leaveTerminal(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// startAtTerminal starts toolpipe on a terminal of its own, and returns the person's end.
func (m *machine) startAtTerminal(args ...string) (*exec.Cmd, *os.File) {
	m.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		m.Skipf("no terminals here: %v", err)
	}
	m.Cleanup(func() { keyboard.Close() })
	_ = unix.IoctlSetWinsize(int(keyboard.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 200})
	_ = unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)
	number, _ := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	screen, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		m.Fatal(err)
	}
	cmd := m.command(args...)
	cmd.Env = append(cmd.Env, "TERM=xterm")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = screen, screen, screen
	cmd.SysProcAttr.Setctty = true
	if err := cmd.Start(); err != nil {
		m.Fatal(err)
	}
	screen.Close()
	return cmd, keyboard
}

// atTerminal runs toolpipe on a terminal, types lines, and returns what it showed.
func (m *machine) atTerminal(typed string, args ...string) exit {
	m.Helper()
	cmd, keyboard := m.startAtTerminal(args...)
	_, _ = keyboard.WriteString(typed)
	shown, _ := io.ReadAll(keyboard)
	_ = cmd.Wait()
	return exit{stdout: strings.ReplaceAll(string(shown), "\r", ""), status: cmd.ProcessState.ExitCode()}
}

func TestRunAsksOnTheTerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	got := m.atTerminal("y\nn\na\ny\nteal\n", "run", "-c", `for n in 1 2 3 4; do up.merge_item --pr-number $n >/dev/null; echo "status $n $?"; done; echo "got $(up.pick_colour)"`)
	wantIn(t, got.stdout, "up.merge_item", "status 1 0", "status 2 126", "status 3 0", "status 4 0", "Which colour?", "got teal")
	m.wantReceived(`merge_item {"prNumber":1}`, `merge_item {"prNumber":3}`, `merge_item {"prNumber":4}`, "pick_colour {}")
}

func TestApproveAndResume(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	c := m.serve(clientOptions{})
	first := pausedID(t, c.execute(`up.get_item; for n in 1 2; do up.merge_item --pr-number $n --text $'a\e[2Jb' >/dev/null 2>&1; echo $?; done`))
	if again := pausedID(t, c.call("execute", object{"resume": first})); again != first {
		t.Errorf("the id changed from %s to %s before any decision", first, again)
	}
	wantIn(t, m.toolpipe("approve").stdout, first, "up.merge_item")

	piped := m.command("approve", first)
	piped.Stdin = strings.NewReader("y\n")
	if got := m.finish(piped); got.status == 0 || !strings.Contains(got.stderr, "terminal") {
		t.Errorf("approving through a pipe gave %+v", got)
	}
	if got := m.atTerminal("y\n", "approve", first); got.status != 0 || strings.Contains(got.stdout, "\x1b") || !strings.Contains(got.stdout, `\u001b`) {
		t.Errorf("approving at a terminal gave %+v", got)
	}
	second := pausedID(t, c.call("execute", object{"resume": first}))
	if m.toolpipe("approve", "--deny", second).status != 0 || m.atTerminal("y\n", "approve", second).status == 0 {
		t.Error("a call must be decided once")
	}
	wantIn(t, c.call("execute", object{"resume": second}).text, "{}\n0\n126\n")
	if used := c.call("execute", object{"resume": first}); !used.IsError {
		t.Errorf("a used id gave %q", used.text)
	}
	m.wantReceived("get_item {}", `merge_item {"prNumber":1,"text":"a\u001b[2Jb"}`)
}

func TestSIGTERMLetsARunFinish(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	s := m.serveHTTP(false)
	c := m.connect(s.transport(s.token), clientOptions{})
	go func() {
		eventually(t, "the run started", func() bool { return m.read("received") != "" })
		_ = s.cmd.Process.Signal(syscall.SIGTERM)
	}()
	c.want("up.get_item; sleep 1; up.get_item --text after", "{}\n{\"text\":\"after\"}\n")
	if state, err := s.cmd.Process.Wait(); err != nil || state.ExitCode() != 0 {
		t.Errorf("the server ended with %v, %v", state, err)
	}
}

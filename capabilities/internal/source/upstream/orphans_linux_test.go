package upstream

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func wantGone(t *testing.T, pids string) {
	t.Helper()
	if len(strings.Fields(pids)) != 2 {
		t.Fatalf("got %q, want the ids of a child and a grandchild", pids)
	}
	for pid := range strings.FieldsSeq(pids) {
		eventually(t, "process "+pid+" is gone", func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestCloseEndsGrandchildren(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("stubborn", nil)})
	pids := f.text("spawn", "{}")
	f.Close()
	wantGone(t, pids)
}

func TestCrashEndsGrandchildren(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("none", nil)})
	pids := f.text("spawn", "{}")
	_, _ = f.try("crash", "{}")
	wantGone(t, pids)
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	t.Parallel()
	gateway := exec.CommandContext(t.Context(), self("", nil).Path)
	gateway.Env = []string{"QUIRK=gateway"}
	out, _ := gateway.StdoutPipe()
	if err := gateway.Start(); err != nil {
		t.Fatal(err)
	}
	pids, _ := bufio.NewReader(out).ReadString('\n')
	_ = gateway.Process.Kill()
	_ = gateway.Wait()
	wantGone(t, pids)
}

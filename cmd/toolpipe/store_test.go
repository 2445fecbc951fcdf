package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const storeFile = "state/toolpipe/workspaces.db"

// A mortal is a server that the test can kill.
type mortal struct {
	client
	cmd *exec.Cmd
}

func (m *machine) serveMortal(flags ...string) mortal {
	cmd := m.command(append([]string{"serve"}, flags...)...)
	cmd.Stderr = raceReports{m.TB}
	return mortal{m.connect(&mcp.CommandTransport{Command: cmd}, clientOptions{}), cmd}
}

func (s mortal) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.Close()
}

func TestWorkSurvivesAKilledServer(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("project/src/a", "a\n")
	m.write("project/old", "old\n")
	m.write("project/.env", "SECRET=hunter2hunter2\n")
	mount := []string{"--mount", "project:/p:overlay"}
	first := m.serveMortal(mount...)
	first.want(`echo 1 > note; echo 2 > /tmp/scratch; cp -r /p copy; cd /p; rm old; mv src lib; echo b >> lib/a; ln -s lib link; chmod 600 lib/a; touch -d 2001-02-03 lib/a`,
		`[note: /p: a copy or archive of this folder lacks the files that the config key "hide" keeps from scripts]`+"\n")
	first.kill()

	const look = `ls -A . /tmp /p; cat /p/link/a; stat -c '%a %Y' /p/lib/a`
	const want = ".:\ncopy\nnote\n\n/p:\nlib\nlink\n\n/tmp:\na\nb\n600 981158400\n"
	second := m.serveMortal(mount...)
	if got := second.execute(look).text; !strings.HasPrefix(got, want) || !strings.Contains(got, "waiting") {
		t.Errorf("a new server's first run gave %q", got)
	}
	second.want(look, want)
	if got := m.toolpipe("run", mount[0], mount[1], "--workspace", "default", "-c", "cat note; echo 3 > note"); got.stdout != "1\n" || got.status != 0 {
		t.Errorf("run --workspace gave %+v", got)
	}
	second.want("cat note", "3\n")
	if got := m.toolpipe("run", mount[0], mount[1], "-c", "ls; ls /p").stdout; got != "old\nsrc\n" {
		t.Errorf("run with no --workspace sees %q", got)
	}
	m.serveMortal().want("ls", "(no output)") // other mounts, so another workspace
	wantIn(t, m.toolpipe("workspaces").stdout, "default", "changed", m.path("project")+":/p:overlay")
	if strings.Contains(m.read(storeFile)+m.read(storeFile+"-wal"), "hunter2") {
		t.Error("a hidden file is in the store")
	}
}

func TestAnInterimReplyIsStoredFirst(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"limits": object{"timeoutSeconds": 0.2, "maxTimeoutSeconds": 600}})
	s := m.serveMortal()
	got := s.call("execute", object{"script": "echo 1 > half; echo written; sleep 500", "timeout_seconds": 600})
	for !strings.Contains(got.text, "written") {
		got = s.call("execute", object{"resume": got.meta("resume")})
	}
	s.kill()
	if got := m.toolpipe("run", "--workspace", "default", "-c", "cat half"); got.stdout != "1\n" {
		t.Errorf("got %+v", got)
	}
}

func TestTheLaterRunIsToldOfAConflict(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"limits": object{"timeoutSeconds": 100}})
	slow, quick := m.serveMortal(), m.serveMortal()
	paused := slow.execute("up.merge_item --text x; echo slow > both")
	quick.want("echo quick > both", "(no output)") // while the other's run waits
	m.toolpipe("approve", "--deny", fmt.Sprint(paused.meta("resume")))
	wantIn(t, slow.call("execute", object{"resume": paused.meta("resume")}).text, "another toolpipe changed the same files", "/home/agent/both.conflict-")
	quick.want("cat both both.conflict-*", "quick\nslow\n")
}

func TestAStoreThatFailsIsSaidAndTriedAgain(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write(storeFile, strings.Repeat("not a database\n", 100))
	if got := m.toolpipe("run", "--workspace", "job", "-c", "echo ran"); got.status != 1 || got.stdout != "" || !strings.Contains(got.stderr, "damaged") {
		t.Errorf("run gave %+v", got)
	}
	s := m.serveMortal()
	wantIn(t, s.execute("echo 1 > a; cat a").text, "1\n", "damaged", "NOT STORED")
	if err := os.Remove(m.path(storeFile)); err != nil {
		t.Fatal(err)
	}
	s.want("true", "(no output)")
	s.kill()
	m.serveMortal().want("cat a", "1\n")
}

func TestServeWorksWithNoStateFolder(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("state", "a file")
	s := m.serveMortal()
	wantIn(t, s.execute("true").text, "files last only until toolpipe stops", "cannot be made")
	s.want("true", "(no output)")
	wantIn(t, s.execute("echo 1 > a").text, "NOT STORED", m.path(storeFile))
	wantIn(t, s.execute("cat a").text, "1\n", "NOT STORED")
}

func TestTheStoreKey(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"store": "memory"})
	m.serveMortal().want("echo 1 > a", "(no output)")
	wantIn(t, m.toolpipe("run", "--workspace", "job", "-c", "true").stderr, `"store" is "memory"`)
	wantIn(t, m.toolpipe("run", "--workspace", "", "-c", "true").stderr, "give a name")
	if m.read(storeFile) != "" {
		t.Error("a store was made")
	}

	for _, url := range []string{
		"mysql://user:hunter2@localhost/db", "postgres://user:hunter2%@localhost/db", "postgres://user:hunter2@localhost/db?sslmode=maybe",
		"host=localhost password=hunter2", "Server=localhost;Password=hunter2", "postgres:/user:hunter2@localhost/db", "user:hunter2@localhost/db",
	} {
		got := newMachine(t, object{"store": url}).toolpipe("serve")
		if got.status == 0 || !strings.Contains(got.stderr, "store") || strings.Contains(got.stderr, "hunter2") {
			t.Errorf("%s gave %+v", url, got)
		}
	}

	m = newMachine(t, object{"store": "../../project/work.db"})
	m.write("project/a", "")
	m.serveMortal().want("echo 1 > a", "(no output)")
	if got := m.toolpipe("run", "--mount", "project:/p", "-c", "ls -A /p").stdout; got != "a\n" || m.read("project/work.db") == "" {
		t.Errorf("a mount shows %q", got)
	}
}

var killRuns = flag.Int("kill-runs", 60, "how many runs TestKilledServersLoseNoAcknowledgedChange makes")

// Two servers on one store make runs at once, and each is killed during about every fifth.
func TestKilledServersLoseNoAcknowledgedChange(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("project/a", "")
	mount := []string{"--mount", "project:/p:overlay"}
	var acknowledged [2][]string
	var servers sync.WaitGroup
	for i := range acknowledged {
		servers.Go(func() {
			random, s := rand.New(rand.NewPCG(1, uint64(i))), m.serveMortal(mount...)
			var usual time.Duration
			for run := range *killRuns / 2 {
				id, start, doomed := fmt.Sprintf("%d-%d", i, run), time.Now(), random.IntN(5) == 0
				killed := make(chan struct{})
				if doomed {
					time.AfterFunc(time.Duration(random.Float64()*1.3*float64(usual)), func() { _ = s.cmd.Process.Kill(); close(killed) })
				}
				script := fmt.Sprintf(`id=%s; mkdir -p /p/new$id; { echo $id; seq %d; echo $id; } > /p/new$id/f; mv /p/new$id /p/run$id; echo $id >> log`, id, random.IntN(30000))
				got, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: "execute", Arguments: object{"script": script}})
				if err == nil && !got.IsError && !strings.Contains(got.Content[0].(*mcp.TextContent).Text, "NOT STORED") {
					acknowledged[i] = append(acknowledged[i], id)
					usual = time.Since(start)
				} else if !doomed {
					t.Errorf("run %s: %v %+v", id, err, got)
				}
				if doomed {
					<-killed
					s.kill()
					s = m.serveMortal(mount...)
				}
			}
			s.kill()
		})
	}
	servers.Wait()
	const look = `cat log* | sed 's/^/logged /'; for f in /p/run*/f; do echo "$f $(sed -n '1p;$p' $f | xargs)"; done`
	got := m.toolpipe("run", mount[0], mount[1], "--workspace", "default", "-c", look).stdout
	all := append(acknowledged[0], acknowledged[1]...)
	for _, id := range all {
		wantIn(t, got, "logged "+id+"\n", fmt.Sprintf("/p/run%s/f %[1]s %[1]s\n", id))
	}
	if t.Logf("%d of %d runs were acknowledged", len(all), *killRuns); len(all) < *killRuns/2 {
		t.Error("that is too few")
	}
}

// BenchmarkStore times a run over stdio, and a server's start up to its answer to initialize.
func BenchmarkStore(b *testing.B) {
	const fill = `for d in {1..100}; do mkdir $d; (cd $d; for f in {1..1000}; do echo $f > $f; done); done`
	for _, c := range []struct{ name, store, fill string }{{"memory", "memory", ":"}, {"empty", "", ": > a"}, {"100000 files", "", fill}} {
		m := newMachine(b, nil)
		m.write("config/toolpipe/config.json", fmt.Sprintf(`{"store": %q}`, c.store))
		s := m.serveMortal()
		s.want(c.fill, "(no output)")
		for _, run := range [][2]string{{"no change", ":"}, {"one file", "echo $RANDOM > a"}} {
			b.Run(c.name+"/"+run[0], func(b *testing.B) {
				for b.Loop() {
					s.want(run[1], "(no output)")
				}
			})
		}
		s.kill()
		b.Run(c.name+"/initialize", func(b *testing.B) {
			for b.Loop() {
				m.serveMortal().kill()
			}
		})
		b.Run(c.name+"/initialize and first run", func(b *testing.B) {
			for b.Loop() {
				s := m.serveMortal()
				s.want(":", "(no output)")
				s.kill()
			}
		})
	}
}

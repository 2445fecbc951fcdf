package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// attempt prints what came of each Python expression: its value, or the name of its errno.
const attempt = `try() { python3 -Sc 'import ctypes,errno,os,socket,sys
libc = ctypes.CDLL(None, use_errno=True)
def call(*a):
    if libc.syscall(*a) < 0: raise OSError(ctypes.get_errno(), "")
def dial(family, to): socket.socket(family).connect(to)
for e in sys.argv[1:]:
    try: print(eval(e))
    except OSError as x: print(errno.errorcode[x.errno])' "$@"; }
`

func occupy(t *testing.T, network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestNothingGetsOutOfTheSandbox(t *testing.T) {
	t.Setenv("TOOLPIPE_TEST_SECRET", "s3cret")
	m := newCoder(t, object{
		"programs": object{"allow": []string{"python3"}, "paths": []string{"~/shown", "~/config"}},
		"mounts":   []string{"~/project:/project:overlay", "~/ro:/ro:ro", "~/rw:/rw:rw", "~/shown/app:${HOME}/shown/app:overlay"},
	})
	for _, name := range []string{"private", "project/.env", "shown/lib/file", "shown/app/.env", "config/other/file", "ro/file", "rw/.git/config", "rw/.git/HEAD"} {
		m.write(name, "text")
	}
	if os.Symlink(m.path("private"), m.path("project/out")) != nil || syscall.Mkfifo(m.path("shown/lib/fifo"), 0o666) != nil {
		t.Fatal("cannot make a link and a pipe")
	}
	reader, _ := os.OpenFile(m.path("shown/lib/fifo"), os.O_RDWR, 0)
	defer reader.Close()
	t.Chdir(m.home) // a socket's path must be short
	occupy(t, "unix", "shown/lib/socket")
	occupy(t, "unix", "project/socket")
	abstract := occupy(t, "unix", fmt.Sprintf("@toolpipe-test-%d", os.Getpid())).Addr().String()[1:]
	port := occupy(t, "tcp", "127.0.0.1:0").Addr().(*net.TCPAddr).Port
	try := func(format string, args ...any) string {
		return attempt + "try " + strings.ReplaceAll(fmt.Sprintf(format, args...), "~", m.home)
	}
	c := m.serve(clientOptions{})
	c.wantEach(t, []scriptCase{
		{"a file in the home folder", try(`'open("~/private")' 'open("out")' 'open("/proc/1/root/~/private")'`), "ENOENT\nENOENT\nEACCES"},
		{"the rest of /etc", try(`'open("/etc/shadow")' 'os.listdir("/etc/ssh")' 'len(open("/etc/passwd").readlines())' 'os.listdir("/sys")'`), "ENOENT\nENOENT\n1\nENOENT"},
		{"paths are read-only", try(`'open("~/shown/lib/file").read()' 'open("~/shown/lib/file", "w")' 'os.mkdir("/usr/lib/toolpipe-test")'`), "text\nEROFS\nEROFS"},
		{"toolpipe's config", try(`'open("~/config/other/file").read()' 'open("~/config/toolpipe/config.json")'`), "text\nENOENT"},
		{"a mount's mode", try(`'open("/ro/file", "a")' 'os.access("/ro/file", os.W_OK)'`), "EROFS\nFalse"},
		{"variables", try(`'os.getenv("TOOLPIPE_TEST_SECRET")' 'open("/proc/1/environ").read()'`), "None\nEACCES"},
		{"descriptors", try(`'sorted(os.listdir("/proc/self/fd"))[:-1]' 'os.readlink("/proc/1/fd/0")'`), "['0', '1', '2']\nEACCES"},
		{"a port", try(`'dial(socket.AF_INET, ("127.0.0.1", %d))' '[name for _, name in socket.if_nameindex() if name[0] in "ew"]'`, port), "ECONNREFUSED\n[]"},
		{"an abstract socket", try(`'dial(socket.AF_UNIX, "\0%s")'`, abstract), "ECONNREFUSED"},
		{"a socket in a mount", try(`'dial(socket.AF_UNIX, "socket")'`), "ECONNREFUSED"},
		{"a socket or pipe in paths", try(`'os.chdir("~/shown/lib")' 'dial(socket.AF_UNIX, "socket")' 'os.open("fifo", os.O_WRONLY | os.O_NONBLOCK)'`), "None\nECONNREFUSED\nENXIO"},
		{"a virtual machine's sockets", try(`'socket.socket(socket.AF_VSOCK)'`), "EAFNOSUPPORT"},
		{"a terminal", try(`'open("/dev/tty")' 'any(map(os.isatty, range(3)))' 'os.listdir("/dev/pts")'`), "ENXIO\nFalse\n['ptmx']"},
		{"processes", try(`'len([p for p in os.listdir("/proc") if p.isdigit()])' 'os.kill(%d, 0)'`, os.Getpid()), "2\nESRCH"},
		{"its own process 1", try(`'[os.kill(1, s) for s in (1, 2, 3, 6, 9, 11, 15, 19)] and 0'; try 1`), "0\n1"},
		{"capabilities", try(`'[l.split()[1] for l in open("/proc/self/status") if l.startswith(("CapEff", "CapBnd", "NoNewPrivs"))]'`), "['0000000000000000', '0000000000000000', '1']"},
		{"namespaces and mounts", try(`'call(%d, %d)' 'call(%d, b"/usr", 2)'`, unix.SYS_UNSHARE, unix.CLONE_NEWUSER, unix.SYS_UMOUNT2), "ENOSPC\nEPERM"},
		{"keyrings", try(`'call(%d, 0, -2, 0)'`, unix.SYS_KEYCTL), "ENOSYS"},
		{"the kernel's settings", try(`'os.close(os.open("/proc/sys/kernel/core_pattern", os.O_WRONLY))' | sed 's/EROFS/EACCES/'`), "EACCES"},
		{"the mode of a device", try(`'os.fstatvfs(0).f_flag & os.statvfs("/dev/zero").f_flag & os.ST_RDONLY' < /dev/null`), "1"},
	})
	for name, tc := range map[string][2]string{
		"a hidden file":           {`'open("/project/.env")' '".env" in os.listdir("/project")'`, "ENOENT\nFalse\n"},
		"to a program called git": {`'libc.prctl(15, b"git")' 'os.stat("/project/.env")'`, "0\nENOENT\n"},
		"in a mount in paths":     {`'open("~/shown/app/.env")'`, "ENOENT\n"},
		"a guard of a rw mount":   {`'open("/rw/.git/config", "a")' | sed 's/E.*/refused/'`, "refused\n"},
	} {
		if got := c.execute(try("%s", tc[0])).text; !strings.HasPrefix(got, tc[1]) {
			t.Errorf("%s:\n%s", name, got)
		}
	}
	wantIn(t, c.execute(try(`'open("/rw/new", "w").write("x")' 'open("/rw/.git/config", "a")'`)).text, "/rw/.git/config: ")
	if m.read("rw/.git/config") != "text" || m.read("rw/new") != "x" {
		t.Errorf("the rw mount holds %q and %q", m.read("rw/.git/config"), m.read("rw/new"))
	}
}

func TestProgramsReachOnlyTheListedHosts(t *testing.T) {
	var requests atomic.Int32
	newSite := func() string {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			_, _ = io.WriteString(w, "reached")
		}))
		t.Cleanup(site.Close)
		return site.Listener.Addr().String()
	}
	listed, other := newSite(), newSite()
	m := newCoder(t, object{"programs": object{"allow": []string{"python3"}, "hosts": []string{listed}}})
	c := m.serve(clientOptions{})
	const get = `python3 -Sc 'import sys,urllib.request as u; print(u.urlopen("http://" + sys.argv[1]).read())' `
	const tunnel = `python3 -Sc 'import http.client as h,os,sys
c = h.HTTPConnection(os.environ["HTTPS_PROXY"][7:]); c.set_tunnel(sys.argv[1]); c.request("GET", "/"); print(c.getresponse().read())' `
	c.want(get+listed+"; "+tunnel+listed, "b'reached'\nb'reached'\n")
	wantIn(t, c.execute(get+other).text, "403", "not in programs.hosts")
	wantIn(t, c.execute(tunnel+other).text, "403")
	wantIn(t, c.execute("no_proxy='*' "+get+listed).text, "Connection refused")
	wantIn(t, c.call("execute", object{"script": get + listed, "dry_run": true}).text, "a dry run makes no connections")
	if lines := strings.Count(m.read("state/toolpipe/audit.jsonl"), `"tool":"network.connect"`); requests.Load() != 2 || lines != 5 {
		t.Errorf("%d requests arrived, and the log has %d connections; want 2 and 5", requests.Load(), lines)
	}
}

// Each of these stops by itself a little past its limit.
func TestProgramLimitsEndTheRunAndNoMore(t *testing.T) {
	limits := object{"processes": 20, "programMemoryMB": 100, "diskMB": 20, "filesMB": 10, "timeoutSeconds": 100}
	c := newCoder(t, object{"limits": limits}).serve(clientOptions{})
	for name, tc := range map[string][2]string{
		"a fork bomb":             {"for i in range(7): os.fork()", "limits.processes is 20"},
		"a memory hog":            {"x = b'x' * 200_000_000", "limits.programMemoryMB is 100"},
		"hogs together":           {"os.fork(); os.fork(); x = b'x' * 40_000_000", "limits.programMemoryMB is 100"},
		"shared memory":           {"[open('/dev/shm/%d' % i, 'wb', 0).write(bytes(10**7)) for i in range(10)]; x = b'x' * 20_000_000", "limits.programMemoryMB is 100"},
		"memory with no name":     {"[os.write(os.memfd_create('m'), bytes(10**7)) for i in range(15)]", "limits.programMemoryMB is 100"},
		"a disk filler":           {"[open('%s/%d' % (os.environ['XDG_CACHE_HOME'], i), 'wb').write(bytes(10**7)) for i in range(4)]", "limits.diskMB is 20"},
		"disk files with no name": {"import tempfile; fs = [tempfile.TemporaryFile(dir=os.environ['XDG_CACHE_HOME']) for i in range(4)]; [f.write(bytes(10**7)) for f in fs]", "limits.diskMB is 20"},
		"a workspace filler":      {"f = open('/tmp/f', 'wb'); os.remove('/tmp/f'); f.write(bytes(20_000_000))", "limits.filesMB is 10"},
	} {
		t.Run(name, func(t *testing.T) {
			c := client{t, c.ClientSession}
			got := c.execute("python3 -Sc \"import os,time\n" + tc[0] + "\ntime.sleep(90)\"; up.get_item")
			if wantIn(t, got.text, tc[1], "137"); strings.Contains(got.text, "{}") {
				t.Errorf("the script went on:\n%s", got.text)
			}
			c.want("python3 -Sc 'print(1)'", "1\n")
		})
	}
}

// processesWith returns the ids of the machine's processes whose command line has a word.
func processesWith(word string) (found []string) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range lines {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), word) {
			found = append(found, filepath.Base(filepath.Dir(file)))
		}
	}
	return found
}

func TestNoProcessOutlivesItsRun(t *testing.T) {
	c := newCoder(t, nil).serve(clientOptions{})
	marker := fmt.Sprintf("marker%d", os.Getpid())
	daemon := c.execute("python3 -Sc 'import os,time\nif os.fork() == 0: os.setsid(); time.sleep(90)' " + marker)
	wantIn(t, daemon.text, "none outlives its run")
	const reader = "import os,signal; signal.signal(15, signal.SIG_IGN); os.mkfifo(\"/tmp/p\"); open(\"/tmp/p\")"
	const busy = "import os\nwhile True: os.pread(os.open(\"/project/a.txt\", os.O_RDONLY | os.O_DIRECT), 4096, 0); os.closerange(3, 9)"
	for _, stuck := range []string{reader, busy} {
		wantIn(t, c.call("execute", object{"script": "python3 -Sc '" + stuck + "' " + marker, "timeout_seconds": 1}).text, "the run took too long")
	}
	if left := processesWith(marker); len(left) > 0 {
		t.Errorf("processes are left: %v", left)
	}
	c.want("python3 -Sc 'print(1)'", "1\n")
}

func descendants(pid string) (found []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			found = append(append(found, child), descendants(child)...)
		}
	}
	return found
}

func TestAKilledServerLeavesNoProcessOrMount(t *testing.T) {
	m := newCoder(t, object{"mounts": []string{"~/project:/project:rw"}})
	server := m.command("run", "-c", `cd /project; python3 -Sc 'import os
os.fork(); os.fork(); open("up", "w")
while True: os.listdir(); os.path.exists("x")' & while :; do touch x; rm x; done`)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the program starts", func() bool { _, err := os.Stat(m.path("project/up")); return err == nil })
	family := descendants(strconv.Itoa(server.Process.Pid))
	if mounts, _ := os.ReadFile("/proc/self/mounts"); len(family) < 5 || strings.Contains(string(mounts), "fuse.toolpipe") {
		t.Errorf("the server has the processes %v, and the host these mounts:\n%s", family, mounts)
	}
	_ = server.Process.Kill()
	_ = server.Wait()
	for _, pid := range family {
		eventually(t, "process "+pid+" ends", func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

// A script whose interpreter is /proc/self/exe is run by toolpipe's own binary, which others can then open through /proc.
func TestToolpipesBinaryIsReadOnlyToPrograms(t *testing.T) {
	c := newCoder(t, nil).serve(clientOptions{})
	c.want(`echo '#!/proc/self/exe run' > own; echo 'sleep 90' >> own; chmod +x own
`+roleVariable+`=toolpipe ./own &>/dev/null &
until python3 -Sc 'import glob,os
[own] = [p for p in glob.glob("/proc/[0-9]*") if open(p + "/comm").read() == "own\n"]
print(os.statvfs(own + "/exe").f_flag & os.ST_RDONLY)' 2>/dev/null; do :; done; kill -9 $!; wait`, "1\n")
}

//go:build linux

// Record runs the scripts of the files named in real Bash, and writes each one's
// stdout and exit status back into its file.
//
//	go run ./internal/dev/recorded/record testdata/cases/*.txtar
//
// It needs Bash 5.2, the GNU tools, gawk, ripgrep and jq 1.8 on PATH, and the programs that a file's first line names.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/internal/dev/recorded"
)

// As root, permission bits would mean nothing, so scripts run as this user.
const ordinaryUser = 1000

func main() {
	log.SetFlags(0)
	if version, _ := exec.Command("jq", "--version").Output(); !bytes.HasPrefix(version, []byte("jq-1.8")) {
		log.Fatalf("record needs jq 1.8 first on PATH, and found %q", bytes.TrimSpace(version))
	}
	syscall.Umask(0o022)
	for _, path := range os.Args[1:] {
		if err := recordFile(path); err != nil {
			log.Fatal(err)
		}
	}
}

func recordFile(path string) error {
	file, err := recorded.Load(path)
	if err != nil {
		return err
	}
	for i := range file.Cases {
		if err := record(&file.Cases[i]); err != nil {
			return fmt.Errorf("%s: %s: %w", path, file.Cases[i].Name, err)
		}
	}
	return file.Save(path)
}

func record(c *recorded.Case) error {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()

	bash := exec.CommandContext(ctx, "bash", "-c", "ulimit -d 2000000 -f 500000; exec bash -c \"$0\"", c.Script)
	bash.Dir = home
	bash.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "USER=agent", "LOGNAME=agent"}
	bash.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	stdout, err := output(bash)
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return err
	}
	c.Status = bash.ProcessState.ExitCode()
	if c.Status < 0 {
		return errors.New("Bash was ended by a signal, or ran out of time")
	}
	c.Stdout = strings.ReplaceAll(string(stdout), home, "/home/agent")
	return nil
}

// output runs bash on pipes that its user owns, so that it can open /dev/stdout
// and /dev/stderr.
func output(bash *exec.Cmd) ([]byte, error) {
	stdout, outErr := bash.StdoutPipe()
	stderr, errErr := bash.StderrPipe()
	err := errors.Join(outErr, errErr)
	if err == nil && os.Geteuid() == 0 {
		bash.SysProcAttr.Credential = &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}
		err = errors.Join(os.Chown(bash.Dir, ordinaryUser, ordinaryUser),
			stdout.(*os.File).Chown(ordinaryUser, ordinaryUser),
			stderr.(*os.File).Chown(ordinaryUser, ordinaryUser))
	}
	if err != nil {
		return nil, err
	}
	if err := bash.Start(); err != nil {
		return nil, err
	}
	defer func() { _ = bash.Cancel() }() // a job that has closed its stdout may still run
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	printed, err := io.ReadAll(stdout)
	return printed, errors.Join(err, bash.Wait())
}

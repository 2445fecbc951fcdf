package testdb

import (
	"os"
	"syscall"
)

// unprivileged gives a program and its folder to nobody if we are root, as whom PostgreSQL refuses to run.
func unprivileged(folder string) *syscall.SysProcAttr {
	const nobody = 65534
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		_ = os.Chown(folder, nobody, nobody) // initdb reports a folder that it cannot use
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attributes
}

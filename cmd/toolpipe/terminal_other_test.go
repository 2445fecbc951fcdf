//go:build !linux

package main

import "os/exec"

func leaveTerminal(*exec.Cmd) {}

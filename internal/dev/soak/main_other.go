//go:build !linux

// Soak needs Linux, where it reads the server's size from /proc.
package main

import "log"

func main() { log.Fatal("soak needs Linux") }

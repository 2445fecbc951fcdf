//go:build unix

package usage

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// askPS serves macOS, whose own call for this needs cgo.
func askPS(pid int) (Usage, error) {
	out, err := exec.Command("/bin/ps", "-o", "rss=", "-o", "time=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return Usage{}, err
	}
	var kilobytes int64
	var clock string // [HOURS:]MINUTES:SECONDS[.HUNDREDTHS]
	if _, err := fmt.Sscan(string(out), &kilobytes, &clock); err != nil {
		return Usage{}, err
	}
	var seconds float64
	for part := range strings.SplitSeq(clock, ":") {
		n, err := strconv.ParseFloat(part, 64)
		if err != nil {
			return Usage{}, err
		}
		seconds = seconds*60 + n
	}
	return Usage{Memory: kilobytes << 10, CPU: time.Duration(seconds * float64(time.Second))}, nil
}

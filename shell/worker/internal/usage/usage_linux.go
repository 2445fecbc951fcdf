package usage

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Of returns the usage of the process pid. Its memory leaves out the program's
// own file, which all workers share.
func Of(pid int) (Usage, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return Usage{}, err
	}
	var size, resident, shared int64
	if _, err := fmt.Sscan(string(statm), &size, &resident, &shared); err != nil {
		return Usage{}, err
	}
	const schedulerClock = 2 // with the inverted pid, the id that clock_getcpuclockid makes
	var cpu unix.Timespec
	err = unix.ClockGettime(int32(^pid<<3|schedulerClock), &cpu)
	return Usage{Memory: (resident - shared) * int64(os.Getpagesize()), CPU: time.Duration(cpu.Nano())}, err
}

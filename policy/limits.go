package policy

import (
	"cmp"
	"fmt"
	"time"
)

// Limits bounds what one run may use. A zero field stands for its default.
type Limits struct {
	TimeoutSeconds float64 `json:"timeoutSeconds"` // a run's time, less its waits for a person

	// MaxTimeoutSeconds is the most that an agent may ask for. Where only TimeoutSeconds is set, it is that.
	MaxTimeoutSeconds float64 `json:"maxTimeoutSeconds"`

	MemoryMB      int `json:"memoryMB"`      // the worker's memory, the depth of calls included
	FilesMB       int `json:"filesMB"`       // a workspace's files and their entries
	OutputBytes   int `json:"outputBytes"`   // what a result shows; the rest goes to a file
	ToolCalls     int `json:"toolCalls"`     // calls in one run
	ParallelCalls int `json:"parallelCalls"` // calls of one run in flight
	ResultMB      int `json:"resultMB"`      // one tool result, and all that is kept under /calls
	Jobs          int `json:"jobs"`          // jobs of one run at a time
	ScriptKB      int `json:"scriptKB"`      // a script's length

	// These hold for a run's real programs together.
	ProgramMemoryMB int `json:"programMemoryMB"`
	Processes       int `json:"processes"`
	DiskMB          int `json:"diskMB"` // their workspace's cache folder
}

// WithDefaults returns l with each zero field set to its default.
func (l Limits) WithDefaults() Limits {
	longest := cmp.Or(l.MaxTimeoutSeconds, l.TimeoutSeconds, 900)
	return Limits{
		TimeoutSeconds:    min(cmp.Or(l.TimeoutSeconds, 50), longest),
		MaxTimeoutSeconds: longest,
		MemoryMB:          cmp.Or(l.MemoryMB, 512),
		FilesMB:           cmp.Or(l.FilesMB, 256),
		OutputBytes:       cmp.Or(l.OutputBytes, 16000),
		ToolCalls:         cmp.Or(l.ToolCalls, 1000),
		ParallelCalls:     cmp.Or(l.ParallelCalls, 16),
		ResultMB:          cmp.Or(l.ResultMB, 64),
		Jobs:              cmp.Or(l.Jobs, 256),
		ScriptKB:          cmp.Or(l.ScriptKB, 1024),
		ProgramMemoryMB:   cmp.Or(l.ProgramMemoryMB, 4096),
		Processes:         cmp.Or(l.Processes, 512),
		DiskMB:            cmp.Or(l.DiskMB, 4096),
	}
}

// Timeout returns TimeoutSeconds as a duration.
func (l Limits) Timeout() time.Duration {
	return time.Duration(l.TimeoutSeconds * float64(time.Second))
}

// A LimitError says which limit ended a run.
type LimitError struct {
	Key   string // as in the config file, such as "memoryMB"
	Value float64
	What  string // what happened, such as "the script ran out of memory"
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s (limits.%s is %.10g)", e.What, e.Key, e.Value)
}

// Status returns the run's exit status: 124 for the time limit, else 137.
func (e *LimitError) Status() int {
	if e.Key == "timeoutSeconds" {
		return 124
	}
	return 137
}

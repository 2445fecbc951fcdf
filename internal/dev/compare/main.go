// Compare times the same scripts in toolpipe, in this machine's Bash and in npm's
// just-bash, and prints a table. Run it from the top of the checkout, with GNU awk
// and jq 1.7 or later on PATH, and ripgrep for -mounts:
//
//	go run ./internal/dev/compare [-only PREFIX] [-runs 5] [-scaling | -mounts]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var (
	only    = flag.String("only", "", "time the workloads whose name starts with `PREFIX`")
	runs    = flag.Int("runs", 5, "take the median of this many runs")
	scaling = flag.Bool("scaling", false, "time toolpipe alone, on each workload and on ten times its input")
	mounts  = flag.Bool("mounts", false, "time walks and searches of a mounted copy of Go's source tree")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	workloads = slices.DeleteFunc(workloads, func(w workload) bool { return !strings.HasPrefix(w.name, *only) })
	scratch, err := os.MkdirTemp("", "toolpipe-compare")
	if err != nil {
		log.Fatal(err)
	}
	build := exec.Command("go", "build", "-o", filepath.Join(scratch, "toolpipe"), "./cmd/toolpipe")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	err = build.Run()
	switch {
	case err != nil:
	case *scaling:
		err = compareSizes(scratch)
	case *mounts:
		err = compareMounts(scratch)
	default:
		err = compareShells(scratch)
	}
	if err = errors.Join(err, os.RemoveAll(scratch)); err != nil {
		log.Fatal(err)
	}
}

func compareShells(scratch string) error {
	inputs := filepath.Join(scratch, "inputs")
	if err := writeInputs(inputs, 1); err != nil {
		return err
	}
	ours, err := startToolpipe(scratch, inputs, "{}")
	if err != nil {
		return err
	}
	defer ours.close()
	peer, err := startJustBash(inputs)
	if err != nil {
		return err
	}
	defer peer.close()

	fmt.Println("| Workload | Bash, ms | toolpipe, ms | toolpipe ÷ Bash | just-bash ÷ Bash |\n|---|--:|--:|--:|--:|")
	var ourRatios, peerRatios ratios
	for _, w := range workloads {
		script := w.at(1)
		times := takeTurns(turn{realBash{inputs}, script}, turn{ours, script}, turn{peer, script})
		fmt.Printf("| %s | %.1f | %.1f | %s | %s |\n", w.name, times[0].ms, times[1].ms,
			ourRatios.add(times[1], times[0]), peerRatios.add(times[2], times[0]))
	}
	fmt.Printf("| **geometric mean** | | | **%s** | **%s** |\n", ourRatios.mean(), peerRatios.mean())
	return nil
}

func compareSizes(scratch string) error {
	const raised = `{"timeoutSeconds": 600, "memoryMB": 4096, "filesMB": 2048}`
	var shells []shell
	for _, scale := range []int{1, 10} {
		inputs := filepath.Join(scratch, fmt.Sprint("inputs", scale))
		if err := writeInputs(inputs, scale); err != nil {
			return err
		}
		ours, err := startToolpipe(scratch, inputs, raised)
		if err != nil {
			return err
		}
		defer ours.close()
		shells = append(shells, ours)
	}
	fmt.Println("| Workload | ms | ms on ten times the input | Growth |\n|---|--:|--:|--:|")
	for _, w := range workloads {
		times := takeTurns(turn{shells[0], w.at(1)}, turn{shells[1], w.at(10)})
		if err := errors.Join(times[0].err, times[1].err); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Printf("| %s | %.1f | %.1f | %.1f |\n", w.name, times[0].ms, times[1].ms, times[1].ms/times[0].ms)
	}
	return nil
}

type turn struct {
	shell  shell
	script string
}

type timing struct {
	ms     float64
	output string
	err    error
}

// takeTurns lets each shell run in turn, so that a busy moment slows them all alike.
func takeTurns(turns ...turn) []timing {
	timings, all := make([]timing, len(turns)), make([][]float64, len(turns))
	for range *runs {
		for i, t := range turns {
			if timings[i].err == nil {
				start := time.Now()
				timings[i].output, timings[i].err = t.shell.run(t.script)
				all[i] = append(all[i], time.Since(start).Seconds()*1000)
			}
		}
	}
	for i, times := range all {
		slices.Sort(times)
		timings[i].ms = times[len(times)/2]
	}
	return timings
}

// ratios holds a shell's time over Bash's, for the workloads where it gave Bash's output.
type ratios []float64

func (r *ratios) add(got, bash timing) string {
	switch {
	case bash.err != nil:
		return "Bash failed"
	case got.err != nil:
		return "failed"
	case got.output != bash.output:
		return "wrong"
	}
	ratio := got.ms / bash.ms
	*r = append(*r, ratio)
	if ratio < 0.01 {
		return "under 0.01"
	}
	return fmt.Sprintf("%.2f", ratio)
}

func (r *ratios) mean() string {
	sum := 0.0
	for _, ratio := range *r {
		sum += math.Log(ratio)
	}
	return fmt.Sprintf("%.2f (%d of %d right)", math.Exp(sum/float64(len(*r))), len(*r), len(workloads))
}

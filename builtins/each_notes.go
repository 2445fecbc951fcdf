package builtins

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

// noteLosses says which items failed, and which writes an early end kept from their tool.
func (r *eachRun) noteLosses(total int) {
	if len(r.failed) > 0 {
		first, _, _ := strings.Cut(r.firstProblem, "\n")
		r.Shell.Note(fmt.Sprintf("each %s: %d of %d failed; the first: %.300s (%s)", r.tool, len(r.failed), total, first, eachItemList(r.failed)))
	}
	var losses []string
	if len(r.cutOff) > 0 {
		losses = append(losses, "cut off, and may have taken effect: "+eachItemList(r.cutOff))
	}
	var unsent []int
	for number := r.begun + 1; number <= total; number++ {
		unsent = append(unsent, number)
	}
	if len(unsent) > 0 {
		losses = append(losses, fmt.Sprintf("%d of %d were not sent: %s", len(unsent), total, eachItemList(unsent)))
	}
	if len(losses) > 0 && r.kind != command.KindRead {
		why := "its output was closed"
		if r.Ctx.Err() != nil {
			why = "it was stopped"
		}
		r.Shell.Note(fmt.Sprintf("each %s ended early, as %s; %s", r.tool, why, strings.Join(losses, "; ")))
	}
}

// eachItemList writes numbers as "items 2, 5-9".
func eachItemList(numbers []int) string {
	const most = 50
	slices.Sort(numbers)
	var spans []string
	for i, number := range numbers {
		switch {
		case i == 0 || numbers[i-1] != number-1:
			spans = append(spans, strconv.Itoa(number))
		case i == len(numbers)-1 || numbers[i+1] != number+1:
			spans[len(spans)-1] += "-" + strconv.Itoa(number)
		}
	}
	if len(numbers) == 1 {
		return "item " + spans[0]
	}
	if len(spans) > most {
		spans = append(spans[:most], "…")
	}
	return "items " + strings.Join(spans, ", ")
}

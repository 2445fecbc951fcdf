// Package lazy puts off work that would otherwise slow the start of every process.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles an expression at its first use.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

package shell

import (
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

func runGetopts(r *runner, args []string) int {
	args = withoutDashes(args)
	if len(args) < 2 {
		return r.usage("getopts optstring name [arg ...]")
	}
	words, fields := r.args, r.params
	if len(args) > 2 {
		words, fields = args[2:], r.fields
	}
	index, _ := parseInteger(r.value("OPTIND"))
	scan := optionScan{words: words, index: int(min(max(index, 1), int64(len(words)+1))), within: r.getopts}
	letter, argument, found := r.nextOption(&scan, args[0])
	r.succeeded(r.assign("OPTIND", nil, fmt.Sprint(scan.index), false))
	r.getopts = scan.within
	if argument != nil {
		r.feed(fields.at(len(words) - scan.index + 2))
		r.succeeded(r.assign("OPTARG", nil, *argument, false))
		r.fed = r.inherited
	} else if !r.lookup("OPTARG").Is(vars.ReadOnly) {
		r.unsetVariable("OPTARG")
	}
	return statusOf(r.succeeded(r.assignReference(args[1], letter)) && found)
}

// An optionScan is the place of getopts: a word counted from 1, and a byte within it.
type optionScan struct {
	words         []string
	index, within int
}

func (s *optionScan) nextLetter() (letter string, found bool) {
	if s.index > len(s.words) {
		return "", false
	}
	word := s.words[s.index-1]
	if s.within == 0 || s.within >= len(word) {
		s.within = 0
		if word == "--" {
			s.index++
		}
		if len(word) < 2 || word[0] != '-' || word == "--" {
			return "", false
		}
		s.within = 1
	}
	letter = word[s.within : s.within+1]
	s.within++
	if s.within == len(word) {
		s.index, s.within = s.index+1, 0
	}
	return letter, true
}

func (r *runner) nextOption(s *optionScan, spec string) (result string, argument *string, found bool) {
	letter, found := s.nextLetter()
	if !found {
		return "?", nil, false
	}
	_, after, known := strings.Cut(spec, letter)
	result, problem := "?", "illegal option"
	switch {
	case !known || letter == ":":
	case !strings.HasPrefix(after, ":"):
		return letter, nil, true
	case s.index <= len(s.words):
		argument = new(s.words[s.index-1][s.within:])
		s.index, s.within = s.index+1, 0
		return letter, argument, true
	default:
		result, problem = ":", "option requires an argument"
	}
	if strings.HasPrefix(spec, ":") {
		return result, &letter, true
	}
	if r.value("OPTERR") != "0" {
		r.printError(r.name + ": " + problem + " -- " + letter + "\n")
	}
	return "?", nil, true
}

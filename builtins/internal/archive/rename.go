package archive

import (
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A rename is one s/REGEX/TEXT/ of --transform.
type rename struct {
	pattern *regex.Regexp
	text    string
	all     bool
}

func (j *job) addRenames(script string) error {
	for script != "" {
		pattern, text, rest, ok := splitSubstitution(script)
		var flags string
		if flags, script, _ = strings.Cut(rest, ";"); !ok || strings.Trim(flags, "gixSH") != "" {
			return command.Unsupported("this --transform", "write s/REGEX/TEXT/ with the flags g, i or x")
		}
		options := regex.Options{FoldCase: strings.Contains(flags, "i")}
		if strings.Contains(flags, "x") {
			options.Syntax = regex.Extended
		}
		compiled, err := regex.Compile(pattern, options)
		if err != nil {
			return err
		}
		j.renames = append(j.renames, rename{compiled, text, strings.Contains(flags, "g")})
	}
	return nil
}

func splitSubstitution(script string) (pattern, text, rest string, ok bool) {
	if len(script) < 2 || script[0] != 's' {
		return "", "", "", false
	}
	delim, rest := script[1], script[2:]
	var parts [2][]byte
	for part := 0; part < len(parts); rest = rest[1:] {
		switch {
		case rest == "":
			return "", "", "", false
		case rest[0] == delim:
			part++
		case rest[0] == '\\' && len(rest) > 1:
			if rest = rest[1:]; rest[0] != delim {
				parts[part] = append(parts[part], '\\')
			}
			fallthrough
		default:
			parts[part] = append(parts[part], rest[0])
		}
	}
	return string(parts[0]), string(parts[1]), rest, true
}

func (j *job) rename(name string) string {
	for _, r := range j.renames {
		name = r.apply(name)
	}
	return name
}

func (r rename) apply(name string) string {
	var renamed []byte
	copied := 0
	for from := 0; from <= len(name); {
		match, _ := r.pattern.SubmatchesString(name, from, nil)
		if len(match) == 0 {
			break
		}
		renamed = r.expand(append(renamed, name[copied:match[0]]...), name, match)
		if copied, from = match[1], max(match[1], match[0]+1); !r.all || copied == len(name) {
			break
		}
	}
	return string(renamed) + name[copied:]
}

func (r rename) expand(to []byte, name string, match []int) []byte {
	for i := 0; i < len(r.text); i++ {
		group := -1
		if r.text[i] == '&' {
			group = 0
		} else if r.text[i] == '\\' && i+1 < len(r.text) {
			i++
			group = strings.IndexByte("0123456789", r.text[i])
		}
		if group < 0 {
			to = append(to, r.text[i])
		} else if 2*group < len(match) && match[2*group] >= 0 {
			to = append(to, name[match[2*group]:match[2*group+1]]...)
		}
	}
	return to
}

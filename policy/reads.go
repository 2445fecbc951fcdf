package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// ReadRules picks out the calls that only read. An entry is a glob over SERVER.TOOL, or
// "GLOB when TEST" with a jq test on the arguments. In JSON it may also be a [Rule].
type ReadRules []string

const whenWord = " when "

// UnmarshalJSON implements [json.Unmarshaler].
func (r *ReadRules) UnmarshalJSON(data []byte) error {
	var rules []Rule
	if !bytes.HasPrefix(data, []byte("[")) && string(data) != "null" {
		return errors.New("must be a list")
	}
	if err := json.Unmarshal(data, &rules); err != nil {
		return err
	}
	*r = nil
	for _, rule := range rules {
		if rule.When != "" {
			rule.Tool += whenWord + rule.When
		}
		*r = append(*r, rule.Tool)
	}
	return nil
}

// Rules returns the entries, taken apart.
func (r ReadRules) Rules() []Rule {
	rules := make([]Rule, len(r))
	for i, entry := range r {
		tool, when, tested := strings.Cut(entry, whenWord)
		if tested && when == "" {
			when = " " // refused as an empty test, where none would widen the rule
		}
		rules[i] = Rule{Tool: tool, When: when}
	}
	return rules
}

package shell

import (
	"slices"
	"strings"
)

func runHelp(r *runner, _ flags, topics []string) (status int) {
	if len(topics) == 0 {
		var own, others []string
		for _, name := range r.commandNames() {
			if builtins[name] != nil {
				own = append(own, name)
			} else if r.sh.isProgram(name) {
				others = append(others, name)
			}
		}
		return r.print("Builtins, as in Bash 5.2:\n" + strings.Join(own, " ") + "\n\nCommands, each with --help:\n" + strings.Join(others, " ") + "\n")
	}
	for _, topic := range topics {
		switch {
		case r.sh.command(topic) != nil:
			status = r.executeStandard(topic, []string{topic, "--help"})
		case builtins[topic] != nil || programs[topic] != nil || slices.Contains(keywords, topic):
			status = r.describeBuiltin(topic)
		default:
			status = r.fail("no help topics match `%s'", topic)
		}
	}
	return status
}

func (r *runner) describeBuiltin(name string) int { return r.print(name + ": as in Bash 5.2\n") }

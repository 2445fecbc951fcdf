package command

import "strings"

func (f *Flags) printHelp() {
	out, cmd := f.call.Stdout, f.call.cmd
	out.Printf("Usage: %s\n%s\n", strings.TrimSpace(cmd.Name+" "+cmd.Usage), cmd.Summary)
	f.printFlags("\n", false)
	if cmd.Help != "" {
		out.Printf("\n%s\n", strings.TrimSpace(cmd.Help))
	}
	f.printFlags("\nNot supported:\n", true)
	if len(cmd.Differences) > 0 {
		out.Printf("\nDifferences:\n  %s\n", strings.Join(cmd.Differences, "\n  "))
	}
}

func (f *Flags) printFlags(heading string, refused bool) {
	for _, fl := range f.flags {
		if fl.refused == refused {
			f.call.Stdout.Printf("%s  %-28s %s\n", heading, fl.spec, fl.help)
			heading = ""
		}
	}
}

package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// programs says which file each allowed name comes to, and tries the sandbox.
func (c *checker) programs() {
	host, config := c.engine.Sandbox(), c.config.Programs
	if host == nil {
		return
	}
	fmt.Printf("\nPrograms\n")
	names := slices.DeleteFunc(slices.Clone(config.Allow), func(name string) bool { return name == "*" })
	if len(names) < len(config.Allow) {
		fmt.Printf("  any in the folders that they see, such as:\n")
		names = append(names, "git", "python3", "pytest", "node", "npm", "go", "cargo", "make", "cc")
	}
	for i, name := range names {
		found, named := host.Resolve(name), slices.Contains(config.Allow, name)
		if slices.Index(names, name) < i || !named && found.File == "" && found.Own == "" {
			continue
		}
		fmt.Printf("  %-8s %s\n", name, cmp.Or(found.File, "not found"))
		switch {
		case found.Own != "" && (found.File != "" || !named):
			fmt.Printf("           for your own %s, add %q to programs.paths\n", found.Own, found.Needs)
		case found.Own != "":
			c.problemf("programs cannot see %s; add %q to programs.paths", found.Own, found.Needs)
		case found.File == "":
			c.problemf("the program %s is not installed, or not in your PATH", name)
		}
	}
	fmt.Printf("  hosts that they may reach: %s\n", cmp.Or(strings.Join(config.Hosts, ", "), "none"))
	if err := host.Try(); err != nil {
		c.problemf("programs cannot run: %v", err)
		return
	}
	limits := c.config.Limits
	fmt.Printf("  on   a sandbox, stopped at %d MB, %d processes or %d MB of cache\n", limits.ProgramMemoryMB, limits.Processes, limits.DiskMB)
}

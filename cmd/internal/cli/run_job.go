package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/shell"
)

// A job is what a script needs to stand in a crontab or a CI step.
type job struct {
	env, secrets []string
	dir          string // the real folder of the script's file, if it has one
	byShebang    bool   // the flags are those of its #! line
}

func (j *job) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&j.env, "env", nil, "give the script a variable, as `NAME[=VALUE]`; with no VALUE, the one outside if it is set; may be repeated")
	cmd.Flags().StringArrayVar(&j.secrets, "secret", nil, "give the script a token for the variable `NAME`, which only tools get the value of; may be repeated")
}

// locate notes where a script's file lies. flags is the command line between "run" and its name.
func (j *job) locate(script shell.Script, flags []string) {
	file, _ := filepath.Abs(script.Name)
	file, _ = filepath.EvalSymlinks(file)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || script.Name == "-" {
		return
	}
	j.dir = filepath.Dir(file)
	letters := func(text string) string { // without what env -S takes out
		return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`"'\_`, c) }), "")
	}
	first, _, _ := strings.Cut(script.Source, "\n")
	line := regexp.MustCompile(`\$\{\w+}`).ReplaceAllStringFunc(first, os.ExpandEnv)
	j.byShebang = len(flags) > 0 && strings.HasPrefix(first, "#!") && strings.HasSuffix(letters(line), "run"+letters(strings.Join(flags, "")))
}

// open starts the engine, with the relative paths of a #! line taken from the script's folder.
func (j *job) open(s *setup) (*engine.Engine, error) {
	back, _ := os.Getwd()
	if j.byShebang {
		if err := os.Chdir(j.dir); err != nil {
			return nil, err
		}
	}
	c, err := s.load()
	if j.byShebang {
		_ = os.Chdir(back) // one that cannot be entered again is of no use to a server
	}
	if err != nil {
		return nil, err
	}
	return c.Open(nil)
}

// equip gives a script its variables and the files beside it, or says why it must not run.
func (j *job) equip(e *engine.Engine, script *shell.Script) (err error) {
	if script.Env, err = j.variables(e); err != nil {
		return err
	}
	sourced := func(string) (string, bool) { return "", false }
	if j.dir != "" {
		read := e.AllowSource(j.dir, scriptText)
		sourced = func(name string) (string, bool) {
			text, err := read(name)
			return text, err == nil
		}
	}
	if len(script.Source) > e.Config().Limits.ScriptKB<<10 {
		return nil // the run refuses it
	}
	sure, unsure := shell.Inputs(script.Source, sourced)
	if names := j.unpassed(e, sure); len(names) > 0 {
		return usagef("nothing was run: the script reads %s, which is set outside and was not passed; add --env %s (or --secret for a credential, or --env %s= to leave it empty)",
			strings.Join(names, ", "), strings.Join(names, " --env "), names[0])
	}
	for _, name := range j.unpassed(e, unsure) {
		fmt.Fprintf(os.Stderr, "toolpipe: note: %s is set outside and was not passed; unless the script sets it, add --env %[1]s\n", name)
	}
	return nil
}

func (j *job) variables(e *engine.Engine) (env []string, err error) {
	isName := regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString
	for _, entry := range j.env {
		name, _, hasValue := strings.Cut(entry, "=")
		switch outside, set := os.LookupEnv(name); {
		case !isName(name):
			return nil, usagef("--env %q is not a variable's name", name)
		case slices.Contains(j.secrets, name):
			return nil, usagef("%s is given to both --env and --secret", name)
		case hasValue:
			env = append(env, entry)
		case set:
			env = append(env, name+"="+outside)
		}
	}
	for _, name := range j.secrets {
		if !isName(name) { // it may be the value, so it is not quoted
			return nil, usagef("--secret takes the name of a variable, and no value")
		} else if os.Getenv(name) == "" {
			return nil, usagef("--secret: a variable that it names is empty or not set%s", upperOnly(name))
		}
		token, err := e.AddSecret(name, os.Getenv(name))
		if err != nil {
			return nil, usagef("--secret %s: %v; pass it with --env", name, err)
		}
		env = append(env, name+"="+token)
	}
	return env, nil
}

// upperOnly leaves out of a message what may be the slip `--secret $TOKEN`.
func upperOnly(name string) string {
	if name != strings.ToUpper(name) {
		return ""
	}
	return ": " + name
}

// unpassed keeps the names that are set outside, other than those that describe the terminal or the machine.
func (j *job) unpassed(e *engine.Engine, names []string) []string {
	ambient := regexp.MustCompile(`^(CI|TZ|TMP|TEMP|TMPDIR|TERM\w*|COLORTERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|CLICOLOR\w*|LANGUAGE|LC_\w+|XDG_\w+|EDITOR|VISUAL|PAGER|DISPLAY|PS[1-4])$`)
	return slices.DeleteFunc(names, func(name string) bool {
		passes := func(entry string) bool { return entry == name || strings.HasPrefix(entry, name+"=") }
		_, forPrograms := e.Config().Programs.Env[name]
		return os.Getenv(name) == "" || forPrograms || ambient.MatchString(name) || slices.ContainsFunc(slices.Concat(j.env, j.secrets), passes)
	})
}

func noteUnkept(paths []string) {
	const most = 5
	if len(paths) > most {
		paths = append(paths[:most], fmt.Sprintf("and %d more", len(paths)-most))
	}
	if len(paths) > 0 {
		fmt.Fprintf(os.Stderr, "toolpipe: note: these files are thrown away with the run: %s; to keep them, use --workspace NAME or an rw mount (scratch files go in /tmp)\n",
			strings.Join(paths, ", "))
	}
}

package shell

import (
	"slices"
	"strings"
)

type option uint8

// The options that change what the shell does.
const (
	optAllExport option = iota
	optBraceExpand
	optErrExit
	optErrTrace
	optFuncTrace
	optMonitor
	optNoClobber
	optNoExec
	optNoGlob
	optNoUnset
	optPhysical
	optPipeFail
	optPOSIX
	optVerbose
	optXTrace

	optDotGlob
	optExecFail
	optExpandAliases
	optExtGlob
	optFailGlob
	optGlobSkipDots
	optGlobStar
	optInheritErrExit
	optLastPipe
	optLocalVarInherit
	optNoCaseGlob
	optNoCaseMatch
	optNullGlob
	optPatSubReplacement
	optPromptVars
	optShiftVerbose
	optSourcePath
	optVarRedirClose
	optXPGEcho

	firstInertOption
)

type options [96]bool

// An optionTable lists the options of set -o or of shopt, in Bash's order.
type optionTable []optionName

type optionName struct {
	name   string
	option option
}

var (
	setOptions, shoptOptions, defaultOptions = newOptionTables()

	// optionLetters is in the order of $-.
	optionLetters = strings.Fields(`a:allexport b:notify e:errexit f:noglob h:hashall k:keyword m:monitor n:noexec
		p:privileged t:onecmd u:nounset v:verbose x:xtrace B:braceexpand C:noclobber E:errtrace H:histexpand P:physical T:functrace`)

	// refusedOptions would change a script's meaning, and are not built.
	refusedOptions = strings.Fields(`history keyword onecmd assoc_expand_once autocd cdable_vars extdebug gnu_errfmt localvar_unset
		compat31 compat32 compat40 compat41 compat42 compat43 compat44`)
)

// newOptionTables numbers the options. A "+" marks those that start on. The ones
// without a constant concern only a terminal, and are merely remembered.
func newOptionTables() (set, shopt optionTable, defaults options) {
	effective := strings.Fields(`allexport braceexpand errexit errtrace functrace monitor noclobber noexec noglob nounset
		physical pipefail posix verbose xtrace dotglob execfail expand_aliases extglob failglob globskipdots globstar inherit_errexit
		lastpipe localvar_inherit nocaseglob nocasematch nullglob patsub_replacement promptvars shift_verbose sourcepath varredir_close xpg_echo`)
	nextInert := firstInertOption
	number := func(names string) (table optionTable) {
		for name := range strings.FieldsSeq(names) {
			name, on := strings.CutPrefix(name, "+")
			at := nextInert
			if index := slices.Index(effective, name); index >= 0 {
				at = option(index)
			} else {
				nextInert++
			}
			table, defaults[at] = append(table, optionName{name, at}), on
		}
		return table
	}
	set = number(`allexport +braceexpand emacs errexit errtrace functrace +hashall histexpand history ignoreeof
		+interactive-comments keyword monitor noclobber noexec noglob nolog notify nounset onecmd physical pipefail posix
		privileged verbose vi xtrace`)
	shopt = number(`autocd assoc_expand_once cdable_vars cdspell checkhash checkjobs +checkwinsize +cmdhist compat31 compat32
		compat40 compat41 compat42 compat43 compat44 +complete_fullquote direxpand dirspell dotglob execfail expand_aliases
		extdebug extglob +extquote failglob +force_fignore +globasciiranges +globskipdots globstar gnu_errfmt histappend
		histreedit histverify +hostcomplete huponexit inherit_errexit +interactive_comments lastpipe lithist localvar_inherit
		localvar_unset login_shell mailwarn no_empty_cmd_completion nocaseglob nocasematch noexpand_translation nullglob
		+patsub_replacement +progcomp progcomp_alias +promptvars restricted_shell shift_verbose +sourcepath varredir_close xpg_echo`)
	return set, shopt, defaults
}

func (t optionTable) find(name string) (option, bool) {
	for _, entry := range t {
		if entry.name == name {
			return entry.option, true
		}
	}
	return 0, false
}

func (r *runner) enabled(table optionTable) (names []string) {
	for _, entry := range table {
		if r.options[entry.option] {
			names = append(names, entry.name)
		}
	}
	return names
}

func (r *runner) optionLetters() (letters string) {
	for _, entry := range optionLetters {
		if option, _ := setOptions.find(entry[2:]); r.options[option] {
			letters += entry[:1]
		}
	}
	switch {
	case r.interactive:
		return letters + "i"
	case r.fromFile:
		return letters
	}
	return letters + "c"
}

func (r *runner) setNamed(table optionTable, name string, on bool) int {
	option, known := table.find(name)
	switch {
	case !known:
		return r.misuse("%s: invalid option name", name)
	case name == "login_shell" || name == "restricted_shell": // they only report
		return 0
	case on && slices.Contains(refusedOptions, name):
		return r.refuse("the option "+name, "leave it off")
	}
	r.options[option] = on && (option != optNoExec || !r.interactive)
	return 0
}

func (r *runner) setLetter(letter byte, on bool) int {
	for _, entry := range optionLetters {
		if entry[0] == letter {
			return r.setNamed(setOptions, entry[2:], on)
		}
	}
	if letter == 'r' {
		return r.refuse("a restricted shell", "leave it off")
	}
	return r.misuse("-%c: invalid option", letter)
}

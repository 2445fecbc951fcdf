package shell

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/diff"
)

// alternatives says what to use in place of well-known programs.
var alternatives = []struct{ names, advice string }{
	{"python python3 python2 node nodejs deno bun perl ruby php lua Rscript",
		"there are no interpreters here; use jq for JSON, awk or sed for text, and bc or awk for numbers"},
	{"git gh svn hg", "there is no version control here; use diff and patch, or a tool (run tools to list them)"},
	{"curl wget http nc ncat ssh scp sftp rsync ftp telnet ping dig nslookup",
		"this shell has no network; call a tool instead (run tools to list them)"},
	{"npm npx yarn pnpm pip pip3 uv uvx apt apt-get dpkg yum dnf apk brew conda gem",
		"nothing can be installed here; run help to list the commands"},
	{"make cmake gcc cc g++ clang go cargo rustc java javac tsc pytest", "there are no compilers or build tools here; run help to list the commands"},
	{"sudo su doas", "there is only one user here; run the command without it"},
	{"docker podman kubectl helm terraform aws gcloud az psql mysql redis-cli",
		"host programs cannot be reached; call a tool instead (run tools to list them)"},
	{"less more bat", "use cat, head or sed -n"},
	{"vi vim nvim nano emacs ed code", "edit with replace, apply_patch, sed -i or a here-document"},
	{"ps top htop pgrep pkill killall", "only this script's jobs exist; use jobs, wait and kill"},
	{"time", "time is a keyword here; write it unquoted at the start of a command, and set TIMEFORMAT for its form"},
	{"flock lockfile", "lock with mkdir, in an rw mount if other processes must see it: mkdir job.lock || exit; trap 'rmdir job.lock' EXIT"},
	{"man info", "use COMMAND --help, or help"},
	{"zsh dash ksh fish", "use bash"},
	{"parallel", "use xargs -P, or each for tools"},
	{"xz bzip2 zstd 7z 7za rar unrar jar", "use tar, gzip, zip and unzip"},
	{"fdfind locate", "use fd or find"},
	{"mlr csvcut csvgrep csvjoin csvjson csvlook csvsort csvsql csvstack csvstat csvformat csvtool xsv qsv duckdb datamash sqlite sqlite-utils",
		"use sqlite3 -csv -header :memory: '.import --csv FILE t' 'select ... from t', or yq -p csv -o json"},
	{"dasel tomlq taplo yaml2json json2yaml yamllint", "use yq, with -p and -o for the formats"},
	{"pup hq hxselect xidel html2text lynx w3m", "use htmlq SELECTOR, with --text or --attribute NAME"},
	{"xmlstarlet xml xpath xq xsltproc tidy", "use xmllint --xpath or --format, or yq -p xml"},
	{"sd rpl applypatch", "use replace FILE OLD NEW, apply_patch or sed -i"},
	{"ag ack", "use rg or grep -r"},
}

// hint returns what to add to "command not found".
func (r *runner) hint(name string) string {
	cure := r.programHint(name)
	if cure != "" && r.sh.config.Programs != nil {
		return " (" + cure + ")"
	}
	for _, a := range alternatives {
		if slices.Contains(strings.Fields(a.names), name) {
			return " (" + strings.TrimSuffix(a.advice+"; "+cure, "; ") + ")"
		}
	}
	if strings.Contains(name, "\r") {
		return " (the line ends in a carriage return; remove it with tr -d '\\r')"
	}
	const shortest, longest, long = 3, 40, 7
	if len(name) < shortest || len(name) > longest {
		return ""
	}
	best, nearest := 2+len(name)/long, ""
	for _, candidate := range r.commandNames() {
		if distance := diff.Distance(name, candidate); distance < best && candidate != name {
			best, nearest = distance, candidate
		}
	}
	if nearest == "" {
		return ""
	}
	return " (did you mean " + nearest + "?)"
}

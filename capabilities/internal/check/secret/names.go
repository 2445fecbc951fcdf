package secret

import (
	"slices"
	"strings"
	"unicode"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// These tell a credential by its name. All but the first two take a name in [snake] case.
var (
	secretHeader = lazy.Regexp(`(?i)auth|token|key|secret|pass|pwd|cookie|session|credential|signature|^sig$`)
	plainHeader  = lazy.Regexp(`(?i)^(accept|content-|user-agent|origin|referer|host|prefer)|version|id$`)

	credentialName = lazy.Regexp(`(?:token|pass_?word|passwd|pass_?phrase|secrets?|authorization|cookies?|credentials?` +
		`|(?:api|app|application|private|secret|access|auth|client|account|admin|master|license|signing|encryption|subscription|role|ssh)_?key` +
		`|(?:^|_)(?:pwd|pass|pat|auth|jwt|bearer|creds)|credentials?_key|secret_(?:string|value))(?:_?(?:\d+|b64|base64))?$`)
	credentialStems = []string{"token", "pass", "secret", "auth", "cookie", "cred", "key", "pwd", "pat", "jwt", "bearer"}
	cursorName      = lazy.Regexp(`(?:^|_)(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|skip|scroll|resume` +
		`|start|starting|forward|backward|change|idempotency|request|progress|max|min|per|stop|eos|bos|pad|base|quote|from|to)_?(?:page_?)?token$`)

	// A variable's name may say so anywhere, unless it ends as that of a setting does.
	secretVariable = lazy.Regexp(`secret|passw|(?:^|_)(?:token|keys?|auth|session|credentials?|cookie|salt)(?:_|$)`)
	switchVariable = lazy.Regexp(`(?:^|_)(?:auth|credentials?)$`) // as in AUTH=github
	plainVariable  = lazy.Regexp(`(?:^|_)(?:ids?|sid|name|user|username|email|path|file|dir|url|uri|endpoint|host|domain|port|region|type|mode|method` +
		`|provider|scopes?|header|prefix|version|sha|commit|hash|digest|project|tenant|account|org|workspace|database|bucket|model|address|ttl|timeout|limit)$`)
)

// These tell a credential by its form.
var (
	// Stock passwords and switches are words of ordinary data, whose masking would hide nothing.
	stockWord = lazy.Regexp(`(?i)^(?:password|secret|changeme|example|default|postgres|postgresql|mariadb|mongodb|elastic|minioadmin|testing` +
		`|enabled|disabled|required|optional|bearer|oauth2|api_?key|undefined)$`)
	opaque    = lazy.Regexp(`^[\w+=.~-]{16,}$`)
	randomRun = lazy.Regexp(`[A-Za-z0-9]{20,}`)
	issuedKey = lazy.Regexp(`\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{20,}|sk-[\w-]{32,}` +
		`|[sr]k_(?:live|test)_\w{16,}|AIza[\w-]{35}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+)|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+`)
	issuedHints = []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "sk-", "k_live_", "k_test_", "AIza", "eyJ", "PRIVATE KEY"}
)

// snake returns slackToken, SLACK_TOKEN and --slack-token as slack_token.
func snake(name string) string {
	var out strings.Builder
	var last rune
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(last) {
			out.WriteByte('_')
		}
		last = c
		if !unicode.IsLetter(c) && !unicode.IsDigit(c) {
			c = '_'
		}
		out.WriteRune(unicode.ToLower(c))
	}
	return strings.Trim(out.String(), "_")
}

// namesCredential is true of github_token, and not of page_token or max_tokens.
func namesCredential(name string) bool {
	const longest = 64
	name = name[max(0, len(name)-longest):]
	lower := strings.ToLower(name)
	if !slices.ContainsFunc(credentialStems, func(stem string) bool { return strings.Contains(lower, stem) }) {
		return false // as for nearly every name, without the pattern's cost
	}
	name = snake(name)
	return credentialName().MatchString(name) && !cursorName().MatchString(name)
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func looksRandom(value string) bool { return opaque().MatchString(value) && hasDigit(value) }

// looksGenerated is stricter than looksRandom: it is false of a name such as shop-prod-20250131.
func looksGenerated(value string) bool {
	run := randomRun().FindString(value)
	return looksRandom(value) && hasDigit(run) && strings.Trim(run, "0123456789") != ""
}

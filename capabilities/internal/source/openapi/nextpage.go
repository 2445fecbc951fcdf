package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/lazy"
)

var (
	link     = lazy.Regexp(`<([^>]*)>((?:[^<"]|"[^"]*")*)`)
	relation = lazy.Regexp(`(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))`)

	// The names below are folded: next_cursor is nextcursor.
	pagingObject = lazy.Regexp(`^(?:responsemetadata|metadata|meta|paging|pagination|pageinfo|links|next|nextpage)$`)
	nextName     = lazy.Regexp(`^(?:odata)?next(?:page|records)?(?:token|cursor|marker|offset|link|url|uri|href)?$|^(?:next)?continu(?:e|ationtoken)$`)
	moreName     = lazy.Regexp(`^(?:has)?more(?:results|items|pages|available)?$|^hasnext(?:page)?$|^istruncated$`)
	lastName     = lazy.Regexp(`^islast(?:page)?$`)
	totalName    = lazy.Regexp(`^total(?:count|size|items|results|elements|records)?$`)
	pagesName    = lazy.Regexp(`^(?:totalpages|pagecount|pages)$`)
	positionName = lazy.Regexp(`^(?:page|pagenumber|offset|start|startat|startindex|skip)$`)
	cursorNames  = []string{"cursor", "pagetoken", "pagecursor", "startcursor", "paginationtoken", "continuationtoken", "after", "pageafter"}
)

// A signal is a member of a page that may say whether more follow.
type signal struct {
	top        string // the member of the page that it is, or stands in
	name, path string // folded, and as a person would write it
	value
}

// signals returns the page's plain members, and those of its objects for paging.
func signals(page value, top, prefix string) (all []signal) {
	for name, member := range page.members() {
		s := signal{cmp.Or(top, name), spelling.Fold(name), prefix + name, member}
		if member.isObject() && pagingObject().MatchString(s.name) {
			all = append(all, signals(member, s.top, s.path+".")...)
		} else if !member.isObject() && !member.isArray() {
			all = append(all, s)
		}
	}
	return all
}

// pointsOn reports whether s is a cursor or an address, be it empty or not.
func (s signal) pointsOn() bool {
	inNext := strings.Contains(strings.ToLower(s.path), "next") && slices.Contains([]string{"href", "url", "uri", "link", "after", "offset"}, s.name)
	return (inNext || nextName().MatchString(s.name)) && !s.isTrue()
}

func (s signal) isEmpty() bool {
	return slices.Contains([]string{"null", `""`, "false", "0", "-1"}, string(s.value))
}

// saysMore reports whether s is a switch for further pages, and how it stands.
func (s signal) saysMore() (more, says bool) {
	if !s.isTrue() && string(s.value) != "false" {
		return false, false
	}
	last := lastName().MatchString(s.name)
	return s.isTrue() != last, last || moreName().MatchString(s.name)
}

// nextPage returns the address of the page after resp, or nil if it is the last. It fails
// where there are more and no way leads to them.
func (o *operation) nextPage(current *url.URL, resp response, page value) (*url.URL, error) {
	if address, found := nextLink(resp); found {
		return resolve(resp.Request.URL, address)
	}
	all, told := signals(page, "", ""), ""
	for _, s := range all {
		if more, says := s.saysMore(); says && !more {
			return nil, nil
		} else if says {
			told = s.path
		}
	}
	for _, s := range slices.DeleteFunc(all, func(s signal) bool { return !s.pointsOn() || s.isEmpty() }) {
		text, name := s.text(), o.queryName(slices.Concat([]string{s.name, strings.TrimPrefix(s.name, "next")}, cursorNames)...)
		// A cursor in base64 may start with a slash.
		isPath := strings.HasPrefix(text, "?") || strings.HasPrefix(text, "/") && (name == "" || strings.Contains(text, "?"))
		if isPath || strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
			return resolve(resp.Request.URL, text)
		}
		if told = s.path; name != "" {
			return withParameter(current, name, text), nil
		}
	}
	if told == "" {
		return nil, nil
	}
	if next := o.afterLastItem(current, page); next != nil {
		return next, nil
	}
	return nil, cannotFollow(told)
}

func cannotFollow(signal string) error {
	return fmt.Errorf("%s says that there are more pages, and --paginate knows no way to ask for them; loop over the pages with the tool's own flags", signal)
}

func resolve(base *url.URL, address string) (*url.URL, error) {
	next, err := base.Parse(address)
	if err != nil {
		return nil, errors.New("the link to the next page is malformed")
	}
	return next, nil
}

// nextLink returns the address in a response's Link with rel="next".
func nextLink(resp response) (address string, found bool) {
	for _, match := range link().FindAllStringSubmatch(strings.Join(resp.Header.Values("Link"), ", "), -1) {
		rel := relation().FindStringSubmatch(match[2])
		if rel != nil && slices.Contains(strings.Fields(strings.ToLower(rel[1]+rel[2])), "next") {
			return match[1], true
		}
	}
	return "", false
}

// queryName returns the first of the folded names that is a query parameter of the operation, as it spells it.
func (o *operation) queryName(folded ...string) string {
	for _, name := range folded {
		for _, p := range o.inputs {
			if p.in == inQuery && spelling.Fold(p.name) == name {
				return p.name
			}
		}
	}
	return ""
}

// afterLastItem is Stripe's way: the cursor is an item's id. A call that goes backwards keeps doing so.
func (o *operation) afterLastItem(current *url.URL, page value) *url.URL {
	items := itemsOf(page)
	if len(items) == 0 {
		return nil
	}
	name, id := o.queryName("startingafter", "afterid"), items[len(items)-1].get("id")
	if last := page.get("last_id"); !last.isNull() {
		name, id = cmp.Or(name, o.queryName("after")), last
	}
	if back := o.queryName("endingbefore", "beforeid", "before"); back != "" && current.Query().Has(back) {
		name, id = back, items[0].get("id")
	}
	if name == "" || id.isNull() {
		return nil
	}
	return withParameter(current, name, id.text())
}

// itemsOf returns the items of a page that is an array, or else those of its longest array.
func itemsOf(page value) []value {
	longest := slices.Collect(page.items())
	for _, member := range page.members() {
		if items := slices.Collect(member.items()); len(items) > len(longest) {
			longest = items
		}
	}
	return longest
}

func withParameter(current *url.URL, name, text string) *url.URL {
	replaced := []string{name}
	if name == "continue" { // Kubernetes refuses these beside it
		replaced = append(replaced, "resourceVersion", "resourceVersionMatch")
	}
	next := *current
	kept := withoutPairs(current.RawQuery, func(other string) bool { return slices.Contains(replaced, other) })
	next.RawQuery = strings.Join(append(kept, escape(name)+"="+escape(text)), "&")
	return &next
}

// checkWhole fails for an only page whose totals show that it is a part, as where an API counts
// its pages by an offset. Of a call that starts further on, the totals say nothing.
func (o *operation) checkWhole(current *url.URL, resp response, page value) error {
	counts := false
	for _, p := range o.inputs {
		if p.in == inQuery && positionName().MatchString(spelling.Fold(p.name)) {
			counts = true
			if start := current.Query().Get(p.name); start != "" && start != "0" && (start != "1" || !strings.HasPrefix(p.name, "page")) {
				return nil
			}
		}
	}
	header := signal{name: "totalcount", path: "X-Total-Count", value: value(resp.Header.Get("X-Total-Count"))}
	items := len(itemsOf(page))
	for _, s := range append(signals(page, "", ""), header) {
		n, _ := strconv.Atoi(s.text())
		isTotal := totalName().MatchString(s.name) && (counts || s.name != "total") // that alone may be a price
		if items > 0 && isTotal && n > items || pagesName().MatchString(s.name) && counts && n > 1 {
			return cannotFollow(s.path)
		}
	}
	return nil
}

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
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

var (
	link     = lazy.Regexp(`<([^>]*)>((?:[^<"]|"[^"]*")*)`)
	relation = lazy.Regexp(`(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))`)

	// The names below are folded: next_cursor is nextcursor.
	pagingObject = lazy.Regexp(`^(?:responsemetadata|metadata|meta|paging|pagination|pageinfo|resultinfo|cursors|links|next|nextpage)$`)
	nextName     = lazy.Regexp(`^(?:odata)?next(?:page|records)?(?:token|cursor|marker|offset|link|url|uri|href)?$|^(?:next)?continu(?:e|ationtoken)$`)
	moreName     = lazy.Regexp(`^(?:has)?more(?:results|items|pages|available)?$|^hasnext(?:page)?$|^istruncated$`)
	lastName     = lazy.Regexp(`^islast(?:page)?$`)
	totalName    = lazy.Regexp(`^total(?:count|size|items|results|elements|records)?$`)
	pagesName    = lazy.Regexp(`^(?:totalpages|pagecount|pages)$`)
	positionName = lazy.Regexp(`^(?:page|pagenumber|offset|start|startat|startindex|skip)$`)
	cursorName   = lazy.Regexp(`(?:cursor|bookmark|marker)$|^(?:page|pagination|continuation|paging|scroll)(?:token|key|id|state)$|^(?:page|search|start|starting)?after$|^(?:offset|page|token|continuation|position|startkey)$`)
	backwards    = lazy.Regexp(`(?i)prev|before|first|self|current`)
	cursorNames  = []string{"cursor", "pagetoken", "pagecursor", "startcursor", "paginationtoken", "continuationtoken", "after", "pageafter"}
)

// A signal is a member of a page that may say whether more follow.
type signal struct {
	top        string // the member of the page that it is, or stands in
	name, path string // folded, and as a person would write it
	aside      bool   // it stands in an object that is not known to be about the pages
	value
}

const envelopeDepth = 4 // objects within objects, in which items and cursors are looked for

// signals returns the plain members of a page, and of the objects in it, outside any array.
func signals(page value, within signal, depth int) (all []signal) {
	bare := len(longestArray(page, envelopeDepth)) == 0
	for name, member := range page.members() {
		s := signal{cmp.Or(within.top, name), spelling.Fold(name), strings.TrimPrefix(within.path+"."+name, "."), within.aside, member}
		if member.isObject() && depth < envelopeDepth {
			s.aside = s.aside || !pagingObject().MatchString(s.name) && !(bare && holdsArray(member, depth+1))
			all = append(all, signals(member, s, depth+1)...)
		} else if !member.isObject() && !member.isArray() {
			all = append(all, s)
		}
	}
	return all
}

// arraysIn returns v if it is an array, or else the arrays in its objects. At envelopeDepth, those are only its own.
func arraysIn(v value, depth int) (arrays []value) {
	if v.isArray() {
		return []value{v}
	}
	for _, member := range v.members() {
		if depth <= envelopeDepth {
			arrays = append(arrays, arraysIn(member, depth+1)...)
		}
	}
	return arrays
}

func holdsArray(v value, depth int) bool { return len(arraysIn(v, depth)) > 0 }

// pointsOn reports whether s is a cursor or an address, be it empty or not.
func (s signal) pointsOn() bool {
	if s.aside {
		return s.name != "next" && nextName().MatchString(s.name) && !s.isTrue()
	}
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
func (o *operation) nextPage(current *url.URL, resp response, page value, first bool) (*url.URL, error) {
	if address, found := nextLink(resp); found {
		return resolve(resp.Request.URL, address)
	}
	all, told := signals(page, signal{}, 0), ""
	for _, s := range all {
		if more, says := s.saysMore(); says && !more && !s.aside {
			return nil, nil
		} else if says && more {
			told = s.path
		}
	}
	for _, s := range slices.DeleteFunc(slices.Clone(all), func(s signal) bool { return !s.pointsOn() || s.isEmpty() }) {
		text, name := s.text(), o.queryName(slices.Concat([]string{s.name, strings.TrimPrefix(s.name, "next")}, cursorNames)...)
		// A cursor in base64 may start with a slash.
		isPath := strings.HasPrefix(text, "?") || strings.HasPrefix(text, "/") && (name == "" || strings.Contains(text, "?"))
		if isPath || strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
			return resolve(resp.Request.URL, text)
		}
		told = s.path
		if name != "" {
			return withParameter(current, name, text), nil
		}
	}
	if next := o.afterLastItem(current, page); next != nil && told != "" {
		return next, nil
	}
	ended := slices.ContainsFunc(all, func(s signal) bool { return s.pointsOn() && s.isEmpty() && !s.aside })
	if next := o.byNamedCursor(current, all, first); next != nil && (told != "" || !ended && len(itemsOf(page)) > 0) {
		return next, nil
	}
	if told == "" {
		return nil, nil
	}
	return nil, cannotFollow(told)
}

// byNamedCursor follows a member that has the name of a parameter for paging. Some APIs send one on every
// page, or only repeat the request's, so one that stays leads nowhere. Pages that began another way end that way.
func (o *operation) byNamedCursor(current *url.URL, all []signal, first bool) *url.URL {
	for _, s := range all {
		name := o.queryName(s.name)
		if s.name == "cursor" || s.name == "endcursor" {
			name = cmp.Or(name, o.queryName(cursorNames...))
		}
		_, err := strconv.Atoi(s.text())
		isPageNumber := err == nil && s.name == "page"
		if name == "" || !cursorName().MatchString(s.name) || s.isEmpty() || s.isTrue() || isPageNumber || backwards().MatchString(s.path) {
			continue
		}
		if sent := current.Query(); sent.Get(name) != s.text() && (first || sent.Has(name)) {
			return withParameter(current, name, s.text())
		}
	}
	return nil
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

// itemsOf returns the items of a page that is an array, or else those of its longest array, at its top if it has one.
func itemsOf(page value) []value {
	if items := longestArray(page, envelopeDepth); len(items) > 0 {
		return items
	}
	return longestArray(page, 0)
}

func longestArray(v value, depth int) (longest []value) {
	for _, list := range arraysIn(v, depth) {
		if items := slices.Collect(list.items()); len(items) > len(longest) {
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
// its pages by an offset.
func (o *operation) checkWhole(current *url.URL, resp response, page value) error {
	items := len(itemsOf(page))
	counts, pageNumber, skipped := false, 1, 0
	for _, p := range o.inputs {
		name := spelling.Fold(p.name)
		if p.in != inQuery || !positionName().MatchString(name) {
			continue
		}
		counts = true
		start, _ := strconv.Atoi(current.Query().Get(p.name))
		if strings.HasPrefix(name, "page") {
			size, _ := strconv.Atoi(current.Query().Get(o.queryName("perpage", "pagesize", "limit", "size")))
			pageNumber = max(start, 1)
			start = (pageNumber - 1) * max(size, items)
		}
		skipped = max(skipped, start)
	}
	header := signal{name: "totalcount", path: "X-Total-Count", value: value(resp.Header.Get("X-Total-Count"))}
	for _, s := range append(signals(page, signal{}, 0), header) {
		n, _ := strconv.Atoi(s.text())
		isTotal := totalName().MatchString(s.name) && (counts || s.name != "total") // that alone may be a price
		if !s.aside && (items > 0 && isTotal && n > skipped+items || pagesName().MatchString(s.name) && counts && n > pageNumber) {
			return cannotFollow(s.path)
		}
	}
	return nil
}

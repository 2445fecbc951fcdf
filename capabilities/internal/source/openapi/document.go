package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const (
	maxSpecMB    = 128
	maxDocuments = 5000
	maxRefChain  = 32
)

// A node is a value together with the file that it stands in, against which its $refs are resolved.
type node struct {
	value
	file string // relative to the description's folder
}

func (n node) with(v value) node      { return node{v, n.file} }
func (n node) child(name string) node { return n.with(n.get(name)) }

// A library holds the files of one description.
type library struct {
	fetch func(file string) ([]byte, error)

	mu      sync.Mutex
	files   map[string]loaded
	size    int
	indexes map[*byte]map[string]value // by where the object starts
}

type loaded struct {
	root value
	err  error
}

func newLibrary(fetch func(file string) ([]byte, error)) *library {
	return &library{fetch: fetch, files: map[string]loaded{}, indexes: map[*byte]map[string]value{}}
}

// openLibrary returns the library of the configured description, and its first file's name.
func (a *API) openLibrary(ctx context.Context) (*library, string) {
	if a.specURL == nil {
		dir, first := filepath.Split(a.config.Spec)
		return newLibrary(func(file string) ([]byte, error) { return readFile(dir, file, file == first) }), first
	}
	first := path.Base("/" + a.specURL.Path)
	return newLibrary(func(file string) ([]byte, error) {
		if file == first {
			return a.download(ctx, a.specURL, true)
		}
		return a.download(ctx, a.specURL.ResolveReference(&url.URL{Path: file}), false)
	}), first
}

// readFile lets no link lead out of dir, except from the file that the person named.
func readFile(dir, name string, named bool) ([]byte, error) {
	open := os.OpenInRoot
	if named {
		open = func(dir, name string) (*os.File, error) { return os.Open(filepath.Join(dir, name)) }
	}
	file, err := open(filepath.Clean(dir), filepath.FromSlash(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readSpec(file)
}

func (a *API) download(ctx context.Context, from *url.URL, named bool) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	resp, err := a.follow(ctx, request{method: http.MethodGet, url: from, header: http.Header{}, stays: !named}, a.configured)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(httpclient.Failure(resp.StatusCode, nil, &a.secrets))
	}
	return readSpec(resp.Body)
}

func readSpec(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxSpecMB<<20+1))
	if len(data) > maxSpecMB<<20 {
		return nil, fmt.Errorf("it is larger than %d MB", maxSpecMB)
	}
	return data, err
}

// root returns a file's top value. The caller holds the mutex, or is alone.
func (l *library) root(file string) (value, error) {
	f, known := l.files[file]
	if known {
		return f.root, f.err
	}
	if len(l.files) >= maxDocuments || l.size > maxSpecMB<<20 {
		return nil, errors.New("the description has too many files")
	}
	var data []byte
	data, f.err = l.fetch(file)
	if f.err == nil {
		f.root, f.err = parse(data)
	}
	l.files[file], l.size = f, l.size+len(f.root)
	return f.root, f.err
}

// lookUp returns what one $ref of n points to.
func (l *library) lookUp(n node, ref string) (node, error) {
	target, err := url.Parse(ref)
	if err != nil {
		return node{}, fmt.Errorf("$ref %q is malformed", ref)
	}
	if target.Path != "" {
		n.file = path.Join(path.Dir(n.file), target.Path)
	}
	if target.Scheme != "" || target.Host != "" || path.IsAbs(target.Path) || strings.ContainsAny(target.Path, `\%`) ||
		n.file == ".." || strings.HasPrefix(n.file, "../") {
		return node{}, fmt.Errorf("$ref %q leads out of the description's folder", ref)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if n.value, err = l.root(n.file); err != nil {
		return node{}, fmt.Errorf("$ref %q: %w", ref, err)
	}
	for step := range jsontext.Pointer(target.Fragment).Tokens() {
		n.value = l.step(n.value, step)
	}
	if n.value == nil || target.Fragment != "" && target.Fragment[0] != '/' {
		return node{}, fmt.Errorf("$ref %q points to nothing", ref)
	}
	return n, nil
}

func (l *library) step(v value, name string) value {
	if i, err := strconv.Atoi(name); err == nil && v.isArray() {
		if items := slices.Collect(v.items()); 0 <= i && i < len(items) {
			return items[i]
		}
	}
	if !v.isObject() {
		return nil
	}
	if l.indexes[&v[0]] == nil {
		l.indexes[&v[0]] = v.index()
	}
	return l.indexes[&v[0]][name]
}

// resolve follows n for as long as it is a $ref.
func (l *library) resolve(n node) (node, error) {
	for range maxRefChain {
		ref := n.get("$ref")
		if !ref.isString() {
			return n, nil
		}
		var err error
		if n, err = l.lookUp(n, ref.text()); err != nil {
			return node{}, err
		}
	}
	return node{}, errors.New("its $refs go round in a circle")
}

// brokenRefs returns the faults of all the $refs that can be reached from n and
// are not yet in seen. It thereby fetches every file that a schema will need.
func (l *library) brokenRefs(n node, seen map[string]bool) (faults []error) {
	for todo := []node{n}; len(todo) > 0; {
		n, todo = todo[0], todo[1:]
		for rest := n.value; ; {
			at := bytes.Index(rest, []byte(`"$ref":"`))
			if at < 0 {
				break
			}
			rest = rest[at+len(`"$ref":`):]
			ref := rest[:rest.length()].text()
			if seen[n.file+" "+ref] {
				continue
			}
			seen[n.file+" "+ref] = true
			if target, err := l.lookUp(n, ref); err != nil {
				faults = append(faults, err)
			} else {
				todo = append(todo, target)
			}
		}
	}
	return faults
}

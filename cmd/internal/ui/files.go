package ui

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

const (
	home            = "/home/agent"
	maxListedFiles  = 500
	maxPreviewBytes = 128 << 10
)

type folder struct {
	Entries []entry `json:"entries"`
	More    int     `json:"more"` // entries left out
}

type entry struct {
	Name     string `json:"name"`  // to be read
	InURL    string `json:"inUrl"` // to be asked for, since JSON cannot carry a name that is not UTF-8
	IsFolder bool   `json:"isFolder"`
	Size     int64  `json:"size"`
}

func newEntry(name string) entry {
	quoted := strconv.QuoteToGraphic(name)
	return entry{Name: strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`), InURL: url.QueryEscape(name)}
}

// A preview is the start of a file.
type preview struct {
	Text     string `json:"text"`
	Indented string `json:"indented,omitzero"` // if the file is JSON
	Size     int64  `json:"size"`
	Cut      bool   `json:"cut"`
	Binary   bool   `json:"binary"`
}

// atPath calls use with the workspace's files and the path that a request names.
func (p *Playground) atPath(r *http.Request, use func(files *vfs.FS, name string) error) error {
	name := path.Join("/", r.FormValue("path"))
	if err := p.engine.WithFiles("", "", func(files *vfs.FS) error { return use(files, name) }); err != nil {
		return fmt.Errorf("%s: %s", name, command.Reason(err))
	}
	return nil
}

func (p *Playground) listFolder(r *http.Request) (found folder, err error) {
	err = p.atPath(r, func(files *vfs.FS, name string) error {
		infos, err := files.ReadDir(name)
		found.More = max(0, len(infos)-maxListedFiles)
		for _, info := range infos[:len(infos)-found.More] {
			e := newEntry(info.Name())
			if target, err := files.Stat(path.Join(name, info.Name())); err == nil {
				e.IsFolder = target.IsDir()
				if !e.IsFolder {
					e.Size = target.Size()
				}
			}
			found.Entries = append(found.Entries, e)
		}
		return err
	})
	return found, err
}

func (p *Playground) previewFile(r *http.Request) (found preview, err error) {
	err = p.atPath(r, func(files *vfs.FS, name string) error {
		info, err := files.Stat(name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() && !info.IsDir() { // to read a pipe would wait, and take a script's data
			return errors.New("a pipe or a device has no content to show")
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		start, err := io.ReadAll(io.LimitReader(file, maxPreviewBytes))
		found = previewOf(start, info.Size())
		return err
	})
	return found, err
}

func previewOf(start []byte, size int64) preview {
	if bytes.IndexByte(start, 0) >= 0 {
		return preview{Size: size, Binary: true}
	}
	shown := preview{Text: string(start), Size: size, Cut: size > int64(len(start))}
	var indented bytes.Buffer
	if json.Indent(&indented, start, "", "  ") == nil && indented.Len() <= 4*maxPreviewBytes {
		shown.Indented = indented.String()
	}
	return shown
}

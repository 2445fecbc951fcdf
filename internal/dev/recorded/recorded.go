// Package recorded reads and writes the files in testdata/cases: scripts, each
// with the stdout and exit status that real Bash gave it.
//
// A file is a txtar archive. A section "NAME" holds a script, and the section
// "NAME: status N" after it holds its stdout.
package recorded

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/tools/txtar"
)

// A Case is one script and its recorded outcome.
type Case struct {
	Name, Script string
	Recorded     bool
	Stdout       string
	Status       int
}

// A File is one archive of cases.
type File struct {
	Comment []byte
	Cases   []Case
}

// Every txtar section ends in a newline, so a header says when stdout did not.
const noNewline = ", no newline"

var outcomeHeader = regexp.MustCompile(`^(.*): status (\d+)(` + noNewline + `)?$`)

// Load reads the cases in a file.
func Load(path string) (*File, error) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		return nil, err
	}
	file := &File{Comment: archive.Comment}
	for _, section := range archive.Files {
		header := outcomeHeader.FindStringSubmatch(section.Name)
		if header == nil {
			file.Cases = append(file.Cases, Case{Name: section.Name, Script: string(section.Data)})
			continue
		}
		if len(file.Cases) == 0 || file.Cases[len(file.Cases)-1].Name != header[1] {
			return nil, fmt.Errorf("%s: %q does not follow its script", path, section.Name)
		}
		last := &file.Cases[len(file.Cases)-1]
		last.Recorded, last.Stdout = true, string(section.Data)
		last.Status, _ = strconv.Atoi(header[2])
		if header[3] != "" {
			last.Stdout = strings.TrimSuffix(last.Stdout, "\n")
		}
	}
	return file, nil
}

// Save writes the cases, which must all be recorded, to a file.
func (f *File) Save(path string) error {
	archive := &txtar.Archive{Comment: f.Comment}
	for _, c := range f.Cases {
		if len(txtar.Parse([]byte(c.Stdout)).Files) > 0 {
			return fmt.Errorf("%s: %q prints a line that reads as a section header; change the script", path, c.Name)
		}
		header := fmt.Sprintf("%s: status %d", c.Name, c.Status)
		if c.Stdout != "" && !strings.HasSuffix(c.Stdout, "\n") {
			header += noNewline
		}
		archive.Files = append(archive.Files,
			txtar.File{Name: c.Name, Data: []byte(c.Script)},
			txtar.File{Name: header, Data: []byte(c.Stdout)})
	}
	return os.WriteFile(path, txtar.Format(archive), 0o644)
}

package builtins

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var checksumHashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

func checksumCommand(algorithm string) command.Command {
	return command.Command{
		Name:    algorithm + "sum",
		Usage:   "[OPTION]... [FILE]...",
		Summary: "Print or check " + strings.ToUpper(algorithm) + " digests.",
		Run: func(c *command.Call) error {
			s := &checksummer{Call: c, algorithm: algorithm}
			return s.run(s.flags().Operands())
		},
	}
}

type checksummer struct {
	*command.Call
	algorithm string
	hash      hash.Hash

	end                                        string // of each line
	check, binary, tag                         bool
	quiet, silent, strict, warn, ignoreMissing bool
}

func (s *checksummer) flags() *command.Flags {
	s.end = "\n"
	f := s.Flags()
	f.Bool(&s.binary, "-b, --binary", "mark names with *")
	f.On("-t, --text", "do not", func() { s.binary = false })
	f.Bool(&s.tag, "--tag", "print ALGORITHM (FILE) = DIGEST")
	f.On("-z, --zero", "end lines with NUL, and escape nothing", func() { s.end = "\x00" })
	f.Bool(&s.check, "-c, --check", "read digests from the files, and check them")
	f.Bool(&s.ignoreMissing, "--ignore-missing", "with -c, pass over files that do not exist")
	f.Bool(&s.quiet, "--quiet", "with -c, do not print OK")
	f.Bool(&s.silent, "--status", "with -c, only set the status")
	f.Bool(&s.strict, "--strict", "with -c, fail on a malformed line")
	f.Bool(&s.warn, "-w, --warn", "with -c, name each malformed line")
	return f
}

func (s *checksummer) run(names []string) error {
	if !s.check && (s.quiet || s.silent || s.strict || s.warn || s.ignoreMissing) {
		return errors.New("--ignore-missing, --quiet, --status, --strict and --warn are meaningful only when verifying checksums")
	}
	s.hash = checksumHashes[s.algorithm]()
	passed := true
	for name, in := range s.Inputs(names, nil) {
		if s.check {
			passed = s.checkList(name, in) && passed
		} else if digest, err := s.digest(in); err != nil {
			s.Report(name, err)
		} else {
			s.print(name, digest)
		}
	}
	return command.ExitIf(!passed)
}

func (s *checksummer) digest(in io.Reader) (string, error) {
	s.hash.Reset()
	err := textio.EachChunk(in, func(chunk []byte) { s.hash.Write(chunk) })
	return hex.EncodeToString(s.hash.Sum(nil)), err
}

var (
	checksumEscapes   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	checksumUnescapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

func (s *checksummer) print(name, digest string) {
	if s.end == "\n" && strings.ContainsAny(name, "\\\n\r") {
		s.Stdout.WriteByte('\\')
		name = checksumEscapes.Replace(name)
	}
	switch {
	case s.tag:
		s.Stdout.WriteString(strings.ToUpper(s.algorithm) + " (" + name + ") = " + digest + s.end)
	case s.binary:
		s.Stdout.WriteString(digest + " *" + name + s.end)
	default:
		s.Stdout.WriteString(digest + "  " + name + s.end)
	}
}

// parseLine reads either form that print writes.
func (s *checksummer) parseLine(line string) (name, digest string, ok bool) {
	line, escaped := strings.CutPrefix(strings.TrimLeft(line, " \t"), `\`)
	size := 2 * s.hash.Size()
	if rest, tagged := strings.CutPrefix(line, strings.ToUpper(s.algorithm)+" ("); tagged {
		if end := strings.LastIndex(rest, ") = "); end >= 0 {
			name, digest = rest[:end], rest[end+len(") = "):]
		}
	} else if len(line) > size+1 && (line[size] == ' ' || line[size] == '\t') {
		digest, name = line[:size], line[size+1:]
		if len(name) > 1 && (name[0] == ' ' || name[0] == '*') {
			name = name[1:]
		}
	}
	if escaped {
		name = checksumUnescapes.Replace(name)
	}
	_, err := hex.DecodeString(digest)
	return name, strings.ToLower(digest), err == nil && len(digest) == size
}

type checksumTally struct{ wellFormed, malformed, matched, mismatched, unreadable int }

func (s *checksummer) checkList(list string, in io.Reader) (passed bool) {
	if list == "-" {
		list = "'standard input'"
	}
	var tally checksumTally
	reader := lines.NewReader(in, '\n')
	number := 0
	for raw, more := reader.Next(); more; raw, more = reader.Next() {
		number++
		line := strings.TrimSuffix(string(raw), "\r")
		if name, digest, ok := s.parseLine(line); ok {
			s.checkFile(name, digest, &tally)
		} else if line != "" && line[0] != '#' {
			tally.malformed++
			if s.warn {
				s.Warnf("%s: %d: improperly formatted %s checksum line", list, number, strings.ToUpper(s.algorithm))
			}
		}
	}
	switch {
	case reader.Err() != nil:
		s.Report(list, reader.Err())
	case tally.wellFormed == 0:
		s.Errorf("%s: no properly formatted checksum lines found", list)
	case !s.silent:
		s.summarize(list, tally)
	}
	return tally.matched > 0 && tally.mismatched+tally.unreadable == 0 && (!s.strict || tally.malformed == 0)
}

func (s *checksummer) checkFile(name, wanted string, tally *checksumTally) {
	tally.wellFormed++
	var digest, verdict string
	in, err := s.Open(name)
	if err == nil {
		digest, err = s.digest(in)
		_ = in.Close()
	}
	switch {
	case s.ignoreMissing && errors.Is(err, fs.ErrNotExist):
	case err != nil:
		s.Warnf("%s: %s", name, command.Reason(err))
		tally.unreadable++
		verdict = "FAILED open or read"
	case digest != wanted:
		tally.mismatched++
		verdict = "FAILED"
	default:
		tally.matched++
		if !s.quiet {
			verdict = "OK"
		}
	}
	if strings.Contains(name, "\n") {
		name = `\` + checksumEscapes.Replace(name)
	}
	if verdict != "" && !s.silent {
		s.Stdout.WriteString(name + ": " + verdict + "\n")
	}
}

func (s *checksummer) summarize(list string, tally checksumTally) {
	warn := func(n int, one, many, rest string) {
		if n > 0 {
			s.Warnf("WARNING: %s %s", files.Count(n, one, many), rest)
		}
	}
	warn(tally.malformed, "line is", "lines are", "improperly formatted")
	warn(tally.unreadable, "listed file", "listed files", "could not be read")
	warn(tally.mismatched, "computed checksum", "computed checksums", "did NOT match")
	if s.ignoreMissing && tally.matched == 0 {
		s.Warnf("%s: no file was verified", list)
	}
}

var shasumCommand = command.Command{
	Name:    "shasum",
	Usage:   "[-a BITS] [OPTION]... [FILE]...",
	Summary: "Print or check SHA digests.",
	Differences: []string{
		"-c checks only digests of the kind that -a names.",
	},
	Run: func(c *command.Call) error {
		s, bits := &checksummer{Call: c}, "1"
		f := s.flags()
		f.String(&bits, "-a, --algorithm=BITS", "1 (the default), 224, 256, 384 or 512")
		names := f.Operands()
		s.algorithm = "sha" + bits
		if checksumHashes[s.algorithm] == nil {
			return command.Unsupported(fmt.Sprintf("algorithm %q", bits), "use 1, 224, 256, 384 or 512")
		}
		return s.run(names)
	},
}

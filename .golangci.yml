version: "2"
run:
  build-tags: [soak]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, intrange, misspell, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions:
        # A failed write to a command's Output unwinds the command.
        - (*github.com/toolpipe/toolpipe/shell/command.Output).Write
        - (*github.com/toolpipe/toolpipe/shell/command.Output).WriteString
        - (*github.com/toolpipe/toolpipe/shell/command.Output).WriteByte
        # A buffered file keeps its error for Flush.
        - (github.com/toolpipe/toolpipe/builtins/internal/textio.Writer).Write
        - (github.com/toolpipe/toolpipe/builtins/internal/textio.Writer).WriteString
        - (github.com/toolpipe/toolpipe/builtins/internal/textio.Writer).WriteByte
        # diff writes to an Output.
        - (github.com/toolpipe/toolpipe/internal/text/diff.Writer).Write
        - (github.com/toolpipe/toolpipe/internal/text/diff.Writer).WriteString
        - (github.com/toolpipe/toolpipe/internal/text/diff.Writer).WriteByte
    staticcheck:
      # Messages follow the programs that they stand in for, capitals included.
      checks: [all, -ST1005, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]

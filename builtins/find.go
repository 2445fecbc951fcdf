package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/find"
	"github.com/toolpipe/toolpipe/shell/command"
)

var findCommand = command.Command{
	Name:    "find",
	Usage:   "[-H | -L | -P] [PATH]... [EXPRESSION]",
	Summary: "Walk folders, and test or act on each file.",
	Help: `Operators: ( EXPR )  ! EXPR  -not EXPR  EXPR -a EXPR  EXPR -o EXPR  EXPR , EXPR
Options:   -maxdepth N  -mindepth N  -depth  -daystart  -follow  -regextype TYPE  -files0-from FILE
Names:     -name -iname -path -ipath -lname -ilname GLOB  -regex -iregex REGEX
Files:     -type -xtype [fdlp]  -size N[cwbkMG]  -empty  -perm [-/]MODE  -readable -writable -executable
           -links N  -inum N  -samefile FILE  -user -group NAME  -uid -gid N  -true -false
Times:     -mtime -atime -ctime DAYS  -mmin -amin -cmin MINUTES  -newer FILE  -newermt DATE  -newerXY
Actions:   -print -print0 -ls  -printf FORMAT  -fprint -fprint0 -fls FILE  -fprintf FILE FORMAT
           -exec -execdir COMMAND {} ;  -exec -execdir COMMAND {} +  -ok -okdir  -delete -prune -quit
N may be +N for more, or -N for less.`,
	Differences: []string{
		"A folder's entries are visited in the order of their names.",
		"-xdev does not stop at mounts.",
		"-fstype, -used, -context and birth times are refused.",
	},
	Run: find.Run,
}

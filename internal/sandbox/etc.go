package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/vfs"
)

// etcPatterns is what toolchains need of /etc. None of it is a place for credentials.
var etcPatterns = strings.Fields(`alternatives ld.so.cache ld.so.conf ld.so.conf.d os-release debian_version mime.types
	protocols services fonts terminfo python3* java* maven/m2.conf maven/logging ca-certificates crypto-policies
	ssl/certs ssl/cert.pem ssl/openssl.cnf pki/ca-trust pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf`)

// newEtc returns a tree that holds the /etc which programs see.
func newEtc() (*vfs.FS, error) {
	etc := vfs.New(64 << 20)
	contents := map[string]string{
		"/etc/passwd":        fmt.Sprintf("agent:x:%d:%d::/home/agent:/bin/bash\n", os.Getuid(), os.Getgid()),
		"/etc/group":         fmt.Sprintf("agent:x:%d:\n", os.Getgid()),
		"/etc/hosts":         "127.0.0.1 localhost " + hostname + "\n::1 localhost\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
		"/etc/gitconfig":     "[user]\n\tname = agent\n\temail = agent@localhost\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n",
	}
	for _, pattern := range etcPatterns {
		paths, _ := filepath.Glob("/etc/" + pattern)
		for _, path := range paths {
			if isFolder(path) {
				_ = etc.Mount(vfs.Mount{Host: path, Guest: path, HidePatterns: []string{}}) // what the person cannot read is left out
			} else if content, err := os.ReadFile(path); err == nil {
				contents[path] = string(content)
			}
		}
	}
	var err error
	for path, content := range contents {
		err = errors.Join(err, etc.MkdirAll(filepath.Dir(path), 0o755), afero.WriteFile(etc, path, []byte(content), 0o644))
	}
	return etc, err
}

const hostname = "toolpipe"

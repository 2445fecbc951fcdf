package process

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// NetworkVariables say how to reach the network from here: by which proxy, and
// trusting which certificates. Every child inherits them.
var NetworkVariables = []string{
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy", "NODE_USE_ENV_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE",
	"NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "DENO_CERT", "PIP_CERT", "UV_NATIVE_TLS",
}

// environment returns the base variables and then own, which exec lets win.
func environment(own map[string]string) []string {
	env := []string{}
	for _, name := range slices.Concat(baseVariables, NetworkVariables) {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env = append(env, name+"="+own[name])
	}
	return env
}

// Find returns the file that a command would run. As the child's own shell would, it looks in that one's PATH first.
func Find(c Command) (string, error) {
	if filepath.Base(c.Path) != c.Path {
		return c.Path, nil
	}
	for name, value := range c.Env {
		if name != "PATH" && (runtime.GOOS != "windows" || !strings.EqualFold(name, "PATH")) {
			continue
		}
		for _, dir := range filepath.SplitList(value) {
			if path, err := exec.LookPath(filepath.Join(dir, c.Path)); err == nil && filepath.IsAbs(path) {
				return path, nil
			}
		}
	}
	path, err := exec.LookPath(c.Path)
	if err != nil {
		return "", fmt.Errorf("the command %q was not found in PATH; install it, or give its full path", c.Path)
	}
	return path, nil
}

package main

import (
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// floodHandler answers /N with N megabytes of text.
func floodHandler(w http.ResponseWriter, r *http.Request) {
	megabytes, _ := strconv.Atoi(r.URL.Path[1:])
	piece := []byte(strings.Repeat("x", 1<<20-1) + "\n")
	for range megabytes {
		if _, err := w.Write(piece); err != nil {
			return
		}
	}
}

func TestLargeResultsArriveWholeAndFloodsLeaveTheServerSmall(t *testing.T) {
	t.Parallel()
	url := listen(t, http.HandlerFunc(floodHandler))
	config := object{
		"openapi": object{"api": object{"spec": "api.yaml", "baseUrl": url}},
		"network": object{"allow": []any{object{"url": url}}},
	}
	// The race detector's own memory counts against the worker and the server.
	build, _ := debug.ReadBuildInfo()
	racing := slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if racing {
		config["limits"] = object{"memoryMB": 4096}
	}
	m := newMachine(t, config)
	m.write("config/toolpipe/api.yaml", "openapi: 3.1.0\npaths:\n  /20: {get: {operationId: large}}\n  /100000: {get: {operationId: flood}}\n")
	s := m.serveHTTP(false)
	c := m.connect(s.transport(s.token), clientOptions{})

	c.want("{ for n in {1..8}; do api.large | wc -c & done; wait; } | uniq -c", "      8 20971520\n")
	for _, call := range []string{"api.flood", "curl " + url + "/100000"} {
		wantIn(t, c.execute("for n in {1..16}; do "+call+" | wc -c & done; wait").text, "exit status 137", "limits.resultMB")
	}
	c.want("api.large | wc -l", "20\n")

	if racing {
		return
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	if _, err := fmt.Sscan(peak, &kilobytes); err != nil || kilobytes > 400<<10 {
		t.Errorf("the server reached %d MB (%v)", kilobytes>>10, err)
	}
}

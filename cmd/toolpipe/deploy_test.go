package main

import (
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
)

type manifestProbe struct {
	HTTPGet  struct{ Path string } `yaml:"httpGet"`
	Period   int                   `yaml:"periodSeconds"`
	Failures int                   `yaml:"failureThreshold"`
}

// A manifest is what the tests read of all the objects in kubernetes.yaml.
type manifest struct {
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				Grace      int `yaml:"terminationGracePeriodSeconds"`
				Containers []struct {
					Liveness  manifestProbe `yaml:"livenessProbe"`
					Readiness manifestProbe `yaml:"readinessProbe"`
					Lifecycle struct {
						PreStop struct{ Exec struct{ Command []string } } `yaml:"preStop"`
					}
				}
			}
		}
	}
}

func TestTheManifestFitsTheServer(t *testing.T) {
	text, err := os.ReadFile("../../docs/deploy/kubernetes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var all manifest
	for document := range strings.SplitSeq(string(text), "\n---") {
		if err := yaml.Unmarshal([]byte(document), &all); err != nil {
			t.Fatal(err)
		}
	}
	pod := all.Spec.Template.Spec
	container := pod.Containers[0]

	m := newMachine(t, nil)
	m.write(configFile, all.Data["config.json"])
	t.Setenv("DATABASE_URL", "postgres://toolpipe@db.example.com/toolpipe")
	t.Setenv("TOOLPIPE_REDACTION_KEY", strings.Repeat("k", 44))
	t.Setenv("TEAM_TOKEN", "token-team")
	c, err := config.Load(m.path(configFile))
	if err != nil {
		t.Fatal(err)
	}
	if c.Database == "" || len(c.Unread) > 0 {
		t.Errorf("the database is %q, and these keys are not read: %v", c.Database, c.Unread)
	}

	preStop, err := strconv.Atoi(container.Lifecycle.PreStop.Exec.Command[1])
	if drain := int(c.Limits.TimeoutSeconds) + 1; err != nil || pod.Grace <= preStop+drain {
		t.Errorf("a grace period of %d s cuts off a preStop of %d s and a drain of %d s (%v)", pod.Grace, preStop, drain, err)
	}
	if soonest := container.Liveness.Period * (container.Liveness.Failures - 1); soonest <= pod.Grace {
		t.Errorf("the liveness probe can give up after %d s, within the grace period of %d s", soonest, pod.Grace)
	}

	t.Setenv("DATABASE_URL", "memory")
	site := strings.TrimSuffix(m.serveHTTP(true).url, "/mcp")
	for _, probe := range []manifestProbe{container.Liveness, container.Readiness} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, site+probe.HTTPGet.Path, nil)
		if got := statusOf(t, req); got != http.StatusOK {
			t.Errorf("%q gave %d", probe.HTTPGet.Path, got)
		}
	}
}

// Kubernetes writes each version of a ConfigMap to a new folder, and then swaps the link ..data.
func TestAConfigMapIsFollowedThroughItsLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("making links needs a privilege")
	}
	t.Parallel()
	m := newMachine(t, nil)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	publish := func(version, text string) {
		m.write("map/"+version+"/config.json", text)
		must(os.Symlink(version, m.path("map/..data_tmp")))
		must(os.Rename(m.path("map/..data_tmp"), m.path("map/..data")))
	}
	publish("..1", `{"policy": {"deny": ["tac"]}}`)
	must(os.Symlink("..data/config.json", m.path("map/config.json")))
	c := m.serve(clientOptions{}, "--config", m.path("map/config.json"))
	c.want("echo kept | rev > f", "(no output)")

	publish("..2", `{"policy": {"deny": ["rev"]}}`)
	must(os.RemoveAll(m.path("map/..1")))
	wantIn(t, c.execute("rev f").text, "denied")
	m.serve(clientOptions{}, "--config", m.path("map/config.json")).want("tac f", "tpek\n")
}

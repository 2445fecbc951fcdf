package cli

import (
	"os"
	"testing"
)

func TestAProjectsPathIsMadeAbsoluteAndKeepsItsMode(t *testing.T) {
	t.Chdir(t.TempDir())
	dir, _ := os.Getwd()
	for text, want := range map[string]string{".": dir, ".:rw": dir + ":rw", dir: dir} {
		if got, err := absoluteProject(text); got != want || err != nil {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
}

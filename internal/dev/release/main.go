// Release builds toolpipe's archives for Linux, macOS and Windows, with their checksums.
// Run it from the top of the checkout:
//
//	go run ./internal/dev/release [-o DIR] [-only OS/ARCH] [VERSION]
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

func main() {
	log.SetFlags(0)
	dir := flag.String("o", "dist", "the folder to write to")
	only := flag.String("only", "", "build one `OS/ARCH`, and not all of "+strings.Join(targets, ", "))
	flag.Parse()
	if *only != "" {
		targets = []string{*only}
	}
	described, _ := exec.Command("git", "describe", "--tags", "--always", "--dirty").Output()
	if err := release(*dir, cmp.Or(flag.Arg(0), strings.TrimSpace(string(described)), "dev")); err != nil {
		log.Fatal(err)
	}
}

func release(dir, version string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		name, archive, err := build(target, version)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(dir, name))
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums.Bytes(), 0o644)
}

// build returns the archive of one target: the program, the README and the docs.
func build(target, version string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "toolpipe-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	system, arch, _ := strings.Cut(target, "/")
	compile := exec.Command("go", "build", "-trimpath", "-o", stage+string(filepath.Separator),
		"-ldflags", "-s -w -X github.com/toolpipe/toolpipe/cmd/internal/cli.version="+version, "./cmd/toolpipe")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	compile.Stderr = os.Stderr
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return "", nil, err
	}
	err = errors.Join(compile.Run(), os.WriteFile(filepath.Join(stage, "README.md"), readme, 0o644),
		os.CopyFS(filepath.Join(stage, "docs"), os.DirFS("docs")))
	if err != nil {
		return "", nil, err
	}
	pack, suffix := packTar, ".tar.gz"
	if system == "windows" {
		pack, suffix = packZip, ".zip"
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(stage))
	return fmt.Sprintf("toolpipe_%s_%s_%s%s", version, system, arch, suffix), packed.Bytes(), err
}

func packTar(to io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(to io.Writer, files fs.FS) error {
	archive := zip.NewWriter(to)
	return errors.Join(archive.AddFS(files), archive.Close())
}

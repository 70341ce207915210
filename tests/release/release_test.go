//go:build unix

package release

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

const module = "github.com/relkey/relkey"

func TestMain(m *testing.M) { servertest.Main(m) }

func command(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	var problems strings.Builder
	cmd.Dir, cmd.Stderr = dir, &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, &problems)
	}
	return strings.TrimSpace(string(out))
}

// If cgo makes no difference to the files, what compiles with it compiles without.
func TestNothingNeedsACCompiler(t *testing.T) {
	packages := func(cgo string) []string {
		t.Setenv("CGO_ENABLED", cgo)
		const format = "{{if not .Standard}}{{.ImportPath}} {{.GoFiles}} {{.CgoFiles}}{{end}}"
		return strings.Split(command(t, ".", "go", "list", "-race=false", "-deps", "-f", format, module+"/..."), "\n")
	}
	with, without := packages("1"), packages("0")
	for _, files := range slices.Concat(with, without) {
		if !slices.Contains(with, files) || !slices.Contains(without, files) {
			t.Errorf("cgo changes %s", files)
		}
	}
}

// lastCommit returns the checkout's directory and its commit.
func lastCommit(t *testing.T) (checkout, commit string) {
	if !servertest.Long() {
		t.Skip("needs RELKEY_TEST_LONG=1")
	}
	return command(t, ".", "git", "rev-parse", "--show-toplevel"), command(t, ".", "git", "rev-parse", "HEAD")
}

func TestFromGit(t *testing.T) {
	checkout, commit := lastCommit(t)
	for name, setting := range map[string]string{
		// The module comes from git, and its dependencies from those that are here already.
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "url.file://" + checkout + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
		"GOPROXY":    "file://" + filepath.Join(command(t, ".", "go", "env", "GOMODCACHE"), "cache", "download") + "," + command(t, ".", "go", "env", "GOPROXY"),
		"GONOPROXY":  module,
		"GOMODCACHE": t.TempDir(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw -trimpath", "CGO_ENABLED": "0", "RELKEY_URL": "",
	} {
		t.Setenv(name, setting)
	}
	t.Run("command", func(t *testing.T) {
		dir := t.TempDir()
		t.Setenv("GOBIN", dir)
		command(t, dir, "go", "install", module+"/cmd/relkey@"+commit)
		mainJob(t, filepath.Join(dir, "relkey"), filepath.Join(checkout, "examples", "library.sql"))
	})
	t.Run("library", func(t *testing.T) {
		dir := t.TempDir()
		command(t, dir, "cp", filepath.Join(checkout, "examples", "quickstart", "main.go"), ".")
		command(t, dir, "go", "mod", "init", "example.com/program")
		command(t, dir, "go", "mod", "edit", "-require", module+"@"+commit)
		command(t, dir, "go", "build", "-mod=mod", "-o", "program")
		if got := command(t, dir, filepath.Join(dir, "program")); got != "1 ada 2\n2 bob 1" {
			t.Errorf("it printed %q", got)
		}
		linked := command(t, dir, "go", "version", "-m", "program")
		if !strings.Contains(linked, "dep\t"+module) || strings.Contains(linked, "pingcap") || strings.Contains(linked, "opentelemetry") {
			t.Errorf("it should link relkey, and no SQL parser or OpenTelemetry:\n%s", linked)
		}
	})
}

func TestArchive(t *testing.T) {
	checkout, _ := lastCommit(t)
	dir := t.TempDir()
	t.Setenv("DIST", dir)
	archive := command(t, checkout, "make", "-s", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	command(t, dir, "tar", "-xzf", archive)
	unpacked := strings.TrimSuffix(archive, ".tar.gz")
	command(t, unpacked, "grep", "-q", "github.com/redis/rueidis", "THIRD-PARTY-LICENCES")
	command(t, unpacked, "ls", "docs/ui.png", "examples/quickstart/main.go")
	command(t, dir, "grep", "-q", filepath.Base(archive), "SHA256SUMS")
	mainJob(t, filepath.Join(unpacked, "relkey"), filepath.Join(unpacked, "examples", "library.sql"))
}

// mainJob takes MySQL tables to Redis keys, and reads them back.
func mainJob(t *testing.T, relkey, script string) {
	dir, server := t.TempDir(), servertest.StartRedis(t)
	if version := command(t, dir, relkey, "version"); !strings.HasPrefix(version, "relkey v") {
		t.Errorf("the version is %q", version)
	}
	command(t, dir, relkey, "--url", "file:first.resp", "sql", "-f", script)
	command(t, dir, relkey, "--url", "file:first.resp", "export", "--output", "dump.sql.gz")
	t.Setenv("RELKEY_URL", server.URL)
	command(t, dir, relkey, "import", "dump.sql.gz")
	command(t, dir, relkey, "verify")
	titles := command(t, dir, relkey, "sql", "--format", "tsv",
		"SELECT b.title FROM author a JOIN book b ON b.author_id = a.id WHERE a.name = 'Jane Austen' ORDER BY b.price")
	if stored := server.Do(t, "HGET", "book:1", "title"); titles != "title\nPersuasion\nEmma" || stored != "Emma" {
		t.Errorf("the query gave %q, and the key holds %q", titles, stored)
	}
}

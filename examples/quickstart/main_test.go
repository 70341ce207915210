package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/relkey/relkey"

var outside = flag.Bool("outside", false, "build the last commit as a dependency of another module; compiles every dependency afresh")

func Example() {
	_ = os.Unsetenv("RELKEY_URL")
	main()
	// Output:
	// 1 ada 2
	// 2 bob 1
}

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

func TestTheRootPackageLinksNoParserEngineOrDriver(t *testing.T) {
	modules := strings.Fields(command(t, ".", "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", module))
	if len(modules) == 0 {
		t.Fatal("no modules are listed")
	}
	allowed := []string{module, "github.com/redis/rueidis", "github.com/shopspring/decimal"}
	for _, path := range modules {
		if !slices.Contains(allowed, path) && !strings.HasPrefix(path, "golang.org/x/") {
			t.Errorf("it links %s", path)
		}
	}
}

func TestAProgramOutsideTheCheckout(t *testing.T) {
	if !*outside {
		t.Skip("needs -outside")
	}
	dir, checkout := t.TempDir(), command(t, ".", "git", "rev-parse", "--show-toplevel")
	for name, setting := range map[string]string{
		// The module comes from git, and its dependencies from those that are here already.
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "url.file://" + checkout + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
		"GOPROXY":    "file://" + filepath.Join(command(t, ".", "go", "env", "GOMODCACHE"), "cache", "download"),
		"GONOPROXY":  module,
		"GOMODCACHE": t.TempDir(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw -mod=mod -trimpath", "CGO_ENABLED": "0", "RELKEY_URL": "",
	} {
		t.Setenv(name, setting)
	}
	source, err := os.ReadFile("main.go")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "main.go"), source, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	command(t, dir, "go", "mod", "init", "example.com/program")
	command(t, dir, "go", "mod", "edit", "-require", module+"@"+command(t, ".", "git", "rev-parse", "HEAD"))
	command(t, dir, "go", "build", "-o", "program")
	if got := command(t, dir, filepath.Join(dir, "program")); got != "1 ada 2\n2 bob 1" {
		t.Errorf("it printed %q", got)
	}
	if linked := command(t, dir, "go", "version", "-m", "program"); !strings.Contains(linked, "dep\t"+module) || strings.Contains(linked, "pingcap") {
		t.Errorf("it should link relkey and no SQL parser:\n%s", linked)
	}
}

package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/relkey/relkey"

func Example() {
	_ = os.Unsetenv("RELKEY_URL")
	main()
	// Output:
	// 1 ada 2
	// 2 bob 1
}

func TestTheRootPackageLinksNoParserEngineOrDriver(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", module).Output()
	modules := strings.Fields(string(listed))
	if err != nil || len(modules) == 0 {
		t.Fatalf("no modules are listed: %v", err)
	}
	allowed := []string{
		module, "github.com/redis/rueidis", "github.com/shopspring/decimal", "github.com/tidwall/btree",
		"github.com/dustin/go-humanize", "github.com/google/uuid",
	}
	for _, path := range modules {
		if !slices.Contains(allowed, path) && !strings.HasPrefix(path, "golang.org/x/") {
			t.Errorf("it links %s", path)
		}
	}
}

package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestAKilledWriterLeavesNothingForLong(t *testing.T) {
	if path := os.Getenv("RELKEY_TEST_DRAFT"); path != "" {
		t.Fatal(replaceFile(path, func(io.Writer) error {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}))
	}
	folder := t.TempDir()
	names := func() (all []string) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			all = append(all, entry.Name())
		}
		return all
	}
	killed := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	killed.Env = append(os.Environ(), "RELKEY_TEST_DRAFT="+filepath.Join(folder, "monday.sql"))
	if killed.Run() == nil || len(names()) != 1 {
		t.Fatalf("the killed writer has left %q, want its draft", names())
	}
	// The inner writer must spare the draft of the outer.
	err := replaceFile(filepath.Join(folder, "a.sql"), func(io.Writer) error {
		return replaceFile(filepath.Join(folder, "b.sql"), func(io.Writer) error { return nil })
	})
	if err != nil || !slices.Equal(names(), []string{"a.sql", "b.sql"}) {
		t.Fatalf("got %q, %v", names(), err)
	}
}

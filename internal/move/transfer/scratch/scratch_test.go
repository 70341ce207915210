package scratch

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyTheFileReadsItsContent(t *testing.T) {
	f, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	line := "a password hash, "
	for range 5 {
		if _, err := io.WriteString(f, line); err != nil {
			t.Fatal(err)
		}
	}
	text := strings.Repeat(line, 5)
	for offset := range len(text) {
		got, err := io.ReadAll(io.NewSectionReader(f, int64(offset), 1000))
		if err != nil || string(got) != text[offset:] {
			t.Fatalf("from %d on it has %q, %v", offset, got, err)
		}
	}
	stored, err := io.ReadAll(io.NewSectionReader(f.file, 0, 1000))
	if err != nil || len(stored) != len(text) || strings.Contains(string(stored), "password") {
		t.Fatalf("the disk has %q, %v", stored, err)
	}
}

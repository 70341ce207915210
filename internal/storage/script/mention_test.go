package script

import (
	"fmt"
	"strings"
	"testing"
)

func TestMentionsPassOverStringsAndOtherFields(t *testing.T) {
	var got strings.Builder
	for name, field := range mentions(`row_of(t.key, 'it\'s t.not \\', cat.size, t) .. Z_9 .. t.`) {
		fmt.Fprint(&got, name, map[bool]string{true: "*"}[field], " ")
	}
	if want := "row_of key* cat t Z_9 t "; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

package value_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
)

// Every short text over the characters that matter is read as encoding/json reads it.
func TestElementsAgreeWithJSON(t *testing.T) {
	texts := []string{"["}
	for at := 0; len(texts[at]) < 7; at++ {
		for _, c := range `"a,]\` {
			texts = append(texts, texts[at]+string(c))
		}
	}
	for _, text := range append(texts, `["a","b"]`, `["a", "b"]`, `["a","b",]`, "[\"\n\"]", `["a"]]`) {
		var want []string
		valid := json.Unmarshal([]byte(text), &want) == nil
		got, err := value.Text(text).Elements()
		has, _ := value.Text(text).HasElement("a")
		if (err == nil) != valid || valid && (!slices.Equal(got, want) || has != slices.Contains(want, "a")) {
			t.Fatalf("%s gives %q, %v and %v; want %q", text, got, err, has, want)
		}
	}
}

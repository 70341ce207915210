package expr

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/value"
)

func TestKeysOfTextAreEqualWhenTheTextsAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, c := range value.Collations() {
			text := textOf("aAÁsß \x01", 3)
			a, b := text.Draw(t, "a"), text.Draw(t, "b")
			keyA, keyB := string(asciiOf(c).appendKey(nil, a)), string(asciiOf(c).appendKey(nil, b))
			if keyA != textKey(c, a) || (keyA == keyB) != (c.Compare(a, b) == 0) {
				t.Fatalf("under %s, %q and %q have the keys %q and %q", c, a, b, keyA, keyB)
			}
		}
	})
}

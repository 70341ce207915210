package keys

import (
	"strconv"
	"strings"
	"testing"
)

func TestBesideLiesInTheSameSlot(t *testing.T) {
	slot := func(tag Tag) int { return slotOf(string(tag[strings.Index(string(tag), "{")+1 : len(tag)-1])) }
	for _, s := range []Space{{}, {namespace: "shop"}, {namespace: "a{b}"}} {
		for i := range 1000 {
			other := s.Pattern("lock", "orders", strconv.Itoa(i))
			if got := s.Beside("options", other); slot(got) != slot(other) {
				t.Fatalf("%s is not in the slot of %s", got, other)
			}
		}
	}
}

package keys_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/storage/keys"
)

func TestPatternKeysAreDistinctAndKeepTheirHashTag(t *testing.T) {
	words := []string{"", "a", "a:a", ":", "%3A", "}", "a}:a", "{a}", "\x00"}
	lists := [][]string{nil}
	for _, first := range words {
		lists = append(lists, []string{first}, []string{first, "a"})
	}
	seen := map[string]string{}
	for _, namespace := range words {
		space, err := keys.NewSpace(namespace)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range words {
			for _, subjects := range lists {
				tag := space.Pattern("lock", name, subjects...)
				for _, parts := range lists {
					key, thing := tag.Key(parts...), fmt.Sprintf("%q %q %q %q", namespace, name, subjects, parts)
					if other, taken := seen[key]; taken {
						t.Fatalf("%s and %s share %s", thing, other, key)
					}
					if strings.IndexByte(key, '}') != len(tag)-1 {
						t.Fatalf("the hash tag of %s ends early", key)
					}
					seen[key] = thing
				}
			}
		}
	}
}

func TestPatternKeysAreReadable(t *testing.T) {
	if got := (keys.Space{}).Pattern("lock", "orders", "书 1").Key("fence"); got != "#lock:{:orders:书 1}:fence" {
		t.Errorf("got %s", got)
	}
}

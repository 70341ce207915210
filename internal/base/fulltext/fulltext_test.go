package fulltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

func (n *Need) metBy(entries []string) bool {
	switch {
	case n == nil:
		return true
	case n.All != nil:
		return !slices.ContainsFunc(n.All, func(part *Need) bool { return !part.metBy(entries) })
	case n.Any != nil:
		return slices.ContainsFunc(n.Any, func(part *Need) bool { return part.metBy(entries) })
	}
	return slices.Contains(entries, n.Entry)
}

// search returns the numbers of the texts that match, each of which the index must offer.
func search(t *testing.T, a Analyzer, against string, boolean bool, texts ...string) string {
	t.Helper()
	q, err := a.Parse(against, boolean)
	if err != nil {
		t.Fatal(err)
	}
	var found string
	for i, text := range texts {
		if q.Rank([]string{text}, nil) == 0 {
			continue
		}
		found += fmt.Sprint(i)
		if !q.Candidates().metBy(a.Entries([]string{text})) {
			t.Errorf("%s matches text %d, which the index does not offer", against, i)
		}
	}
	return found
}

func TestNGrams(t *testing.T) {
	a := Analyzer{NGram, value.GeneralCI}
	texts := []string{"关系数据库管理", "数据 结构", "据库", "库", "SQL数据"}
	for against, want := range map[string][2]string{
		"数据库":      {"0124", "0"},
		"数据":       {"014", "014"},
		"库":        {"", ""},
		"库*":       {"", "0"},
		"结构 库*":    {"1", "01"},
		"库* 结构":    {"1", "01"},
		"数据库*":     {"0124", "0"},
		"+数据 -管理":  {"014", "14"},
		`"数据 结构"`:  {"1", "1"},
		"sql":      {"4", "4"},
		"+结构 +数据库": {"0124", ""},
	} {
		got := [2]string{search(t, a, against, false, texts...), search(t, a, against, true, texts...)}
		if got != want {
			t.Errorf("%s finds %q in natural and boolean mode, want %q", against, got, want)
		}
	}
}

func TestARowWithVeryManyWordsIsFound(t *testing.T) {
	a := Analyzer{Words, value.GeneralCI}
	var long strings.Builder
	for i := range 2 * maxEntries {
		fmt.Fprintf(&long, "word%d ", i)
	}
	if entries := a.Entries([]string{long.String()}); !slices.Equal(entries, []string{Unlisted}) {
		t.Errorf("it has %d entries", len(entries))
	}
	if found := search(t, a, "+word7 +word79*", true, "word7", long.String()); found != "1" {
		t.Errorf("found %q", found)
	}
}

func TestBadSearches(t *testing.T) {
	for against, want := range map[string]error{
		"++x": fault.ErrInvalid, "x -": fault.ErrInvalid, "(x": fault.ErrInvalid, "x)": fault.ErrInvalid,
		"*": fault.ErrInvalid, "a@b": fault.ErrInvalid, `"a b" @`: fault.ErrInvalid,
		strings.Repeat("(", 50_000):         fault.ErrInvalid,
		strings.Repeat("word ", maxWords+1): fault.ErrLimit,
	} {
		if _, err := (Analyzer{}).Parse(against, true); !errors.Is(err, want) {
			t.Errorf("%.20s: %v, want %v", against, err, want)
		}
	}
}

package format_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fulltext"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/keys"
)

// A fixture can show only a few characters. These digests hold what is stored for all the others,
// also where that comes from Go's Unicode tables, which change with its releases.

// characters returns texts that have all characters up to U+FFFF and some beyond, each between some others.
func characters() (texts []string) {
	const plane, perText = 1 << 16, 256
	for first := rune(0); first < 2*plane; first += perText {
		if first > plane && first%(16*perText) != 4*perText {
			continue
		}
		var text []byte
		for r := first; r < first+perText; r++ {
			text = append(utf8.AppendRune(append(text, 'q'), r), "z "...)
		}
		texts = append(texts, string(text))
	}
	return texts
}

func checkDigest(t *testing.T, name, want string, texts []string, stored func(string) string) {
	sum := sha256.New()
	for _, text := range texts {
		fmt.Fprintln(sum, stored(text))
	}
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); got != want {
		t.Errorf("%s: the digest is %s, want %s", name, got, want)
	}
}

func TestCharactersKeepTheirPlaceInKeys(t *testing.T) {
	digests := map[string]string{
		"utf8mb4_nopad_bin":      "1feed53297c6b52a",
		"utf8mb4_bin":            "c53e7e0402975ab3",
		"utf8mb4_general_ci":     "43bbab39b2218cf2",
		"utf8mb4_unicode_ci":     "8b8beb76aef20ed9",
		"utf8mb4_unicode_520_ci": "62dfb8cb1ad956f0",
		"utf8mb4_uca1400_ai_ci":  "5a9243c6f50cb929",
		"utf8mb4_0900_ai_ci":     "8a2f0694bea8c024",
		"gbk_chinese_ci":         "6262b798566d6a74",
	}
	texts := characters()
	for _, collation := range value.Collations() {
		typ := value.Type{Base: value.TypeText, Collation: collation}
		checkDigest(t, collation.String(), digests[collation.String()], texts, func(text string) string {
			return keys.Segment(typ, value.Text(text)) + string(keys.AppendField(nil, typ, value.Text(text)))
		})
	}
}

func TestTextsKeepTheirFullTextEntries(t *testing.T) {
	var distinct []string
	for i := range 4000 {
		distinct = append(distinct, fmt.Sprint("word", i))
	}
	texts := append(characters(),
		`a about an are as at be by com de en for from how i in is it la of on or that the this to und was what when where who will with www`,
		"and not you but all ab abc it's e-mail a_b 3.14 1000 "+strings.Repeat("x", 84)+" "+strings.Repeat("y", 85),
		strings.Join(distinct[1:], " "), strings.Join(distinct, " "))
	for parser, want := range map[fulltext.Parser]string{fulltext.Words: "b4da4403e815baa6", fulltext.NGram: "d4a91184e7b5bf1f"} {
		analyzer := fulltext.Analyzer{Parser: parser, Collation: value.GeneralCI}
		checkDigest(t, "parser "+string(parser), want, texts, func(text string) string {
			return strings.Join(analyzer.Entries([]string{text}), " ")
		})
	}
}

// A key on LOWER(email) finds its rows only while the function gives what it gave.
func TestCharactersKeepTheirCases(t *testing.T) {
	texts := characters()
	for name, want := range map[string]string{"LOWER": "2face6c339600312", "UPPER": "8f9caf08bf1197b8"} {
		checkDigest(t, name, want, texts, func(text string) string {
			call := &expr.Call{Name: name, Args: []expr.Expr{&expr.Literal{Value: value.Text(text)}}}
			return must(expr.Eval(call, &expr.Env{})).String()
		})
	}
}

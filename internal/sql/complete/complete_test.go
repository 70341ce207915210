package complete

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestComplete(t *testing.T) {
	tables := map[string][]string{"Book": {"book_id", "书名", "order", "list price"}, "tag": {"book_ref", "tag\x1b"}}
	// The cursor is at ^; the answer has the choices in brackets.
	for line, want := range map[string]string{
		"select * from ^":                "select * from [Book|tag]",
		"select * from b^ where":         "select * from [Book] where",
		"select book_^":                  "select [book_id|book_ref]",
		"select book_^ from tag":         "select [book_ref] from tag",
		"select '汉', 书^":                 "select '汉', [书名]",
		"select b.^ from tag, book as b": "select b.[`list price`|`order`|book_id|书名] from tag, book as b",
		"select tag.^":                   "select tag.[book_ref]",
		"select `list p^":                "select [`list price`]",
		"selec^":                         "[SELECT]",
		"^":                              "[ ]",
		"select 'bo^":                    "select 'bo[\t]",
	} {
		before, after, _ := strings.Cut(line, "^")
		head, choices, tail := At(before+after, utf8.RuneCountInString(before), tables)
		if got := head + "[" + strings.Join(choices, "|") + "]" + tail; got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

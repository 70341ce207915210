package web

import (
	"encoding/base64"
	"encoding/json"
	"strconv"

	"github.com/relkey/relkey/internal/base/fault"
)

var errCursor = fault.New(fault.ErrInvalid, "the cursor is damaged, or comes from another list")

// pageInfo is what every page of every list says of its place. A cursor is empty if there
// is no such page, or no way to it. As a request, the empty cursor is the first page.
type pageInfo struct {
	Prev string `json:"prev"`
	Next string `json:"next"`
	Last string `json:"last"`
	// The page has the items From to To, counted from 1, of Total. Each is 0 if it is not known.
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Total int64 `json:"total"`
}

// offsetOf reads the cursor of a list that is reached by position.
func offsetOf(cursor string) (int64, error) {
	if cursor == "" {
		return 0, nil
	}
	const offsetBits = 48
	offset, err := strconv.ParseUint(cursor, 10, offsetBits)
	if err != nil {
		return 0, errCursor
	}
	return int64(offset), nil
}

// pageInfoAt returns the pageInfo of such a list.
func pageInfoAt(offset, size, total int64) pageInfo {
	t := pageInfo{From: offset + 1, To: min(offset+size, total), Total: total}
	last := max(0, total-1) / size * size
	if offset > 0 {
		t.Prev = strconv.FormatInt(max(0, min(offset-size, last)), 10)
	}
	if offset+size < total {
		t.Next, t.Last = strconv.FormatInt(offset+size, 10), strconv.FormatInt(last, 10)
	}
	return t
}

// pageOf returns one page of a list that is in memory.
func pageOf[T any](items []T, cursor string, size int64) ([]T, pageInfo, error) {
	offset, err := offsetOf(cursor)
	t := pageInfoAt(offset, size, int64(len(items)))
	return append([]T{}, items[min(offset, t.To):t.To]...), t, err
}

// deepestStack is how many pages one can go back before Previous leads to the first.
const deepestStack = 40

// cursorStack is the cursor of a list that can only be read forwards: where each page after the first has started.
type cursorStack[P any] []pageStart[P]

type pageStart[P any] struct {
	Place P `json:"p"`
	// Passed counts the items before it.
	Passed int64 `json:"n"`
}

func cursorStackOf[P any](cursor string) (t cursorStack[P], err error) {
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || cursor != "" && json.Unmarshal(data, &t) != nil {
		return nil, errCursor
	}
	return t, nil
}

func (t cursorStack[P]) cursor() string {
	data, _ := json.Marshal(t[max(0, len(t)-deepestStack):]) // Places are plain data.
	return base64.RawURLEncoding.EncodeToString(data)
}

// here returns the start of the page, which is zero for the first.
func (t cursorStack[P]) here() (at pageStart[P]) {
	if len(t) > 0 {
		at = t[len(t)-1]
	}
	return at
}

// pageInfo describes a page with so many items. The next starts at next, unless that is nil.
func (t cursorStack[P]) pageInfo(items int, next *P, total int64) pageInfo {
	passed := t.here().Passed
	out := pageInfo{From: passed + 1, To: passed + int64(items), Total: total}
	if len(t) > 0 {
		out.Prev = t[:len(t)-1].cursor()
	}
	if next != nil {
		out.Next = append(t, pageStart[P]{*next, out.To}).cursor()
	}
	return out
}

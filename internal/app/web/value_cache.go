package web

import (
	"context"
	"encoding/hex"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// valueCacheBytes bounds each of a valueCache's two halves.
const valueCacheBytes = 64 << 20

// valueCache makes cells, and keeps the latest values that it had to cut, so that the page can
// show any of them whole, wherever it came from. It is safe for concurrent use.
type valueCache struct {
	seed maphash.Seed
	mu   sync.Mutex
	// Once newer is full, it takes the place of older.
	newer, older map[string]cachedValue
	bytes        int
}

type cachedValue struct {
	data   string
	binary bool
}

func newValueCache() *valueCache {
	return &valueCache{seed: maphash.MakeSeed(), newer: map[string]cachedValue{}}
}

func (s *valueCache) text(text string, most int) *cell { return s.keep(textCell(text, most), text) }

func (s *valueCache) value(t value.Type, v value.Value, most int) *cell {
	switch {
	case v.IsNull():
		return nil
	case v.Kind() == value.KindBytes:
		return s.keep(bytesCell(v.String(), most), v.String())
	case v.Kind() == t.Kind():
		return s.text(t.Format(v), most)
	}
	return s.text(v.String(), most)
}

// row returns the declared columns, or nil for no row.
func (s *valueCache) row(t *schema.Table, row schema.Row, most int) (cells []*cell) {
	for i := range min(len(row), t.Visible()) {
		cells = append(cells, s.value(t.Columns[i].Type, row[i], most))
	}
	return cells
}

func (s *valueCache) keep(c *cell, data string) *cell {
	if c.Size == 0 {
		return c
	}
	c.Ref = fmt.Sprintf("%x-%x-%t", maphash.String(s.seed, data), len(data), c.Hex)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, kept := s.newer[c.Ref]; !kept {
		if s.bytes += len(data); s.bytes > valueCacheBytes {
			s.newer, s.older, s.bytes = map[string]cachedValue{}, s.newer, len(data)
		}
		// The copy lets go of the reply that it was part of.
		s.newer[c.Ref] = cachedValue{strings.Clone(data), c.Hex}
	}
	return c
}

type valueRequest struct {
	Ref    string `json:"ref"`
	Cursor string `json:"cursor"`
}

// valuePage is a piece of a long value. Its pageInfo counts bytes.
type valuePage struct {
	pageInfo
	Piece *cell `json:"piece"`
}

func (s *valueCache) page(_ context.Context, in valueRequest) (valuePage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, kept := s.newer[in.Ref]
	if !kept {
		found, kept = s.older[in.Ref]
	}
	if !kept {
		return valuePage{}, fault.New(fault.ErrNotFound, "the value is no longer at hand; read the view again, with fewer rows if they are large")
	}
	offset, err := offsetOf(in.Cursor)
	size := int64(len(found.data))
	return valuePage{pageInfoAt(offset, inDetail, size), pieceOf(found.data[min(offset, size):], offset, found.binary)}, err
}

// pieceOf returns the piece of a value that starts at an offset, given the bytes from there on.
// A character that lies across two pieces goes with the first.
func pieceOf(rest string, offset int64, binary bool) *cell {
	boundary := func(at int) int {
		for end := at + utf8.UTFMax - 1; !binary && at < min(end, len(rest)) && !utf8.RuneStart(rest[at]); {
			at++
		}
		return min(at, len(rest))
	}
	piece := rest[:boundary(inDetail)]
	if offset > 0 {
		piece = piece[boundary(0):]
	}
	if binary || !utf8.ValidString(piece) {
		return &cell{Text: "0x" + hex.EncodeToString([]byte(piece)), Hex: true}
	}
	return &cell{Text: piece}
}

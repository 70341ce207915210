package keyspace

import (
	"context"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// Usage is what one table takes.
type Usage struct {
	Table string
	Rows  int64
	// Parts are its rows, each index, and its bookkeeping, where it has them.
	Parts []*Part
}

// Part is the keys of one of a table's templates.
type Part struct {
	keys.Entry
	Totals
	// Encodings counts the keys in each of the server's encodings.
	Encodings map[string]int64
	Largest   Key
}

// Tally measures every key of the given tables, in one SCAN of each primary. The
// partitions of a table are added up.
func Tally(ctx context.Context, v *store.View, space keys.Space, tables []*schema.Table) ([]Usage, error) {
	usages, parts := make([]Usage, len(tables)), map[string][]*Part{}
	for i, t := range tables {
		for _, entry := range v.Keys(t).Templates() {
			parts[t.Stored] = append(parts[t.Stored], &Part{Entry: entry, Encodings: map[string]int64{}})
		}
		rows, err := v.Reader().Count(ctx, t)
		if err != nil {
			return nil, err
		}
		usages[i] = Usage{t.Name(), rows, parts[t.Stored]}
	}
	if len(tables) == 0 {
		return nil, nil
	}
	var all []*keys.Table
	for _, t := range v.Tables() {
		all = append(all, v.Keys(t))
	}
	// A key is looked up before it is measured, and wanted again afterwards.
	parser, pending := keys.NewParser(all), map[string]*Part{}
	owned := func(name string) bool {
		if s, found := parser.Find(name); found {
			if at := slices.IndexFunc(parts[s.Table.Stored], func(p *Part) bool { return p.holds(name, s) }); at >= 0 {
				pending[name] = parts[s.Table.Stored][at]
			}
		}
		return pending[name] != nil
	}
	// The tags of groups and partitions extend the namespace's.
	glob := keys.QuoteGlob(strings.TrimSuffix(space.Prefix(), "}:")) + "*"
	for key, err := range Measure(ctx, v.Conn(), Filter{Pattern: glob}, owned) {
		if err != nil {
			return nil, err
		}
		if p := pending[key.Name]; p != nil && p.Type == key.Type {
			p.count(key)
		}
		delete(pending, key.Name)
	}
	return usages, nil
}

func (p *Part) count(key Key) {
	if p.add(key); key.Encoding != "" {
		p.Encodings[key.Encoding]++
	}
	if key.Bytes > p.Largest.Bytes {
		p.Largest = key
	}
}

func (p *Part) holds(name string, s keys.Match) bool {
	switch {
	case s.Index != nil:
		return p.Index != nil && p.Index.Name == s.Index.Name && p.Index.Kind == s.Index.Kind && p.Type == s.Type()
	case s.Row:
		return p.What == "row"
	}
	// A counter or the deadlines, whose names differ between partitions only in the tag.
	untagged := func(key string) string { return key[strings.LastIndexByte(key, '}')+1:] }
	return untagged(p.Key) == untagged(name)
}

package keyspace

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/keys"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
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

// Tally measures every key of the given tables, in one SCAN.
func Tally(ctx context.Context, v *store.View, prefix string, tables []*schema.Table) ([]Usage, error) {
	usages, parts := make([]Usage, len(tables)), map[*schema.Table][]*Part{}
	for i, t := range tables {
		for _, entry := range v.Keys(t).Templates() {
			parts[t] = append(parts[t], &Part{Entry: entry, Encodings: map[string]int64{}})
		}
		rows, err := v.Count(ctx, t)
		if err != nil {
			return nil, err
		}
		usages[i] = Usage{t.Name(), rows, parts[t]}
	}
	if len(tables) == 0 {
		return nil, nil
	}
	// A key is looked up before it is measured, and wanted again afterwards.
	atlas, pending := v.Atlas(), map[string]*Part{}
	owned := func(name string) bool {
		s, _ := atlas.Find(name)
		if s.Claim == nil {
			return false
		}
		at := slices.IndexFunc(parts[s.Table], func(p *Part) bool {
			return p.Index == s.Index && (s.Index != nil || s.Row == (p.What == "row") && (s.Row || p.Key == name))
		})
		if at >= 0 {
			pending[name] = parts[s.Table][at]
		}
		return at >= 0
	}
	for key, err := range Measure(ctx, v.Conn(), Filter{Pattern: keys.QuoteGlob(prefix) + "*"}, owned) {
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

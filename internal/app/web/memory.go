package web

import (
	"context"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/storage/store"
)

type memoryRequest struct {
	// Tables is empty for all.
	Tables []string `json:"tables"`
	// Thorough asks to measure every key, however many there are.
	Thorough bool `json:"thorough"`
}

type memoryReport struct {
	Estimated bool          `json:"estimated"`
	Tables    []tableMemory `json:"tables"`
}

type tableMemory struct {
	Name  string       `json:"name"`
	Rows  int64        `json:"rows"`
	Parts []partMemory `json:"parts"`
}

type partMemory struct {
	What      string `json:"what"`
	Kind      string `json:"kind"`
	Type      string `json:"type"`
	Keys      int64  `json:"keys"`
	Bytes     int64  `json:"bytes"`
	Estimated bool   `json:"estimated"`
}

// memory measures a small keyspace, and samples a large one.
func (s *server) memory(ctx context.Context, in memoryRequest) (memoryReport, error) {
	size, err := keyspace.Size(ctx, s.db.Conn())
	if err != nil {
		return memoryReport{}, err
	}
	out := memoryReport{Estimated: size > s.limits.keys && !in.Thorough, Tables: []tableMemory{}}
	var usages []keyspace.Usage
	err = s.withView(ctx, func(v *store.View) error {
		tables, err := v.Choose(in.Tables)
		if err == nil && !out.Estimated {
			usages, err = keyspace.Tally(ctx, v, s.db.Space(), tables)
			return err
		}
		usages = make([]keyspace.Usage, len(tables))
		for i := 0; err == nil && i < len(tables); i++ {
			usages[i], err = keyspace.Estimate(ctx, v, tables[i])
		}
		return err
	})
	for _, usage := range usages {
		t := tableMemory{Name: usage.Table, Rows: usage.Rows}
		for _, p := range usage.Parts {
			t.Parts = append(t.Parts, partMemory{
				What: p.What, Kind: kindOf(p.Entry), Type: p.Type, Keys: p.Keys, Bytes: p.Bytes, Estimated: p.Estimated,
			})
		}
		out.Tables = append(out.Tables, t)
	}
	return out, err
}

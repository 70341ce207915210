package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/store"
)

func (a *app) statsCommand() *cobra.Command {
	p := &printer{app: a}
	cmd := &cobra.Command{
		Use:   "stats [TABLE]...",
		Short: "Show rows, memory and encodings for each table and index",
		Long: `Measures every key of the named tables, or of all, in one SCAN. Each table has
a line for its total, and one for its rows, each index and each counter.
Bytes are the server's MEMORY USAGE. A note names those that are estimates.`,
		Example: `  relkey stats
  relkey stats login --format json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error { return p.printStats(ctx, db, args) })
		},
	}
	p.addFlags(cmd)
	return cmd
}

func (p *printer) printStats(ctx context.Context, db *core.DB, names []string) error {
	var usages []keyspace.Usage
	if err := db.Catalog().Do(ctx, func(v *store.View) error {
		tables, err := v.Choose(names)
		if err == nil {
			usages, err = keyspace.Tally(ctx, v, db.Space(), tables)
		}
		return err
	}); err != nil {
		return err
	}
	var rows [][]value.Value
	var estimated []string
	for _, usage := range usages {
		var total keyspace.Totals
		var parts [][]value.Value
		line := func(part string, rows value.Value, t keyspace.Totals, encoding string) []value.Value {
			return []value.Value{value.Text(usage.Table), value.Text(part), rows, value.Int(t.Keys), memory(t), value.Text(encoding)}
		}
		for _, part := range usage.Parts {
			total.Keys, total.Bytes = total.Keys+part.Keys, total.Bytes+part.Bytes
			parts = append(parts, line(part.What, value.Int(usage.Rows), part.Totals, encodings(part)))
			if part.Estimated {
				estimated = append(estimated, usage.Table+", "+part.What)
			}
		}
		rows = append(append(rows, line("total", value.Int(usage.Rows), total, "")), parts...)
	}
	defer p.noteEstimates(estimated)
	return p.printReport(reportColumns("table", "part", "#table_rows", "#keys", "#bytes", "encoding"), rows)
}

// encodings names a part's encoding, or counts the keys in each if there are several.
func encodings(part *keyspace.Part) string {
	names := slices.Sorted(maps.Keys(part.Encodings))
	for i := 0; len(names) > 1 && i < len(names); i++ {
		names[i] = fmt.Sprintf("%d %s", part.Encodings[names[i]], names[i])
	}
	return strings.Join(names, ", ")
}

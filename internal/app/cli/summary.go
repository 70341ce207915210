package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer"
)

// printSummary writes what an import did, or in a dry run would do.
func printSummary(out io.Writer, summary *transfer.Summary, opts *transfer.Options, location string) error {
	var lines []string
	var rows, memory int64
	nameWidth, rowsWidth := 0, 0
	for _, t := range summary.Tables {
		rows, memory = rows+t.Rows, memory+t.Memory
		nameWidth, rowsWidth = max(nameWidth, runewidth.StringWidth(t.Table.Name())), max(rowsWidth, len(fmt.Sprint(t.Rows)))
	}
	for _, t := range summary.Tables {
		line := fmt.Sprintf("%s  %*s", runewidth.FillRight(t.Table.Name(), nameWidth), rowsWidth+len(" rows"), runewidth.FillRight(countRows(t.Rows), len("1 rows")))
		if opts.DryRun {
			lines = append(append(lines, fmt.Sprintf("%s  to %s, about %s", line, t.Action, humanize.Bytes(uint64(t.Memory)))), describeTable(&t)...)
		} else {
			lines = append(lines, strings.TrimRight(line+"  "+outcome(&t), " "))
		}
	}
	total := countRows(rows) + " into " + quantity(int64(len(summary.Tables)), "table", "tables")
	if len(summary.Views) > 0 {
		total += ", with " + quantity(int64(len(summary.Views)), "view", "views")
	}
	if opts.DryRun {
		lines = append(lines, fmt.Sprintf("Dry run: would import %s, with an estimated %s of Redis memory. Nothing was written.", total, humanize.Bytes(uint64(memory))))
	} else {
		lines = append(lines, "Imported "+total+", at "+location+".")
	}
	if summary.BadRows > 0 && opts.DryRun {
		lines = append(lines, "Would set aside "+quantity(summary.BadRows, "bad row", "bad rows")+".")
	} else if summary.BadRows > 0 {
		lines = append(lines, "Set aside "+quantity(summary.BadRows, "bad row", "bad rows")+" in "+opts.SkipBad+".")
	}
	for _, group := range summary.Skipped {
		lines = append(lines, fmt.Sprintf("Skipped %s (%d): %s", group.Title, len(group.Names), strings.Join(group.Names, ", ")))
	}
	for _, note := range summary.Notes {
		lines = append(lines, "Note: "+note)
	}
	for i, line := range lines {
		lines[i] = rowtext.Harmless(line) + "\n"
	}
	_, err := io.WriteString(out, strings.Join(lines, ""))
	return err
}

func outcome(t *transfer.TableSummary) string {
	text := map[transfer.Action]string{transfer.Create: "created", transfer.Swap: "replaced", transfer.Increase: "added"}[t.Action]
	if t.Updated > 0 {
		text = fmt.Sprintf("%d added, %d updated", t.Rows-t.Updated, t.Updated)
	}
	if t.Ignored > 0 {
		text += ", " + quantity(t.Ignored, "duplicate", "duplicates") + " ignored"
	}
	return text
}

func describeTable(t *transfer.TableSummary) []string {
	var columns []string
	for _, c := range t.Table.Def.Columns {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	lines, width := []string{"  columns: " + strings.Join(columns, ", ")}, 0
	for _, key := range t.Keys {
		width = max(width, runewidth.StringWidth(key.Key))
	}
	for _, key := range t.Keys {
		lines = append(lines, fmt.Sprintf("  %s  %-6s  %s", runewidth.FillRight(key.Key, width), key.Type, key.What))
	}
	return lines
}

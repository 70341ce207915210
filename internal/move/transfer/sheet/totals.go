package sheet

import (
	"math"
	"regexp"
	"slices"

	"github.com/relkey/relkey/internal/move/transfer/infer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

var totalsLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|totale|合计|总计|合計|итого):?$`)

func looksLikeTotals(cells []stage.Cell) bool {
	i := slices.IndexFunc(cells, func(cell stage.Cell) bool { return cell.Text != "" })
	return i >= 0 && cells[i].Text[0] > '9' && len(cells[i].Text) <= len("grand totals:") && totalsLabel.MatchString(cells[i].Text)
}

// releaseTotals stages the row that was waiting.
func (c *csvRows) releaseTotals() error {
	line := c.totalsLine
	if c.totalsLine = 0; line == 0 {
		return nil
	}
	return c.put(line, c.cells)
}

// settleTotals leaves out a last row that is labelled as totals, if its numbers
// are indeed the sums of their columns.
func (c *csvRows) settleTotals() error {
	if c.totalsLine == 0 {
		return nil
	}
	sums, rows := make([]float64, len(c.cells)), 0
	for record, err := range c.table.Records() {
		if err != nil {
			return err
		}
		if record.Shape != c.shape {
			continue
		}
		rows++
		for i, cell := range record.Cells[:min(len(sums), len(record.Cells))] {
			amount, _ := infer.Amount(cell.Text, c.likely)
			sums[i] += amount
		}
	}
	matches, misses := 0, 0
	for i, cell := range c.cells {
		if total, ok := infer.Amount(cell.Text, c.likely); ok && math.Abs(total-sums[i]) <= 1e-9*math.Abs(total) {
			matches++
		} else if ok {
			misses++
		}
	}
	if rows > 1 && matches > 0 && misses == 0 {
		c.set.Note("%s: line %d holds the totals of the rows above, and is left out (--verbatim keeps it)", c.shape.Source, c.totalsLine)
		return nil
	}
	c.set.Note("%s: line %d looks like a row of totals, and is imported as data (--skip-last-rows 1 leaves it out)", c.shape.Source, c.totalsLine)
	return c.releaseTotals()
}

package script

import (
	"fmt"

	"github.com/relkey/relkey/internal/storage/keys"
)

// Required renders whether a row of the columns layout has the keys of its NOT NULL
// columns. It is empty in other layouts, and where a row may have no key at all.
func (d *description) Required(row string) string {
	return d.table.in(row).given(requiredCells(d.table.Keys))
}

// requiredCells lists the NOT NULL columns that have keys of their own.
func requiredCells(k *keys.Table) (columns []int) {
	for _, cell := range k.Cells() {
		if k.Table().Columns[cell.Column].NotNull {
			columns = append(columns, cell.Column)
		}
	}
	return columns
}

// Metered reports whether work.lua may refuse the table's batches. Those of imports, copies
// and followers, and the steps of large writes, are sized by their senders.
func (d *description) Metered() bool {
	return !d.table.Hidden && d.table.Def.Def.Options.Follow == "" && d.linker.Uses&OpLarge == 0
}

// Built describes the index that the script builds, or is nil.
func (d *description) Built() *indexDescription {
	if d.linker.Uses&OpIndex == 0 {
		return nil
	}
	return new(d.index(d.linker.Only))
}

// Oversized renders whether a row is beyond the index's limits. The twin of excesses.
func (d indexDescription) Oversized(row string) string {
	get := d.table.in(row)
	if d.List {
		return fmt.Sprintf("%[1]s and (#%[1]s > %[2]d or #cjson.decode(%[1]s) > %[3]d)",
			get(d.index.Columns[0]).stored, MaxListBytes, MaxElements)
	}
	size := "0"
	for _, column := range d.index.Columns {
		length := "#(" + get(column).stored + " or '')"
		if d.table.base64(column) {
			length = "math.floor(" + length + " * 3 / 4)"
		}
		if d.table.Def.Columns[column].Type.Kind().IsString() {
			size += " + " + length
		}
	}
	return fmt.Sprintf("%s > %d", size, MaxKeyBytes)
}

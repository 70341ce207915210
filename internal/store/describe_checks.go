package store

// Required spells whether a row of the columns layout has the keys of its NOT NULL
// columns. It is empty in other layouts, and where a row may have no key at all.
func (d *description) Required(row string) string {
	var columns []int
	for _, cell := range d.table.keys.Cells() {
		if d.table.Table.Columns[cell.Column].NotNull {
			columns = append(columns, cell.Column)
		}
	}
	return d.table.in(row).given(columns)
}

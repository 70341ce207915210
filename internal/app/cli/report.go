package cli

import (
	"strings"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/rowtext"
)

// reportColumns returns text columns, and integer ones for the names that start with #.
func reportColumns(names ...string) []rowtext.Column {
	columns := make([]rowtext.Column, len(names))
	for i, name := range names {
		columns[i] = rowtext.Column{Name: strings.TrimPrefix(name, "#"), Type: value.Type{Base: value.TypeText}}
		if columns[i].Name != name {
			columns[i].Type.Base = value.TypeBigInt
		}
	}
	return columns
}

func (p *printer) printReport(columns []rowtext.Column, rows [][]value.Value) error {
	w, err := rowtext.New(p.stdout, p.format, columns, p.options)
	for i := 0; err == nil && i < len(rows); i++ {
		err = w.Write(rows[i])
	}
	if err != nil {
		return err
	}
	return w.Close()
}

// memory is NULL where the server does not tell.
func memory(t keyspace.Totals) value.Value {
	if t.Keys > 0 && t.Bytes == 0 {
		return value.Value{}
	}
	return value.Int(t.Bytes)
}

// noteEstimates names the lines of a report whose bytes are not exact.
func (p *printer) noteEstimates(names []string) {
	if len(names) > 0 {
		p.notice("Bytes are estimated, from %d members of each large key, for: %s", keyspace.MeasuredMembers, strings.Join(names, "; "))
	}
}

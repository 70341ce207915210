package rowtext

import "github.com/relkey/relkey/internal/base/value"

// Object returns one row as a line of JSONL.
func Object(columns []Column, row []value.Value, o Options) []byte {
	return newObjects(cells{columns, o}, false).row(nil, row)
}

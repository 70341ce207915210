package resident

import (
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// pack is detach for rows that are loaded together. The texts of each column become parts of one
// string, so a scan finds them in the processor's cache. It also returns the bytes of those strings.
func pack(rows []schema.Row) (own []schema.Row, bytes int64) {
	own = make([]schema.Row, len(rows))
	for i, row := range rows {
		own[i] = append(make(schema.Row, 0, len(row)), row...)
	}
	for column := 0; len(own) > 0 && column < len(own[0]); column++ {
		bytes += packColumn(own, column)
	}
	return own, bytes
}

func packColumn(rows []schema.Row, column int) (bytes int64) {
	size := 0
	for _, row := range rows {
		if row[column].Kind() == value.KindText {
			size += len(row[column].String())
		}
	}
	var all strings.Builder
	all.Grow(size)
	for _, row := range rows {
		if row[column].Kind() != value.KindText {
			row[column] = detachValue(row[column])
			continue
		}
		start := all.Len()
		all.WriteString(row[column].String())
		row[column] = value.Text(all.String()[start:])
	}
	return int64(size)
}

package changelog

import (
	"strconv"
	"time"
)

// What a table's log keeps, unless the table asks for more.
const (
	leastAge   = 10 * time.Second
	leastBytes = 16 << 20
)

// Settings returns the numbers that open_log takes behind the names: the present shape,
// and for how many microseconds and up to how many bytes entries stay.
func (l *Log) Settings() []string {
	o := &l.Keys.Table().Def.Options
	return []string{
		strconv.Itoa(l.Lineage.Shape),
		strconv.FormatInt(max(o.Retention, leastAge).Microseconds(), 10),
		strconv.FormatInt(max(o.RetentionBytes, leastBytes), 10),
	}
}

package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
)

// In a table with expiry=redis, a row that has a deadline also has a Redis TTL, and a copy in
// ##copies that outlasts its key. This file examines those three. It is the twin of lifetime.lua.

const (
	// lifetimeReadCount is how many readings lifetimeReads adds to those of a row.
	lifetimeReadCount = 3
	// deadlineSlack is how far a key's TTL may be from its deadline, in milliseconds.
	deadlineSlack = 1000
	// clockSlack is how far this process's clock may be behind the server's.
	clockSlack = time.Minute
)

// lifetime is what those readings say. Times are Unix milliseconds, and not above 0 if there is none.
type lifetime struct {
	deadline, keyExpires int64
	copy                 Cell
}

func (t *table) onlyKey(probe schema.Row) string {
	if t.Table.Layout == schema.Columns {
		return t.cellKeys(probe)[0]
	}
	return t.keys.Row().Key(probe)
}

func (t *table) lifetimeReads(probe schema.Row) []Command {
	if !t.Table.Def.Options.RedisExpiry {
		return nil
	}
	id := t.keys.ID(probe)
	return []Command{{"ZSCORE", t.keys.Expiry(), id}, {"PEXPIRETIME", t.onlyKey(probe)}, {"HGET", t.keys.Copies(), id}}
}

// cutLifetime takes the readings of lifetimeReads off the end of a row's.
func (t *table) cutLifetime(seen []Reading) ([]Reading, lifetime) {
	if !t.Table.Def.Options.RedisExpiry {
		return seen, lifetime{}
	}
	own := seen[len(seen)-lifetimeReadCount:]
	// A reading that is absent gives 0.
	deadline, _ := strconv.ParseFloat(own[0].First().Text, 64)
	keyExpires, _ := strconv.ParseFloat(own[1].First().Text, 64)
	return seen[:len(seen)-len(own)], lifetime{int64(deadline), int64(keyExpires), own[2].First()}
}

// standsIn reports whether the copy is all that is left of a row because its time has come.
func (l lifetime) standsIn() bool {
	return l.copy.Present && l.deadline > 0 && l.deadline <= time.Now().Add(clockSlack).UnixMilli()
}

func (t *table) packCopy(cells []Cell) string {
	var text strings.Builder
	for column, cell := range cells {
		if cell.Present {
			fmt.Fprintf(&text, "%d %d %s%s", len(t.fields[column]), len(cell.Text), t.fields[column], cell.Text)
		}
	}
	return text.String()
}

// unpackCopy reads as much of a copy as is well formed.
func (t *table) unpackCopy(text string) []Cell {
	cells := make([]Cell, len(t.fields))
	for {
		parts := strings.SplitN(text, " ", 3)
		if len(parts) < 3 {
			return cells
		}
		nameSize, _ := strconv.ParseUint(parts[0], 10, 30)
		size, _ := strconv.ParseUint(parts[1], 10, 30)
		if int(nameSize+size) > len(parts[2]) {
			return cells
		}
		if column := slices.Index(t.fields, parts[2][:nameSize]); column >= 0 {
			cells[column] = Cell{parts[2][nameSize:][:size], true}
		}
		text = parts[2][nameSize+size:]
	}
}

// judgeLifetime makes a row's deadline and copy follow its key. A key with no TTL gets that of the deadline.
func (e *examiner) judgeLifetime(l lifetime) {
	k, id := e.table.keys, e.table.keys.ID(e.probe)
	e.Expiring = l.keyExpires > 0
	switch {
	case e.Expiring && max(l.deadline-l.keyExpires, l.keyExpires-l.deadline) > deadlineSlack:
		e.Retime = []Command{{"ZADD", k.Expiry(), strconv.FormatInt(l.keyExpires, 10), id}}
	case !e.Expiring && l.deadline > 0:
		e.Retime = []Command{{"PEXPIREAT", e.table.onlyKey(e.probe), strconv.FormatInt(l.deadline, 10)}}
	case !e.Expiring:
		return
	}
	copied := e.table.unpackCopy(l.copy.Text)
	for _, column := range e.table.Table.Key {
		copied[column] = e.cells[column]
	}
	if !l.copy.Present || !slices.Equal(copied, e.cells) {
		e.Retime = append(e.Retime, Command{"HSET", k.Copies(), id, e.table.packCopy(e.cells)})
	}
}

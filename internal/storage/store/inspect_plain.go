package store

import (
	"context"
	"errors"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// HasSmallRows reports whether the types of a table keep n rows within what a pipeline may return.
func (v Upkeep) HasSmallRows(t *schema.Table, n int) bool { return !v.tables[t].mayBeLarge(n) }

// lookPlainly is Look by a pipeline of ordinary commands, which costs the server a quarter as
// much. It reports false if a key has the wrong type, which only the script can tell more about.
func (v *View) lookPlainly(ctx context.Context, t *table, all []*Inspection) (done bool, err error) {
	var cmds []rueidis.Completed
	for _, in := range all {
		for _, words := range in.Reads {
			cmds = append(cmds, v.conn.B().Arbitrary(words[0]).Keys(words[1]).Args(words[2:]...).ReadOnly())
		}
	}
	replies, err := v.read(ctx, []*table{t}, cmds...)
	if errors.Is(err, fault.ErrDamaged) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	readings := make([]Reading, len(replies))
	for i := range replies {
		readings[i].Cells = cellsOf(&replies[i])
	}
	for _, in := range all {
		in.Seen, readings = readings[:len(in.Reads)], readings[len(in.Reads):]
	}
	return true, nil
}

// cellsOf flattens a reply as inspect.lua does.
func cellsOf(reply *rueidis.RedisMessage) []Cell {
	if !reply.IsArray() {
		return []Cell{cellOf(reply)}
	}
	texts, _ := reply.ToArray()
	cells := make([]Cell, len(texts))
	for i := range texts {
		cells[i] = cellOf(&texts[i])
	}
	return cells
}

func cellOf(reply *rueidis.RedisMessage) Cell {
	switch {
	case reply.IsNil(), reply.IsBool():
		return Cell{}
	case reply.IsInt64():
		return Cell{strconv.FormatInt(statusOf(reply), 10), true}
	}
	text, _ := reply.ToString()
	return Cell{text, true}
}

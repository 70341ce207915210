package store

import (
	"context"
	"errors"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
)

// HasSmallRows reports whether the types of a table keep n rows within what a pipeline may return.
func (v Upkeep) HasSmallRows(t *schema.Table, n int) bool { return !v.tables[t].mayBeLarge(n) }

// asRead builds a command that changes nothing, and whose first argument is its key.
func (c Command) asRead(on *conn.Conn) rueidis.Completed {
	return on.B().Arbitrary(c[0]).Keys(c[1]).Args(c[2:]...).ReadOnly()
}

// lookPlainly is Look by a pipeline of ordinary commands, which costs the server a quarter as
// much. It reports false if a key has the wrong type, which only the script can tell more about.
func (v *View) lookPlainly(ctx context.Context, t *table, all []*Inspection) (done bool, err error) {
	var cmds []rueidis.Completed
	for _, in := range all {
		for _, words := range in.Reads {
			cmds = append(cmds, words.asRead(v.conn))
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

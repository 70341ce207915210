package store

// A scan of hashes fetches only the fields that it needs, with plain commands. A script that
// reads them and packs its reply spares the client little, and costs the server three times as much.

import (
	"context"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
)

// FetchedColumns returns the columns that a scan reads from a table's hashes if it needs
// the given ones. It returns nil if rows are read whole, as they are if needed is nil.
func FetchedColumns(t *schema.Table, needed []int) []int {
	if needed == nil || t.Layout != schema.Hash || t.Def.Adopted || t.Def.Options.Expires {
		return nil
	}
	// The index entry that has led to the row has these as they are.
	columns := slices.DeleteFunc(slices.Clone(needed), func(column int) bool {
		return t.Columns[column].Type.IsInteger() && slices.Contains(t.Key, column)
	})
	// A column that is never NULL shows that the row is there.
	if !slices.ContainsFunc(columns, func(column int) bool { return t.Columns[column].NotNull }) {
		columns = append(columns, t.Key[0])
	}
	return columns
}

// fitsPipeline reports whether the declared types keep some columns of n rows small.
func (t *table) fitsPipeline(columns []int, n int) bool {
	widest := 0
	for _, column := range columns {
		widest += widestValue(t.Table.Columns[column].Type)
	}
	return n*widest <= pipelineBytes
}

// readColumns is readPlain for some columns of hashes. Of the others, only the primary key is there.
func (v *View) readColumns(
	ctx context.Context, arena *schema.Arena, t *table, probes []schema.Row, columns []int,
) ([]schema.Row, error) {
	fields, cmds := t.Table.StoredNames(columns), make([]rueidis.Completed, len(probes))
	for i, key := range t.rowKeys(probes) {
		cmds[i] = v.fieldsCommand(key, fields)
	}
	replies, err := v.read(ctx, t.ownersOf(probes), cmds...)
	if err != nil {
		return nil, err
	}
	rows := arena.Rows(len(probes))
	cells := arena.Row(len(probes) * len(t.fields))
	for i := range rows {
		row := cells[i*len(t.fields):][:len(t.fields):len(t.fields)]
		texts := replies[i : i+1]
		if len(columns) > 1 {
			texts, _ = replies[i].ToArray()
		}
		found, err := t.fillColumns(row, columns, texts, probes[i])
		if err != nil {
			return nil, err
		}
		if found {
			rows[i] = row
		}
	}
	return v.readAbsent(ctx, arena, t, probes, rows)
}

func (v *View) fieldsCommand(key string, fields []string) rueidis.Completed {
	if len(fields) == 1 {
		return v.conn.B().Hget().Key(key).Field(fields[0]).Build()
	}
	return v.conn.B().Hmget().Key(key).Field(fields...).Build()
}

// fillColumns decodes the texts of some columns, and reports whether there is any.
func (t *table) fillColumns(row schema.Row, columns []int, texts []rueidis.RedisMessage, probe schema.Row) (found bool, _ error) {
	for _, column := range t.Table.Key {
		row[column] = probe[column]
	}
	for i := range texts {
		found = found || texts[i].IsString()
		if err := t.fill(row, columns[i], &texts[i]); err != nil {
			return false, err
		}
	}
	return found, nil
}

// readAbsent reads whole the rows that are nil, since only that tells a key that has gone from
// one that has lost some fields. It returns the rows before the first that is unread.
func (v *View) readAbsent(ctx context.Context, arena *schema.Arena, t *table, probes, rows []schema.Row) ([]schema.Row, error) {
	var places []int
	for i, row := range rows {
		if row == nil {
			places = append(places, i)
		}
	}
	if places == nil {
		return rows, nil
	}
	whole, err := v.readPlain(ctx, arena, t, mapped(places, func(i int) schema.Row { return probes[i] }), likely)
	if err != nil {
		return nil, err
	}
	for i, row := range whole {
		rows[places[i]] = row
	}
	if len(whole) < len(places) {
		return rows[:places[len(whole)]], nil
	}
	return rows, nil
}

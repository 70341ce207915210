package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/follow/feed"
	reader "github.com/relkey/relkey/internal/move/transfer/postgres"
)

// binding turns the tuples of one table into rows of the copy.
type binding struct {
	table int
	def   *schema.Definition
	// columns are the copy's, positions their places in a tuple, and width the size of one.
	columns   []column
	positions []int
	width     int
	// key marks the columns of the table's key.
	key []bool
}

func (r *relation) describedBy(m *pglogrepl.RelationMessage) bool {
	return slices.EqualFunc(r.streamed(), m.Columns, func(own column, sent *pglogrepl.RelationMessageColumn) bool { return own.Name == sent.Name })
}

// bind takes the message that comes before a table's first change, and after each change of its definition.
func (s *stream) bind(ctx context.Context, m *pglogrepl.RelationMessage) error {
	at := slices.IndexFunc(s.shape.Tables, func(r relation) bool { return r.OID == m.RelationID })
	if at < 0 {
		// It is a partition, whose rows come under the name of its table.
		return nil
	}
	r := &s.shape.Tables[at]
	if !r.describedBy(m) {
		return s.redefine(ctx, m)
	}
	table := s.place(r)
	b := &binding{table: table, def: &s.Tables[table].Def, width: len(m.Columns)}
	for i, c := range r.streamed() {
		if !s.Filter.Omits(r.name(), c.Name) {
			b.columns, b.positions = append(b.columns, c), append(b.positions, i)
			b.key = append(b.key, slices.Contains(r.Key, c.Name))
		}
	}
	s.bindings[r.OID] = b
	return nil
}

func (s *stream) change(kind feed.Kind, id uint32, before, after *pglogrepl.TupleData) (err error) {
	b := s.bindings[id]
	if b == nil {
		return nil
	}
	c := feed.Change{Kind: kind, Table: b.table}
	c.Old, err = b.row(before)
	if err != nil {
		return err
	}
	c.New, err = b.row(after)
	if err != nil {
		return err
	}
	if kind == feed.Update {
		// Without an old tuple the key has stayed the same.
		c.Kept = make([]bool, len(c.New))
		if before == nil {
			c.Old = c.New
		}
		for i, at := range b.positions {
			// A large value that has not changed is left out.
			c.Kept[i] = after.Columns[at].DataType == pglogrepl.TupleDataTypeToast
			if c.Kept[i] {
				c.New[i] = c.Old[i]
			} else if known := b.key[i] || before != nil && before.Columns[at].DataType == pglogrepl.TupleDataTypeText; known {
				c.Kept[i] = c.New[i] == c.Old[i]
			}
		}
	}
	return s.sink.Change(c)
}

func (b *binding) row(tuple *pglogrepl.TupleData) (row schema.Row, err error) {
	if tuple == nil {
		return nil, nil
	} else if len(tuple.Columns) != b.width {
		return nil, feed.Resync("a row of table %s has %d columns, not %d", b.def.Name, len(tuple.Columns), b.width)
	}
	row = make(schema.Row, len(b.columns))
	for i, at := range b.positions {
		field := tuple.Columns[at]
		if field.DataType != pglogrepl.TupleDataTypeText {
			continue
		}
		row[i], err = decode(b.columns[i].Type, b.def.Columns[i].Type, string(field.Data))
		if err != nil {
			return nil, feed.Resync("%s.%s cannot hold a value that the source has: %v", b.def.Name, b.columns[i].Name, err)
		}
	}
	return row, nil
}

// decode refuses a value for which a snapshot would have chosen a wider type.
func decode(source reader.Type, typ value.Type, text string) (value.Value, error) {
	if wider := source.Widen(typ, text, new(int)); wider.Base != typ.Base || wider.Scale != typ.Scale {
		return value.Value{}, fmt.Errorf("%s is beyond %s", value.Text(text).Brief(), typ)
	}
	return source.Value(text, typ)
}

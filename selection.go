package relkey

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
)

// selection is a Query without its type.
type selection struct {
	source        *source
	where         []Condition
	order         []term
	limit, offset int
	// paged says that ties must fall the same way each time, and limited that limit counts.
	limited, paged, fullScan, everyRow bool
}

// term is one part of an order: a column, or its distance from a point.
type term struct {
	column string
	desc   bool
	from   *Point
	// nullAs, unless it is NULL, is the value whose place NULL takes; see placeZeros.
	nullAs value.Value
}

// unrestricted reports whether the selection has no limit, and only conditions that hold
// because they are empty.
func (s *selection) unrestricted(c call) bool {
	b := c.newBuilder("")
	b.skipEmpty = true
	return !s.limited && b.all(s.where) == nil && b.err == nil
}

func (s *selection) env(c call) exec.Env {
	env := c.env()
	env.NoFullScan = env.NoFullScan && !s.fullScan
	return env
}

// terms returns the order. That of a paged selection ends with the primary key, in
// the direction of the term before, which is how a sorted index holds it. So does that of groups.
func (s *selection) terms(b *binding) []term {
	if !s.paged && b.groups == nil {
		return s.order
	}
	terms := slices.Clone(s.order)
	desc := len(terms) > 0 && terms[len(terms)-1].desc
	for _, column := range b.Table.Key {
		if !slices.ContainsFunc(terms, func(t term) bool {
			owner, position, err := t.find(b)
			return err == nil && owner == b && position == column && t.from == nil
		}) {
			terms = append(terms, term{column: b.Table.Columns[column].Name, desc: desc})
		}
	}
	return terms
}

// find finds a term's column, which may be a member or the hidden key of a keyless table.
func (t *term) find(b *binding) (*binding, int, error) {
	rowID := b.Table.Visible()
	if b.Table.Keyless() && t.column == b.Table.Columns[rowID].Name {
		return b, rowID, nil
	}
	return b.find(t.column, nil)
}

// build returns what the term orders by, given its column.
func (t *term) build(b *builder, column int) expr.Expr {
	switch {
	case t.from != nil:
		return b.distance(column, *t.from)
	case !t.nullAs.IsNull():
		return b.coalesce(column, t.nullAs)
	}
	return b.column(column)
}

// build returns the selection as a statement that has no items yet.
func (s *selection) build(b *builder) query.Select {
	if s.limit < 0 || s.offset < 0 {
		b.fail(b.table.errorf(ErrInvalid, "a limit or an offset is negative: %d", min(s.limit, s.offset)))
	}
	statement := b.from(b.all(s.where))
	for _, t := range s.terms(b.table) {
		owner, position, err := t.find(b.table)
		order := query.Order{Desc: t.desc}
		b.note("order", int(value.Bool(t.desc).Int64()))
		if b.fail(err) {
			break
		}
		order.Expr = b.within(owner, func() expr.Expr { return t.build(b, position) })
		statement.OrderBy = append(statement.OrderBy, order)
	}
	if s.limited {
		b.note("limit", 0)
		statement.Limit = b.number(s.limit)
	}
	if s.offset > 0 {
		b.note("offset", 0)
		statement.Offset = b.number(s.offset)
	}
	return statement
}

// start begins to read the selected rows, as values for decodeFields.
func (s *selection) start(c call) (*exec.Result, error) {
	placed, err := s.placeZeros(c, nil)
	if err != nil {
		return nil, err
	}
	b := c.newBuilder("rows")
	statement := placed.build(b)
	return b.run(s.env(c), func() query.Statement { return withItems(statement, c.fields()...) })
}

// read runs a statement. The slice that use gets is good only during that call.
func (s *selection) read(b *builder, statement query.Statement, use func([]value.Value)) error {
	result, err := b.run(s.env(b.call), func() query.Statement { return statement })
	if err != nil {
		return err
	}
	return drain(result, func(values []value.Value) error {
		use(values)
		return nil
	})
}

func withItems(statement query.Select, items ...query.Item) *query.Select {
	statement.Items = items
	return &statement
}

// atMost returns the selection cut to n rows.
func (s selection) atMost(n int) selection {
	if !s.limited || s.limit > n {
		s.limit, s.limited = n, true
	}
	return s
}

var (
	countItem = query.Item{Expr: &expr.Aggregate{Name: "COUNT"}}
	oneItem   = query.Item{Expr: &expr.Literal{Value: value.Int(1)}}
)

// placeZeros returns the selection with its order ready for nullzero columns. The
// values of a cursor, if there is one, are changed to suit that order.
//
// An index has NULL first. That is the place of zero too, unless a selected row or the
// cursor holds a value that is zero or less.
func (s selection) placeZeros(c call, cursor []value.Value) (selection, error) {
	for i, t := range s.order {
		owner, column, err := t.find(c.binding)
		if err != nil {
			return s, err
		}
		zero, sortable := owner.SortableZero(column)
		if !sortable || t.from != nil {
			continue
		}
		collation := owner.Table.Columns[column].Type.Collation
		misplaced := !isOrdered(owner.Table, column)
		if i < len(cursor) && !cursor[i].IsNull() && value.Compare(cursor[i], zero, collation) <= 0 {
			misplaced = true
		}
		if !misplaced {
			misplaced, err = s.hasAtMost(c, column, zero)
			if err != nil {
				return s, err
			}
		}
		if !misplaced {
			continue
		}
		s.order = slices.Clone(s.order)
		s.order[i].nullAs = zero
		if i < len(cursor) && cursor[i].IsNull() {
			cursor[i] = zero
		}
	}
	return s, nil
}

// isOrdered reports whether an index may give the order of a column.
func isOrdered(t *schema.Table, column int) bool {
	return slices.ContainsFunc(t.Indexes, func(ix *schema.Index) bool {
		return ix.Traits().Ordered() && slices.Contains(ix.Columns, column)
	})
}

// hasAtMost reports whether a selected row stores a value up to limit in a column.
func (s *selection) hasAtMost(c call, column int, limit value.Value) (found bool, err error) {
	b := c.newBuilder("at most")
	low := &expr.Binary{Op: expr.Le, Left: b.column(column), Right: b.argument(limit, nil)}
	statement := b.from(expr.AllOf(low, b.all(s.where)))
	statement.Limit = b.number(1)
	err = s.read(b, withItems(statement, oneItem), func([]value.Value) { found = true })
	return found, err
}

package relkey

import (
	"context"
	"errors"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// Link relates the row of A with a key to the rows of B with the other keys, all or
// none. Pairs that are related already stay so. In a one-to-many
// relation it sets the children's column.
//
// A row that does not exist is ErrConstraint where a foreign key guards it, and
// ErrNotFound if it is a child.
func (r *Relation[A, B]) Link(ctx context.Context, key any, others ...any) error {
	return r.route().write(ctx, "Link", key, spread(others), r.route().link)
}

// Unlink is the reverse of Link, and passes over pairs that are not related. In a
// one-to-many relation it sets the children's column to NULL.
func (r *Relation[A, B]) Unlink(ctx context.Context, key any, others ...any) error {
	return r.route().write(ctx, "Unlink", key, spread(others), r.route().unlink)
}

// pairs are the rows of via that a write is about, each with just the two columns
// filled. In a one-to-many relation, child is the one that is via's primary key.
type pairs struct {
	rows          []schema.Row
	child, parent int
}

func (p path) write(ctx context.Context, operation string, key any, others []any, apply func(call, pairs) error) error {
	return p.via.do(ctx, operation, func(c call) error {
		if err := errors.Join(p.near.checkKey(), p.far.checkKey()); err != nil {
			return err
		}
		columns, err := c.Positions([]string{p.near.column, p.far.column})
		if err != nil {
			return err
		}
		all := pairs{make([]schema.Row, len(others)), columns[1], columns[0]}
		if p.near.isVia {
			all.child, all.parent = all.parent, all.child
		}
		now := time.Now()
		for i, other := range others {
			all.rows[i] = c.Table.NewRow(now)
			for side, arg := range [2]any{key, other} {
				all.rows[i][columns[side]], err = c.Assigned(columns[side], arg)
				if err != nil {
					return err
				}
			}
		}
		return apply(c, all)
	})
}

func (p path) oneToMany() bool { return p.near.isVia || p.far.isVia }

func (p path) link(c call, all pairs) error {
	ops := make([]store.Op, len(all.rows))
	if !p.oneToMany() {
		if _, err := p.pairIndex(c); err != nil {
			return err
		}
		absent := func(column int) bool { return column != all.child && column != all.parent }
		for i, row := range all.rows {
			if err := c.Table.Complete(row, absent, time.Now()); err != nil {
				return err
			}
			ops[i] = store.Op{Kind: store.Insert, Table: c.Table, Row: row, OnDuplicate: store.Once}
		}
		_, err := c.apply(ops...)
		return err
	}
	for i, row := range all.rows {
		ops[i] = all.update(c.Table, row, store.Assignment{Column: all.parent, Value: row[all.parent]})
	}
	return c.updateAll(ops)
}

func (all *pairs) update(t *schema.Table, row schema.Row, a store.Assignment) store.Op {
	return store.Op{Kind: store.Update, Table: t, Key: schema.Row{row[all.child]}, Set: []store.Assignment{a}}
}

// updateAll applies updates by primary key, provided that every row exists.
func (c call) updateAll(ops []store.Op) error {
	check := func(c call) error {
		results, err := c.apply(ops...)
		for i := 0; err == nil && i < len(results); i++ {
			if results[i].Outcome == store.Missing {
				err = locator{c.Binding, c.Table.Primary, c.Table.Key}.notFound(ops[i].Key)
			}
		}
		return err
	}
	if len(ops) < 2 {
		return check(c)
	}
	// The server passes over a missing row, so only a transaction can take the others back.
	return c.atomically(check)
}

func (p path) unlink(c call, all pairs) error {
	ops := make([]store.Op, len(all.rows))
	if p.oneToMany() {
		for i, row := range all.rows {
			ops[i] = all.update(c.Table, row, store.Assignment{Column: all.parent})
			ops[i].If = []store.Condition{{Column: all.parent, Value: row[all.parent]}}
		}
	} else {
		ix, err := p.pairIndex(c)
		if err != nil {
			return err
		}
		for i, row := range all.rows {
			ops[i] = store.Op{Kind: store.Delete, Table: c.Table, By: ix, Key: ix.Tuple(row)}
		}
	}
	_, err := c.apply(ops...)
	return err
}

// pairIndex returns the index of a link table that finds a pair.
func (p path) pairIndex(c call) (*schema.Index, error) {
	if c.Table.Layout == schema.Link {
		return c.Table.Primary, nil
	}
	l, err := c.locator([]string{p.near.column, p.far.column})
	if err != nil {
		return nil, c.errorf(ErrSchema, "to be linked and unlinked it needs a primary or unique key on (%s, %s)",
			p.near.column, p.far.column)
	}
	return l.index, nil
}

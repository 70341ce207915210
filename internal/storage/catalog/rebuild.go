package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
)

// rebuild copies the table into its new form, and publishes the copy.
func (a *alteration) rebuild(ctx context.Context, token string) error {
	c := a.catalog
	l, err := c.copyOf(ctx, a.base, a.next, token, a.options)
	if err != nil {
		return err
	}
	err = c.checkLoads(ctx, []*Load{l}, a.isAdded)
	if err == nil {
		err = c.Publish(ctx, l)
	}
	if err != nil {
		_ = l.Abort(context.WithoutCancel(ctx)) // What it leaves, the next change removes.
	}
	a.recheck = err == nil && len(a.added) > 0
	return err
}

// copyOf freezes a table and starts a load of next that holds its rows.
func (c *Catalog) copyOf(ctx context.Context, s *snapshot, next *schema.Table, token string, o Options) (*Load, error) {
	l, err := c.begin(ctx, s, next, token)
	if err != nil {
		return nil, err
	}
	if err = l.copyRows(ctx, o); err != nil {
		// A refusal of one row is about the table, not about an operation of the caller's.
		if failed, ok := errors.AsType[*store.OpError](err); ok {
			err = failed.Err
		}
		_ = l.Abort(context.WithoutCancel(ctx)) // What it leaves, the next change removes.
		return nil, err
	}
	return l, nil
}

func (l *Load) copyRows(ctx context.Context, o Options) error {
	s, err := l.catalog.fresh(ctx)
	if err != nil {
		return err
	}
	e := s.entries[l.target.Stored]
	if e.Token != l.token {
		return l.cancelled()
	}
	old, convert := e.Table, converter(e.Table, l.table, o.Zone)
	if auto := l.table.Auto(); auto >= 0 && autoColumn(old) != autoColumn(l.table) && !o.KeepZeroID {
		convert = numberingZeros(convert, auto)
	}
	if old.Auto() >= 0 && (!o.ExactID || o.NextID == 0) {
		next, err := s.view.Reader().NextID(ctx, old)
		if err == nil {
			err = l.SetNextID(ctx, next)
		}
		if err != nil {
			return err
		}
	}
	// Rows that are numbered now start at the id that was asked for.
	if err := l.SetNextID(ctx, o.NextID); err != nil {
		return err
	}
	carry := l.table.Carrier(old, schema.Writing{Author: schema.Author{Session: true}, Now: o.Zone.Now()})
	return inBatches(ctx, s.view, old, func(rows []schema.Row, ttls []time.Duration) error {
		ops := make([]store.Op, len(rows))
		for i, row := range rows {
			ops[i] = store.Op{Kind: store.Insert, Table: l.table, Row: convert(row), TTL: store.Forever, Author: schema.Copier}
			if err := carry(ops[i].Row); err != nil {
				return renumbered(err)
			}
			if l.table.Def.Options.Expires {
				ops[i].TTL = ttls[i]
			}
		}
		if err := s.view.Upkeep().CheckDescribed(ctx, old, rows); err != nil {
			return err
		}
		_, err := l.Apply(ctx, ops...)
		return renumbered(err)
	})
}

// renumbered gives a value that does not fit its new column the number that it has in MariaDB's ALTER TABLE.
func renumbered(err error) error {
	misfit, ok := errors.AsType[*fault.Error](err)
	switch {
	case ok && misfit.Number == fault.NullValue:
		_ = misfit.Numbered(fault.DataTruncated).Worded("Data truncated for column '%s'", misfit.Column)
	case ok && misfit.Number == fault.IncorrectValue:
		_ = misfit.Numbered(fault.TruncatedValue)
	}
	return err
}

// numberingZeros makes a converter turn 0 into NULL, for which the AUTO_INCREMENT column gets a new id.
func numberingZeros(convert func(schema.Row) schema.Row, auto int) func(schema.Row) schema.Row {
	return func(row schema.Row) schema.Row {
		row = convert(row)
		if row[auto].String() == "0" || row[auto].Kind().IsNumber() && row[auto].Sign() == 0 {
			row[auto] = value.Value{}
		}
		return row
	}
}

// initial returns what a new column holds in the rows that exist. As in MySQL, that
// is its type's zero if it is NOT NULL and has no default.
func initial(c schema.Column, zone value.Zone) value.Value {
	v := c.DefaultValue(zone.Now())
	if v.IsNull() && c.NotNull && !c.Auto {
		return c.Type.Zero()
	}
	return v
}

// recast does what an assignment cannot: as in MySQL, an ENUM or SET becomes a
// number by its position, not by its text, and a TIMESTAMP keeps its time in the zone.
func recast(v value.Value, from, to value.Type, zone value.Zone) value.Value {
	if listed := from.Base == value.TypeEnum || from.Base == value.TypeSet; listed && to.Kind().IsNumber() && !v.IsNull() {
		return value.Uint(from.Ordinal(v))
	}
	return zone.Convert(v, from, to)
}

// movesTimes reports whether a TIMESTAMP, which is stored in UTC, becomes a time of another zone.
func (a *alteration) movesTimes() bool {
	return !a.options.Zone.IsUTC() && slices.ContainsFunc(a.old.Columns, func(c schema.Column) bool {
		i := a.next.Position(c.Stored)
		return i >= 0 && c.Type.Base == value.TypeTimestamp && a.next.Columns[i].Type.Base != value.TypeTimestamp
	})
}

// converter returns a function that moves a row's values to their columns in next.
func converter(old, next *schema.Table, zone value.Zone) func(schema.Row) schema.Row {
	defaults := make(schema.Row, len(next.Columns))
	from := make([]int, len(next.Columns))
	for i, c := range next.Columns {
		if from[i] = old.Position(c.Stored); c.Hidden {
			from[i] = -1
		} else {
			defaults[i] = initial(c, zone)
		}
	}
	return func(row schema.Row) schema.Row {
		out := make(schema.Row, len(from))
		for i, column := range from {
			if out[i] = defaults[i]; column >= 0 {
				out[i] = recast(row[column], old.Columns[column].Type, next.Columns[i].Type, zone)
			}
		}
		return out
	}
}

package store_test

import (
	"cmp"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// model is tables as plain lists of rows, searched from end to end. It knows no
// keys and no Lua. Hidden columns are left out.
type model struct {
	tables []*schema.Table
	rows   map[*schema.Table][]schema.Row
	lastID map[*schema.Table]int64
}

func (m *model) clone() *model {
	out := &model{m.tables, map[*schema.Table][]schema.Row{}, maps.Clone(m.lastID)}
	for t, rows := range m.rows {
		out.rows[t] = slices.Clone(rows)
	}
	return out
}

func positions(t *schema.Table, names []string) []int { return must(t.Positions(names)) }

// equalIn is SQL's equality, in which NULL equals nothing.
func equalIn(t *schema.Table, columns []int, row, tuple schema.Row) bool {
	for i, column := range columns {
		if tuple[i].IsNull() || value.Compare(row[column], tuple[i], t.Columns[column].Type.Collation) != 0 {
			return false
		}
	}
	return len(columns) > 0
}

func (m *model) find(t *schema.Table, columns []int, tuple schema.Row) int {
	return slices.IndexFunc(m.rows[t], func(row schema.Row) bool { return equalIn(t, columns, row, tuple) })
}

// rival finds a row that has one of row's keys, in the order that the store looks.
func (m *model) rival(t *schema.Table, row schema.Row) int {
	lists := [][]int{positions(t, t.Def.PrimaryKey)}
	var nullable [][]int
	for _, ix := range t.Def.Indexes {
		switch columns := positions(t, ix.Columns); {
		case ix.Kind != schema.Unique:
		case slices.ContainsFunc(columns, func(column int) bool { return !t.Columns[column].NotNull }):
			nullable = append(nullable, columns)
		default:
			lists = append(lists, columns)
		}
	}
	for _, columns := range slices.Concat(lists, nullable) {
		if i := m.find(t, columns, schema.Pick(row, columns)); i >= 0 {
			return i
		}
	}
	return -1
}

// write replaces row number at, or adds a row if at is -1; a nil row deletes.
func (m *model) write(t *schema.Table, at int, row schema.Row) error {
	var old schema.Row
	if at >= 0 {
		old = m.rows[t][at]
		m.rows[t] = slices.Delete(m.rows[t], at, at+1)
	}
	if row != nil {
		if err := m.admit(t, row); err != nil {
			return err
		}
		m.rows[t] = append(m.rows[t], row)
	}
	for _, child := range m.tables {
		for _, fk := range child.Def.ForeignKeys {
			if fk.Parent == t.Name() && old != nil {
				if err := m.release(t, child, fk, old, row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (m *model) admit(t *schema.Table, row schema.Row) error {
	for i, c := range t.Def.Columns {
		if c.NotNull && row[i].IsNull() {
			return fault.ErrConstraint
		}
		if c.Auto {
			m.lastID[t] = max(m.lastID[t], row[i].Int64())
		}
	}
	if m.rival(t, row) >= 0 {
		return fault.ErrDuplicate
	}
	for _, ix := range t.Def.Indexes {
		columns := positions(t, ix.Columns)
		column := columns[len(columns)-1]
		if (ix.Kind == schema.Score || ix.Mirror == schema.MirrorZSet) && !slices.ContainsFunc(schema.Pick(row, columns), value.Value.IsNull) {
			if _, exact := keys.Score(t.Columns[column].Type, row[column]); !exact {
				return fault.ErrInvalid
			}
		}
	}
	for _, fk := range t.Def.ForeignKeys {
		parent := m.tables[slices.IndexFunc(m.tables, func(t *schema.Table) bool { return t.Name() == fk.Parent })]
		tuple := schema.Pick(row, positions(t, fk.Columns))
		if !slices.ContainsFunc(tuple, value.Value.IsNull) && m.find(parent, parent.Key, tuple) < 0 {
			return fault.ErrConstraint
		}
	}
	return nil
}

func (m *model) release(parent, child *schema.Table, fk schema.ForeignKey, old, row schema.Row) error {
	key, columns, action := parent.KeyOf(old), positions(child, fk.Columns), fk.OnDelete
	if row != nil {
		if action = fk.OnUpdate; equalIn(parent, parent.Key, row, key) {
			return nil
		}
	}
	for at := m.find(child, columns, key); at >= 0; at = m.find(child, columns, key) {
		var next schema.Row
		switch {
		case action == schema.Restrict:
			return fault.ErrConstraint
		case action == schema.SetNull || row != nil:
			next = slices.Clone(m.rows[child][at])
			for i, column := range columns {
				if next[column] = (value.Value{}); action == schema.Cascade {
					next[column] = row[parent.Key[i]]
				}
			}
		}
		if err := m.write(child, at, next); err != nil {
			return err
		}
	}
	return nil
}

func (m *model) insert(op store.Op) (store.Outcome, error) {
	t, row := op.Table, slices.Clone(op.Row[:op.Table.Visible()])
	for i, c := range t.Def.Columns {
		if c.NotNull && !c.Auto && row[i].IsNull() {
			return 0, fault.ErrConstraint
		}
	}
	if auto := t.Auto(); auto >= 0 && row[auto].IsNull() {
		if row[auto] = value.Int(m.lastID[t] + 1); row[auto].Int64() > 127 {
			return 0, fault.ErrInvalid
		}
	} else if auto >= 0 {
		m.lastID[t] = max(m.lastID[t], row[auto].Int64())
	}
	switch at := m.rival(t, row); {
	case at >= 0 && op.OnDuplicate == store.Skip:
		return store.Unchanged, nil
	case at >= 0 && op.OnDuplicate == store.Merge:
		return m.update(op, at)
	}
	return store.Inserted, m.write(t, -1, row)
}

func (m *model) update(op store.Op, at int) (store.Outcome, error) {
	t := op.Table
	row := slices.Clone(m.rows[t][at])
	for _, a := range op.Set {
		v := a.Value
		var err error
		if a.Formula != nil {
			v, err = evaluate(t, a.Formula, row)
		}
		if err != nil || a.Formula != nil && v.IsNull() && t.Columns[a.Column].NotNull {
			return 0, store.ErrUndecided
		}
		if old := row[a.Column]; a.Add && old.Kind() == value.KindFloat {
			v = value.Float(old.Float64() + v.Float64())
		} else if a.Add && old.IsNull() {
			v = old
		} else if a.Add {
			v = old.Add(v)
		}
		if row[a.Column], err = t.Columns[a.Column].Type.Coerce(v); err != nil {
			return 0, err
		}
	}
	if slices.Equal(row, m.rows[t][at]) {
		return store.Unchanged, nil
	}
	return store.Updated, m.write(t, at, row)
}

// apply runs one operation. A keyless table's row is found by its If conditions,
// which the test makes the whole row.
func (m *model) apply(op store.Op) (store.Outcome, error) {
	if op.Kind == store.Insert {
		return m.insert(op)
	}
	t := op.Table
	meets := func(row schema.Row) bool {
		return !slices.ContainsFunc(op.If, func(c store.Condition) bool { return row[c.Column] != c.Value })
	}
	var at int
	if t.Keyless() && op.By == nil {
		at = slices.IndexFunc(m.rows[t], meets)
	} else {
		at = m.find(t, op.Index().Columns, op.Key)
	}
	if at < 0 {
		return store.Missing, nil
	}
	truth, err := value.Bool(meets(m.rows[t][at])), error(nil)
	if op.When != nil && truth.Sign() != 0 {
		truth, err = evaluate(t, op.When, m.rows[t][at])
	}
	switch {
	case err != nil || truth.Sign() == 0:
		return store.Unmatched, err
	case op.Kind == store.Delete:
		return store.Deleted, m.write(t, at, nil)
	default:
		return m.update(op, at)
	}
}

// sortRows puts rows in an order that depends only on their visible values.
func sortRows(t *schema.Table, rows []schema.Row) []schema.Row {
	out := make([]schema.Row, len(rows))
	for i, row := range rows {
		out[i] = row[:t.Visible()]
	}
	slices.SortFunc(out, func(a, b schema.Row) int {
		return slices.CompareFunc(a, b, func(x, y value.Value) int {
			return cmp.Or(value.Compare(x, y, value.Binary), cmp.Compare(x.String(), y.String()))
		})
	})
	return out
}

package relkey

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/storage/store"
)

// AddTags appends to a list column those of the elements that it lacks. The row is read and
// written in one transaction, so what others add or remove meanwhile is never lost.
func AddTags(column string, elements ...any) Clause {
	return Clause{kind: addTagsClause, column: column, value: spread(elements)}
}

// RemoveTags is the reverse of AddTags. It removes every copy, and passes over those that are not there.
func RemoveTags(column string, elements ...any) Clause {
	return Clause{kind: removeTagsClause, column: column, value: spread(elements)}
}

// listEdit is an AddTags or a RemoveTags.
type listEdit struct {
	column   int
	elements []string
	remove   bool
}

func (w *writeOp) addEdit(b *binding, c *Clause) error {
	column, err := b.Column(c.column)
	if err != nil {
		return err
	}
	if typ := b.Table.Columns[column].Type; typ.Base != value.TypeList {
		return b.columnErrorf(column, ErrInvalid, "its type is %s, not a list of tags", typ)
	}
	edit := listEdit{column: column, remove: c.kind == removeTagsClause}
	elements, _ := c.value.([]any)
	for _, element := range elements {
		v, err := b.Element(column, element)
		if err != nil {
			return err
		}
		edit.elements = append(edit.elements, v.String())
	}
	w.edits = append(w.edits, edit)
	return nil
}

// apply returns a list as the edit leaves it.
func (e *listEdit) apply(list value.Value) (value.Value, error) {
	if list.IsNull() {
		if e.remove || len(e.elements) == 0 {
			return list, nil
		}
		list = value.Text("[]")
	}
	elements, err := list.Elements()
	if err != nil {
		return list, err
	}
	if e.remove {
		removed := setOf(e.elements)
		return value.List(slices.DeleteFunc(elements, func(element string) bool { return removed[element] }))
	}
	present := setOf(elements)
	for _, element := range e.elements {
		if !present[element] {
			elements, present[element] = append(elements, element), true
		}
	}
	return value.List(elements)
}

func setOf(elements []string) map[string]bool {
	set := make(map[string]bool, len(elements))
	for _, element := range elements {
		set[element] = true
	}
	return set
}

// withEdits returns an update that also sets the lists of a stored row to what the edits make of
// them. They start from the value that the update gives, if it gives one.
func (w *writeOp) withEdits(op store.Op, stored schema.Row) (store.Op, error) {
	op.Set = slices.Clone(op.Set)
	for _, edit := range w.edits {
		at := -1
		for i, a := range op.Set {
			if a.Column == edit.column {
				at = i
			}
		}
		if at < 0 {
			at, op.Set = len(op.Set), append(op.Set, store.Assignment{Column: edit.column, Value: stored[edit.column]})
		}
		list, err := edit.apply(op.Set[at].Value)
		if err != nil {
			return op, schema.PlaceError(err, op.Table.Name(), op.Table.Columns[edit.column].Name)
		}
		op.Set[at].Value = list
	}
	return op, nil
}

// applyEditing is applyGuarded with the guards of w, and its edits for the first operation.
func (c call) applyEditing(w *writeOp, ops ...store.Op) ([]store.Result, error) {
	if len(w.edits) == 0 {
		return c.applyGuarded(w.guards, ops...)
	}
	return c.readAndEdit(*w, slices.Clone(ops))
}

// readAndEdit takes copies, so that writes without edits can keep theirs on the stack.
func (c call) readAndEdit(w writeOp, ops []store.Op) (results []store.Result, err error) {
	first := ops[0]
	err = c.atomically(func(c call) error {
		rows, err := c.get(first.By, []schema.Row{first.Key})
		ops[0] = first
		if err == nil && rows[0] != nil {
			ops[0], err = w.withEdits(first, rows[0])
		}
		if err == nil {
			results, err = c.applyGuarded(w.guards, ops...)
		}
		return err
	})
	return results, err
}

// editRows applies an update that has edits to the selected rows, and counts them.
func (s selection) editRows(c call, w *writeOp) (count int64, err error) {
	s = s.atMost(store.MaxChanges + 1)
	err = c.atomically(func(c call) error {
		b := c.newBuilder("keys")
		statement := s.build(b)
		for _, column := range c.Table.Key {
			statement.Items = append(statement.Items, query.Item{Expr: b.column(column)})
		}
		var keys []schema.Row
		err := s.read(b, &statement, func(key []value.Value) { keys = append(keys, slices.Clone(key)) })
		if err != nil {
			return err
		} else if len(keys) > store.MaxChanges {
			return store.ChangeLimitError(c.Table)
		}
		rows, err := c.get(c.Table.Primary, keys)
		var ops []store.Op
		for i := 0; err == nil && i < len(rows); i++ {
			if rows[i] == nil {
				continue // It has just expired.
			}
			op := w.Op
			op.Key = keys[i]
			op, err = w.withEdits(op, rows[i])
			ops = append(ops, op)
		}
		if err == nil {
			count = int64(len(ops))
			_, err = c.apply(ops...)
		}
		return err
	})
	return count, err
}

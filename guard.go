package relkey

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// applyGuarded is apply, unless the row that the first operation is for exists and
// fails the guards. Then nothing is applied, and the one result is Unmatched.
func (c call) applyGuarded(guards []Condition, ops ...store.Op) ([]store.Result, error) {
	if len(guards) == 0 {
		return c.apply(ops...)
	}
	holds, err := c.compile(guards)
	if err != nil {
		return nil, err
	}
	var results []store.Result
	err = c.atomically(func(c call) error {
		rows, err := c.get(ops[0].By, []schema.Row{ops[0].Key})
		met := true
		if err == nil && rows[0] != nil {
			met, err = holds(rows[0])
		}
		if results = []store.Result{{Outcome: store.Unmatched}}; err == nil && met {
			results, err = c.apply(ops...)
		}
		return err
	})
	return results, err
}

// compile returns a test of whether a row of the table meets the conditions.
func (c call) compile(conditions []Condition) (func(schema.Row) (bool, error), error) {
	b := c.newBuilder("if")
	e := b.all(conditions)
	if b.err != nil || e == nil {
		return func(schema.Row) (bool, error) { return true, nil }, b.err
	}
	return b.compile(e)
}

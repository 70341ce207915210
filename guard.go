package relkey

import (
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/store"
)

// applyGuarded is apply, unless the row that the first operation is for exists and
// fails the guards. Then nothing is applied, and the one result is Unmatched.
func (c call) applyGuarded(guards []Condition, ops ...store.Op) ([]store.Result, error) {
	if len(guards) == 0 {
		return c.apply(ops...)
	}
	results, err := c.applyIf(guards, ops)
	if !errors.Is(err, store.ErrUndecided) {
		return results, err
	}
	holds, err := c.compile(guards)
	if err != nil {
		return nil, err
	}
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

// applyIf is applyGuarded in one round trip. It fails with store.ErrUndecided if the server cannot check the guards.
func (c call) applyIf(guards []Condition, ops []store.Op) ([]store.Result, error) {
	b := c.newBuilder("if")
	e := b.all(guards)
	if c.tx != nil || b.err != nil || e == nil {
		return nil, store.ErrUndecided
	}
	when, ok := plan.Condition(c.Table, e, &expr.Env{Context: c.ctx, Args: b.args, Strict: true})
	if !ok {
		return nil, store.ErrUndecided
	}
	ops = slices.Clone(ops)
	ops[0].When = when
	results, err := c.apply(ops...)
	if err != nil || results[0].Outcome != store.Unmatched || results[0].Row == nil {
		return results, err
	}
	// The caller may try again with a row that has failed only the operation's own conditions.
	holds, err := b.compile(e)
	if err != nil {
		return nil, err
	}
	met, err := holds(results[0].Row)
	if !met {
		results = []store.Result{{Outcome: store.Unmatched}}
	}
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

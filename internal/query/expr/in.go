package expr

import (
	"cmp"
	"slices"

	"github.com/relkey/relkey/internal/base/value"
)

// candidates are the values that IN or CASE compares one row with.
type candidates struct {
	left      []*Compiled
	rows      [][]*Compiled
	comparers [][]Comparer
}

func (c *compilation) candidates(e Expr, list []Expr) (*candidates, error) {
	left, err := c.columns(e)
	if err != nil {
		return nil, err
	}
	all := &candidates{left: left, rows: make([][]*Compiled, len(list)), comparers: make([][]Comparer, len(list))}
	// A long list has few kinds of row. Those of a kind share their comparers, and kinds has the first of each run.
	var kinds []int
	sameType := func(a, b *Compiled) bool { return a.Same(b.Info) }
	for i, item := range list {
		if all.rows[i], all.comparers[i], err = c.against(left, item); err != nil {
			return nil, err
		}
		if i > 0 && slices.EqualFunc(all.rows[i], all.rows[i-1], sameType) {
			all.comparers[i] = all.comparers[i-1]
		} else {
			kinds = append(kinds, i)
		}
	}
	all.keepTimestamps()
	// All text in one column is compared under one collation.
	for column, x := range left {
		infos := []Info{x.Info}
		for _, i := range kinds {
			infos = append(infos, all.rows[i][column].Info)
		}
		text, err := comparedStrings(infos...)
		if err != nil {
			return nil, err
		}
		for _, comparers := range all.comparers {
			if comparers[column].class == classString {
				comparers[column].collation = text.Type.Collation
			}
		}
	}
	return all, nil
}

// keepTimestamps compares in UTC each column that has nothing but TIMESTAMPs.
func (all *candidates) keepTimestamps() {
	for column, x := range all.left {
		if !x.timestamp().isTimestamp() {
			continue
		}
		operands := []*Compiled{x}
		for _, row := range all.rows {
			operands = append(operands, row[column])
		}
		operands = asTimestamps(operands...)
		all.left[column] = operands[0]
		for i, row := range all.rows {
			row[column] = operands[1+i]
		}
	}
}

// tests returns one equality for each candidate. The left side is computed once
// for each row, by the first, since it may be volatile or deeply nested.
func (all *candidates) tests(round bool) []*Compiled {
	left := slices.Clone(all.left)
	again := slices.Clone(all.left)
	for i, x := range all.left {
		if !x.plain && len(all.rows) > 1 {
			left[i], again[i] = shared(x)
		}
	}
	tests := make([]*Compiled, len(all.rows))
	for i, row := range all.rows {
		tests[i] = compareColumns(Eq, all.comparers[i], left, row, round)
		left = again
	}
	return tests
}

// shared returns x, and an expression that repeats its latest value.
func shared(x *Compiled) (first, again *Compiled) {
	latest := remembered(true, func(*Env, []value.Value) (*value.Value, error) { return new(value.Value), nil })
	info := x.Info
	info.constant = false
	first = Computed(info, func(env *Env, row []value.Value) (v value.Value, err error) {
		cell, _ := latest(env, row)
		if v, err = x.exact()(env, row); err == nil {
			err = env.keep(v.Size() - cell.Size())
			*cell = v
		}
		return v, err
	})
	return first, Computed(info, func(env *Env, row []value.Value) (value.Value, error) {
		cell, err := latest(env, row)
		return *cell, err
	})
}

// hashable reports whether the candidates are constants that all compare alike.
func (all *candidates) hashable() bool {
	for i, row := range all.rows {
		for column, x := range row {
			first, this := &all.comparers[0][column], &all.comparers[i][column]
			if !x.constant || x.hex || this.class != first.class || this.class == classDouble && this.scale != first.scale {
				return false
			}
		}
	}
	return true
}

// prepareText marks the comparers of a list that is all constant text, which MariaDB converts beforehand.
func (all *candidates) prepareText() {
	other := func(row []*Compiled) bool {
		return len(row) > 1 || !row[0].constant || classOf(row[0].Info) > classString
	}
	prepared := !slices.ContainsFunc(all.rows, other)
	for _, comparers := range all.comparers {
		comparers[0].prepared = prepared
	}
}

// hashedList is the least number of items for which a set is worth building.
const hashedList = 8

func (c *compilation) in(e *In) (*Compiled, error) {
	if kinds := kindsOfLiterals(e); kinds != nil {
		all, err := c.candidates(e.X, kinds)
		if err != nil {
			return nil, err
		}
		all.prepareText()
		if all.hashable() {
			return all.hashed(len(e.List), func(_ *Env, item, _ int) (value.Value, error) {
				constant, _ := e.List[item].(*Literal)
				return constant.Value, nil
			}), nil
		}
	}
	all, err := c.candidates(e.X, e.List)
	if err != nil {
		return nil, err
	}
	if len(e.List) > 1 {
		all.prepareText()
	} else if len(e.List) == 1 && len(all.left) == 1 {
		all.comparers[0][0].prepareFor(all.left[0].Info)
	}
	if len(e.List) < hashedList || !all.hashable() {
		return logic(Or, all.tests(len(e.List) == 1)), nil
	}
	return all.hashed(len(e.List), func(env *Env, item, column int) (value.Value, error) {
		return all.rows[item][column].exact()(env, nil)
	}), nil
}

// kindsOfLiterals serves a column that is compared with many literals, which need not
// all be compiled. It returns the first of each run of one type, or nil for any other IN.
func kindsOfLiterals(e *In) (kinds []Expr) {
	if _, column := e.X.(*Slot); !column || len(e.List) < hashedList {
		return nil
	}
	var previous Info
	for _, item := range e.List {
		constant, ok := item.(*Literal)
		if !ok {
			return nil
		}
		if info := literal(constant).Info; !info.Same(previous) {
			kinds, previous = append(kinds, item), info
		}
	}
	return kinds
}

// hashed returns the test of the left side against a set of constant items, whose values eval gives.
func (all *candidates) hashed(items int, eval func(env *Env, item, column int) (value.Value, error)) *Compiled {
	set := remembered(true, func(env *Env, _ []value.Value) (*Set, error) {
		set, values := NewSet(all.comparers[0]), make([]value.Value, len(all.left))
		for item := range items {
			for column := range values {
				var err error
				if values[column], err = eval(env, item, column); err != nil {
					return nil, err
				}
				if err := all.comparers[0][column].check(env, all.rows[0][column].Info, values[column]); err != nil {
					return nil, err
				}
			}
			size := set.Add(values)
			if err := cmp.Or(env.keep(size), env.Spend(size)); err != nil {
				return nil, err
			}
		}
		return set, nil
	})
	left := make([]*Compiled, len(all.left))
	for i, x := range rowOperands(all.comparers[0], all.left) {
		left[i] = &Compiled{Eval: x.exact()}
	}
	return applyTo(boolInfo(false), func(a args) value.Value {
		members, err := set(a.env, nil)
		if err != nil {
			return a.fail(err)
		}
		return members.Contains(a.v)
	}, left, true)
}

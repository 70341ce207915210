// Package ansi carries the expressions in the definitions of PostgreSQL and SQLite over to
// relkey. It takes only what has the same meaning here, and lists the rest as left out.
package ansi

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Dialect is the source of an expression.
type Dialect uint8

// The dialects.
const (
	PostgreSQL Dialect = iota
	SQLite
)

// Rules are the expressions of one table, as its source writes them. They wait for
// AddTo, since their meaning depends on the columns' final types.
type Rules struct {
	Checks []Check
	Keys   []Key
	// Defaults and Generated go by the name of the column.
	Defaults, Generated map[string]string
}

// NewRules returns empty Rules.
func NewRules() *Rules { return &Rules{Defaults: map[string]string{}, Generated: map[string]string{}} }

// CopyColumn takes over the expressions that fill a column of another table.
func (r *Rules) CopyColumn(from *Rules, column string) {
	if sql, found := from.Defaults[column]; found {
		r.Defaults[column] = sql
	}
	if sql, found := from.Generated[column]; found {
		r.Generated[column] = sql
	}
}

// Derive tells a table what its generated columns are made of. That must come before its rows.
func (r *Rules) Derive(t *stage.Table, dialect Dialect) {
	for column, sql := range r.Generated {
		var names []string
		for _, token := range dialect.Split(sql) {
			if !strings.HasPrefix(token, "'") {
				names = append(names, Unquote(token))
			}
		}
		t.Derive(column, names)
	}
}

// Check is a CHECK constraint, whose name may be empty.
type Check struct{ Name, Condition string }

// Key is an index that is partial or on expressions.
type Key struct {
	schema.IndexDef
	// Items are its columns and expressions, and Condition is its WHERE, if any.
	Items     []string
	Condition string
}

// AddTo gives a table the rules that relkey can keep.
func (r *Rules) AddTo(t *stage.Table, dialect Dialect) {
	columns, broken := t.Columns()
	newTranslator := func(onlyFinds bool) translator {
		return func(sql string) (*schema.Expression, error) {
			if broken != nil {
				return nil, broken
			}
			p := &parser{tokens: dialect.Split(sql), dialect: dialect, table: columns, onlyFinds: onlyFinds}
			return p.parse()
		}
	}
	translate := newTranslator(false)
	r.addToColumns(t, translate)
	for _, check := range r.Checks {
		condition, err := translate(check.Condition)
		if err != nil {
			t.LoseCheck(check.Name, err)
			continue
		}
		t.Def.Checks = append(t.Def.Checks, schema.Check{Name: freeName(&t.Def, check.Name), Condition: condition})
	}
	for _, key := range r.Keys {
		if err := key.translate(newTranslator(key.Kind != schema.Unique)); err != nil {
			t.LoseIndex(&key.IndexDef, strings.Join(key.Items, ", "), err)
			continue
		}
		t.Def.Indexes = append(t.Def.Indexes, key.IndexDef)
	}
	t.SettleRules()
}

type translator func(sql string) (*schema.Expression, error)

func (r *Rules) addToColumns(t *stage.Table, translate translator) {
	for i := range t.Def.Columns {
		c := &t.Def.Columns[i]
		var err error
		if sql, found := r.Generated[c.Name]; found {
			c.Generated, err = translate(sql)
			if err != nil {
				t.LoseGenerated(c.Name, err)
			}
		} else if sql, found := r.Defaults[c.Name]; found {
			c.DefaultExpression, err = translate(sql)
			if err != nil {
				t.LoseDefault(c.Name, err)
			}
		}
	}
}

// freeName tells apart the checks that several columns get from one domain.
func freeName(def *schema.Definition, name string) string {
	if name == "" {
		return ""
	}
	return schema.FreeName(name, func(name string) bool {
		return slices.ContainsFunc(def.Checks, func(check schema.Check) bool { return strings.EqualFold(check.Name, name) })
	})
}

// translate fills in the IndexDef. An index that is not unique takes all rows, which gives the same answers.
func (k *Key) translate(translate translator) error {
	k.Columns = make([]string, len(k.Items))
	parts := make([]schema.KeyPart, len(k.Items))
	for i, item := range k.Items {
		e, err := translate(item)
		switch {
		case err != nil:
			return err
		case e.Tree.Op == schema.OpColumn:
			k.Columns[i] = e.Tree.Text
		default:
			parts[i].Expression, k.Parts = e, parts
		}
	}
	if k.Condition == "" || k.Kind != schema.Unique {
		return nil
	}
	var err error
	k.Where, err = translate(k.Condition)
	return err
}

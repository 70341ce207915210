package postgres

import (
	"cmp"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/ansi"
)

// expressionText returns an expression for package ansi. A function or an operator loses its
// schema, which is wherever its extension lives.
func expressionText(tokens []token) string {
	var kept []token
	for i := 0; i < len(tokens); i++ {
		if i+3 < len(tokens) && tokens[i+1].is(".") && tokens[i+3].is("(") {
			i += 2
		}
		if rest := (&cursor{tokens[i:]}); rest.accept("operator") && rest.peek().is("(") {
			// It is OPERATOR(schema.symbols).
			inner := rest.skip()
			kept = append(kept, inner[min(3, len(inner)-1):len(inner)-1]...)
			i += len(inner)
			continue
		}
		kept = append(kept, tokens[i])
	}
	return (&cursor{kept}).String()
}

var (
	errNotValid     = errors.New("it is NOT VALID or NOT ENFORCED")
	errUnfitDefault = errors.New("the column cannot have it")
)

// check reads a CHECK constraint. In a domain's, VALUE stands for the column.
func (t *table) check(col *column, name string, c *cursor) {
	condition := slices.Clone(c.skip())
	if col != nil {
		name = cmp.Or(name, t.Name.Table+"_"+col.name+"_check")
	}
	for i, token := range condition {
		if col != nil && token.is("value") && t.column("value") == nil {
			condition[i].kind, condition[i].text = quoted, col.name
		}
	}
	c.accept("no inherit")
	if c.acceptAny("not enforced", "not valid") == "" {
		t.rules.Checks = append(t.rules.Checks, ansi.Check{Name: name, Condition: expressionText(condition)})
	} else if t.staged {
		t.LoseCheck(name, errNotValid)
	}
}

// indexKey reads the items of an index and what follows them. It reports false for one on whole columns and all rows.
func indexKey(t *table, ix schema.IndexDef, items []*cursor, rest *cursor) (key ansi.Key, computed bool) {
	key.IndexDef = ix
	for _, item := range items {
		// An operator class, a collation and an order may follow.
		tokens := item.skip()
		if item.accept(".") {
			tokens = item.skip()
		}
		if item.peek().is("(") {
			tokens = slices.Concat(tokens, item.skip())
		}
		if len(tokens) == 1 && t.column(tokens[0].text) != nil {
			key.Columns = append(key.Columns, tokens[0].text)
		}
		key.Items = append(key.Items, expressionText(tokens))
	}
	if where := (&cursor{rest.rest}); where.seek("where") {
		key.Condition = expressionText(where.rest)
	}
	return key, key.Condition != "" || len(key.Columns) < len(items)
}

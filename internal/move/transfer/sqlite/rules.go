package sqlite

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/ansi"
)

// SQLite's pragmas show no expression, so those are read from the statements that it keeps.

// definitionItems returns the items in the first parenthesis of a CREATE statement, and what follows it.
func definitionItems(sql string) (items []ansi.Tokens, rest ansi.Tokens) {
	tokens := ansi.SQLite.Split(sql)
	rest = tokens[slices.Index(tokens, "(")+1:]
	items = rest.Group()
	return items, rest
}

// rulesOf finds the CHECK constraints and the generated columns of a CREATE TABLE.
func rulesOf(sql string) *ansi.Rules {
	rules := ansi.NewRules()
	items, _ := definitionItems(sql)
	for _, item := range items {
		column, name := "", ""
		if len(item) > 0 {
			column = ansi.Unquote(item[0])
		}
		for len(item) > 0 {
			switch {
			case item.Accept("constraint"):
				name = ansi.Unquote(item.Take())
				continue
			case item.Accept("check", "("):
				rules.Checks = append(rules.Checks, ansi.Check{Name: name, Condition: item.Group()[0].String()})
			case item.Accept("as", "("):
				rules.Generated[column] = item.Group()[0].String()
			case item.Take() == "(":
				item.Group()
			}
			name = ""
		}
	}
	return rules
}

// keyOf reads the items and the condition of a CREATE INDEX.
func keyOf(ix schema.IndexDef, sql string) ansi.Key {
	key := ansi.Key{IndexDef: ix}
	items, rest := definitionItems(sql)
	for _, item := range items {
		if last := len(item) - 1; last > 0 && (strings.EqualFold(item[last], "asc") || strings.EqualFold(item[last], "desc")) {
			item = item[:last]
		}
		key.Items = append(key.Items, item.String())
	}
	if rest.Accept("where") {
		key.Condition = rest.String()
	}
	return key
}

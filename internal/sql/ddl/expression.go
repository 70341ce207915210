package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/stored"
	"github.com/relkey/relkey/internal/sql/lower"
)

// expression returns an expression as a definition holds it. If it cannot be one, a lenient
// translation notes what is left out, and the result is nil.
func (t *translator) expression(node ast.ExprNode, what, consequence string) *schema.Expression {
	if t.Err != nil {
		return nil
	}
	e, err := stored.New(t.Expr(node))
	err = cmp.Or(t.Err, err)
	if err == nil {
		if zone := t.tree.Mode.Zone; !zone.IsUTC() {
			e.Zone = zone.String()
		}
		return e
	}
	t.Err = err
	if t.lenient {
		t.Err = nil
		t.notice("%s is left out, so %s", what, consequence)
	}
	return nil
}

func (t *translator) condition(node ast.ExprNode, name string, enforced bool) *schema.Expression {
	what := label("CHECK constraint", name)
	if !enforced {
		t.notice("%s is left out, since it is NOT ENFORCED", what)
		return nil
	}
	return t.expression(node, what, "rows may break it")
}

// columnCheck gives a column its CHECK. One with a name, or a second one, goes to the table.
func (t *translator) columnCheck(p *plan, c *column, option *ast.ColumnOption) {
	switch {
	case c.Type.IsText() && strings.EqualFold(checksJSON(option.Expr), c.Name):
		c.Type = lower.JSONType
	case option.ConstraintName != "" || c.Check != nil:
		t.check(p, &ast.Constraint{Name: option.ConstraintName, Expr: option.Expr, Enforced: option.Enforced})
	default:
		c.Check = t.condition(option.Expr, "on column "+c.Name, option.Enforced)
	}
}

func (t *translator) check(p *plan, n *ast.Constraint) {
	condition := t.condition(n.Expr, n.Name, n.Enforced)
	if condition == nil {
		return
	}
	p.add(addKeys, func(def *schema.Definition) error {
		taken := slices.ContainsFunc(def.Checks, func(check schema.Check) bool { return strings.EqualFold(check.Name, n.Name) })
		if taken && t.unlessPresent(n, n.Name) {
			const duplicateCheck = 1826
			return present("CHECK constraint", n.Name, duplicateCheck)
		}
		def.Checks = append(def.Checks, schema.Check{Name: n.Name, Condition: condition})
		return nil
	})
}

func (t *translator) generate(c *column, option *ast.ColumnOption) {
	c.Generated = t.expression(option.Expr, "the expression of generated column "+c.Name, "writes must give its value")
	if c.Generated == nil {
		var inputs columnNames
		option.Expr.Accept(&inputs)
		t.generated = append(t.generated, GeneratedColumn{Name: c.Name, Inputs: inputs})
		return
	}
	c.Virtual = !option.Stored
}

// GeneratedColumn is a column with those that its expression reads.
type GeneratedColumn struct {
	Name   string
	Inputs []string
}

// columnNames is an ast.Visitor that collects the columns which an expression reads.
type columnNames []string

func (names *columnNames) Enter(node ast.Node) (_ ast.Node, skipChildren bool) {
	if column, ok := node.(*ast.ColumnNameExpr); ok {
		*names = append(*names, column.Name.Name.O)
	}
	return node, false
}

func (*columnNames) Leave(node ast.Node) (_ ast.Node, ok bool) { return node, true }

// dropCheck reports whether there was a CHECK constraint of that name.
func dropCheck(def *schema.Definition, name string) bool {
	before := len(def.Checks)
	def.Checks = slices.DeleteFunc(def.Checks, func(check schema.Check) bool { return strings.EqualFold(check.Name, name) })
	return len(def.Checks) < before
}

// keyParts gives an index its columns, expressions and condition. It reports false if the index is left out.
// Whole values are indexed in ascending order, which serves DESC too, and a prefix that need not be unique.
func (t *translator) keyParts(ix *schema.IndexDef, n *ast.Constraint) bool {
	what, consequence := label("key", n.Name), "queries read more rows"
	if ix.Kind == schema.Unique {
		consequence = "its values are no longer unique"
	}
	parts := make([]schema.KeyPart, len(n.Keys))
	ix.Columns = make([]string, len(n.Keys))
	for i, key := range n.Keys {
		parts[i].Descending = key.Desc
		if key.Column != nil {
			ix.Columns[i] = key.Column.Name.O
			if ix.Kind != schema.FullText {
				parts[i].Prefix = max(key.Length, 0)
			}
			continue
		}
		parts[i].Expression = t.expression(key.Expr, what, consequence)
		if parts[i].Expression == nil {
			return false
		}
	}
	if slices.ContainsFunc(parts, func(part schema.KeyPart) bool { return part != schema.KeyPart{} }) {
		ix.Parts = parts
	}
	if n.Option == nil || n.Option.Condition == nil {
		return true
	}
	ix.Where = t.expression(n.Option.Condition, what, consequence)
	return ix.Where != nil
}

// spellColumns makes expressions name each column as it is declared.
func spellColumns(def *schema.Definition) {
	def.EditExpressions(func(e *schema.Expression) *schema.Expression {
		for _, name := range e.Tree.ColumnNames() {
			if i := findColumn(def, name); i >= 0 && def.Columns[i].Name != name {
				e = stored.RenameColumn(e, name, def.Columns[i].Name)
			}
		}
		return e
	})
}

package expr

import (
	"fmt"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// operand returns e as SQL, in parentheses unless it is self-contained.
func operand(e Expr) string {
	switch e := e.(type) {
	case *Unary, *Binary, *Logic, *Is, *In, *Between, *Like, *Regexp, *Collate:
		return "(" + e.String() + ")"
	case *Subquery:
		if e.Left != nil {
			return "(" + e.String() + ")"
		}
	}
	return e.String()
}

func joinSQL(items []Expr, separator string, format func(Expr) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return strings.Join(parts, separator)
}

func listSQL(items []Expr) string { return "(" + joinSQL(items, ", ", Expr.String) + ")" }

func keyword(present bool, word string) string {
	if present {
		return word
	}
	return ""
}

func (e *Column) String() string { return keyword(e.Table != "", e.Table+".") + e.Name }
func (e *Param) String() string  { return "?" }
func (e *Values) String() string { return "VALUES(" + e.Column + ")" }
func (e *Row) String() string    { return listSQL(e.Items) }
func (e *Call) String() string   { return strings.ToUpper(e.Name) + listSQL(e.Args) }
func (e *Unary) String() string  { return string(e.Op) + keyword(e.Op == Not, " ") + operand(e.X) }
func (e *Binary) String() string {
	return operand(e.Left) + " " + string(e.Op) + " " + operand(e.Right)
}
func (e *Collate) String() string  { return operand(e.X) + " COLLATE " + e.Collation.String() }
func (e *Interval) String() string { return "INTERVAL " + operand(e.X) + " " + e.Unit }
func (e *Is) String() string       { return operand(e.X) + " IS " + keyword(e.Not, "NOT ") + string(e.Test) }
func (e *In) String() string       { return operand(e.X) + keyword(e.Not, " NOT") + " IN " + listSQL(e.List) }
func (e *Has) String() string {
	return fmt.Sprintf("JSON_CONTAINS(%s, JSON_QUOTE(%s))", e.List, e.Element)
}

func (e *Slot) String() string {
	if e.Name == "" {
		return fmt.Sprint("#", e.Index)
	}
	return e.Name
}

func (e *Literal) String() string {
	switch kind := e.Value.Kind(); {
	case e.Bool:
		return [...]string{"FALSE", "TRUE"}[e.Value.Sign()&1]
	case e.Hex:
		return fmt.Sprintf("0x%X", e.Value.String())
	case kind == value.KindDate:
		return "DATE " + e.Value.SQL()
	case kind == value.KindTime:
		return "TIME " + e.Value.SQL()
	case kind == value.KindDateTime:
		return "TIMESTAMP " + e.Value.SQL()
	}
	return e.Value.SQL()
}

func (e *Default) String() string {
	return "DEFAULT" + keyword(e.Column != "", "("+(&Column{e.Table, e.Column}).String()+")")
}

func (e *Logic) String() string {
	return joinSQL(e.Args, " "+string(e.Op)+" ", func(arg Expr) string {
		if b, ok := arg.(*Binary); ok && b.Op != Xor {
			return arg.String()
		}
		return operand(arg)
	})
}

func (e *Between) String() string {
	return operand(e.X) + keyword(e.Not, " NOT") + " BETWEEN " + operand(e.Low) + " AND " + operand(e.High)
}

func (e *Like) String() string {
	escape := keyword(e.Escape != 0, " ESCAPE "+value.Text(keyword(e.Escape > 0, string(e.Escape))).SQL())
	return operand(e.X) + keyword(e.Not, " NOT") + " LIKE " + operand(e.Pattern) + escape
}

func (e *Regexp) String() string {
	return operand(e.X) + keyword(e.Not, " NOT") + " REGEXP " + operand(e.Pattern)
}

func (e *Case) String() string {
	parts := []string{"CASE"}
	if e.Operand != nil {
		parts = append(parts, e.Operand.String())
	}
	for _, when := range e.Whens {
		parts = append(parts, "WHEN", when.Cond.String(), "THEN", when.Then.String())
	}
	if e.Else != nil {
		parts = append(parts, "ELSE", e.Else.String())
	}
	return strings.Join(append(parts, "END"), " ")
}

func (e *Cast) String() string {
	target := e.Type.String()
	size := keyword(e.Type.Length > 0, fmt.Sprintf("(%d)", e.Type.Length))
	switch e.Type.Kind() {
	case value.KindInt:
		target = "SIGNED"
	case value.KindUint:
		target = "UNSIGNED"
	case value.KindText:
		target = "CHAR" + size
	case value.KindBytes:
		target = "BINARY" + size
	}
	if e.Type.Base == value.TypeJSON {
		target = "JSON"
	}
	return fmt.Sprintf("CAST(%s AS %s)", e.X, target)
}

func (e *Aggregate) String() string {
	text := keyword(e.Distinct, "DISTINCT ") + joinSQL(e.Args, ", ", Expr.String) + keyword(len(e.Args) == 0, "*")
	if len(e.OrderBy) > 0 {
		text += " " + orderSQL(e.OrderBy)
	}
	name := strings.ToUpper(e.Name)
	if name == "GROUP_CONCAT" && e.Separator != "," {
		text += " SEPARATOR " + value.Text(e.Separator).SQL()
	}
	if e.Limit != nil {
		text += " LIMIT " + e.Limit.String()
	}
	if e.Offset != nil {
		text += " OFFSET " + e.Offset.String()
	}
	return name + "(" + text + ")"
}

func (e *Subquery) String() string {
	query := "(" + e.Query.String() + ")"
	switch e.Kind {
	case SubqueryExists:
		return "EXISTS " + query
	case SubqueryIn:
		return operand(e.Left) + " IN " + query
	case SubqueryAny:
		return operand(e.Left) + " " + string(e.Op) + " ANY " + query
	case SubqueryAll:
		return operand(e.Left) + " " + string(e.Op) + " ALL " + query
	}
	return query
}

package ansi

import (
	"regexp"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

var (
	plainMember = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// plainPath has only the steps that mean the same in SQLite and here.
	plainPath = regexp.MustCompile(`^\$(\.[A-Za-z_]\w*|\."[^"\\]*"|\[\d+])*$`)
	// plainArray is an array of PostgreSQL that holds names of members.
	plainArray = regexp.MustCompile(`^\{[A-Za-z_]\w*(,[A-Za-z_]\w*)*}$`)
)

func callOf(name string, args ...expr.Expr) *expr.Call { return &expr.Call{Name: name, Args: args} }

// member reads the right operand of ->, ->>, #> or #>>. A chain of these becomes one path.
func (p *parser) member(document expr.Expr, op string) expr.Expr {
	steps, ok := p.steps(op, p.operand())
	if !ok {
		return p.refuse("this operand of " + op)
	}
	path := "$"
	if link, ok := document.(*expr.Call); ok && p.links[link] {
		delete(p.links, link)
		document = link.Args[0]
		path, _ = textOf(link.Args[1])
	}
	if strings.HasSuffix(op, ">>") {
		return p.extract(document, path+steps)
	}
	link := callOf("JSON_EXTRACT", document, text(path+steps))
	p.links[link] = true
	return link
}

// steps returns the steps of a JSON path that the right operand of an operator stands for.
func (p *parser) steps(op string, operand expr.Expr) (string, bool) {
	if index, ok := operand.(*expr.Literal); ok && index.Value.Kind() == value.KindInt {
		return "[" + index.Value.String() + "]", index.Value.Sign() >= 0
	}
	name, ok := textOf(operand)
	switch {
	case !ok:
		return "", false
	case op[0] == '#':
		return "." + strings.ReplaceAll(strings.Trim(name, "{}"), ",", "."), plainArray.MatchString(name)
	case p.dialect == SQLite && strings.HasPrefix(name, "$"):
		return name[1:], plainPath.MatchString(name)
	case plainMember.MatchString(name):
		return "." + name, true
	}
	return "." + string(value.AppendJSONString(nil, name)), p.dialect == PostgreSQL
}

// sqliteExtract is json_extract with one path.
func (p *parser) sqliteExtract(document, operand expr.Expr) expr.Expr {
	path, _ := textOf(operand)
	if !plainPath.MatchString(path) {
		return p.refuse("this path of json_extract()")
	}
	return p.extract(document, path)
}

// extract returns the text of what lies at a path. Unlike for MySQL's ->>, JSON's null is NULL.
func (p *parser) extract(document expr.Expr, path string) expr.Expr {
	found := callOf("JSON_EXTRACT", document, text(path))
	var e expr.Expr = callOf("JSON_UNQUOTE", found)
	switch {
	case p.onlyFinds:
		// This is how the queries that the key is to serve will spell it.
	case p.dialect == SQLite:
		// As in SQLite, JSON_VALUE makes 1 and 0 of true and false.
		either := callOf("COALESCE", callOf("JSON_VALUE", found.Args...), callOf("JSON_QUERY", found.Args...))
		e = &expr.Collate{X: either, Collation: value.Binary}
	default:
		isNull := &expr.Binary{Op: expr.Eq, Left: callOf("JSON_TYPE", found), Right: text("NULL")}
		e = &expr.Collate{X: callOf("IF", isNull, &expr.Literal{}, e), Collation: value.Binary}
	}
	p.extracted[e] = true
	return e
}

// castExtracted converts a member's text to a number.
func castExtracted(e expr.Expr, to value.Kind) expr.Expr {
	const scale = 30
	typ := castTypes[to]
	switch to {
	case value.KindInt:
		typ = value.Type{Base: value.TypeBigInt}
	case value.KindDecimal:
		typ.Scale = scale
	}
	return &expr.Cast{X: e, Type: typ}
}

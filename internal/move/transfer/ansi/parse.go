package ansi

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/stored"
)

// maxDepth bounds the nesting of an expression.
const maxDepth = 100

// quotientPlaces is the least that PostgreSQL gives a quotient. Here it would have only four more than its dividend.
const quotientPlaces = 16

// parser reads one expression. It keeps its first error, and then has no more tokens.
type parser struct {
	tokens  Tokens
	dialect Dialect
	table   *schema.Table
	depth   int
	err     error
	// onlyFinds is set for a key that is not unique, which need not mean just what it did.
	onlyFinds bool
	// links are the results of -> that no ->> has followed yet, and extracted those of ->>.
	links     map[*expr.Call]bool
	extracted map[expr.Expr]bool
}

// parse reads a whole expression.
func (p *parser) parse() (*schema.Expression, error) {
	p.links, p.extracted = map[*expr.Call]bool{}, map[expr.Expr]bool{}
	e := p.expression(0)
	if len(p.tokens) > 0 {
		p.refuse(p.tokens[0])
	}
	if len(p.links) > 0 {
		p.refuse("-> without ->>")
	}
	if p.err != nil {
		return nil, p.err
	}
	return stored.New(e)
}

func (p *parser) refuse(what string) expr.Expr {
	if p.err == nil {
		p.err = fmt.Errorf("%.40s is not translated", cmp.Or(what, "an incomplete expression"))
	}
	p.tokens = nil
	return &expr.Literal{}
}

func (p *parser) expect(symbol string) {
	if !p.tokens.Accept(symbol) {
		p.refuse(p.tokens.Take())
	}
}

// typeOf returns the type that relkey gives an expression, or that of NULL if it cannot tell.
func (p *parser) typeOf(e expr.Expr) value.Type {
	kept, err := stored.New(e)
	if err != nil {
		return value.Type{}
	}
	f, err := p.table.Compile(kept.Tree, "", false)
	if err != nil {
		return value.Type{}
	}
	return f.Type
}

// The levels at which operators bind, loosest first.
const (
	levelOr = iota + 1
	levelAnd
	levelNot
	levelIs
	levelComparison
	levelPattern
	levelOther
	levelSum
	levelProduct
	levelSign
)

var levels = map[string]int{
	"or": levelOr, "and": levelAnd, "is": levelIs,
	"=": levelComparison, "==": levelComparison, "<>": levelComparison, "!=": levelComparison,
	"<": levelComparison, "<=": levelComparison, ">": levelComparison, ">=": levelComparison,
	"not": levelPattern, "in": levelPattern, "between": levelPattern, "like": levelPattern, "ilike": levelPattern,
	"~~": levelOther, "~~*": levelOther, "!~~": levelOther, "!~~*": levelOther,
	"~": levelOther, "~*": levelOther, "!~": levelOther, "!~*": levelOther, "||": levelOther,
	"->": levelOther, "->>": levelOther, "#>": levelOther, "#>>": levelOther,
	"+": levelSum, "-": levelSum, "*": levelProduct, "/": levelProduct, "%": levelProduct,
}

// expression reads operators that bind more tightly than a level.
func (p *parser) expression(above int) expr.Expr {
	defer func(depth int) { p.depth = depth }(p.depth)
	p.depth++
	left := p.operand()
	for len(p.tokens) > 0 {
		op := strings.ToLower(p.tokens[0])
		level := levels[op]
		if (op == "||" || strings.HasPrefix(op, "->")) && p.dialect == SQLite {
			level = levelSign
		}
		if level <= above {
			break
		}
		p.tokens.Take()
		left = p.operation(left, op, level)
	}
	return left
}

func (p *parser) operation(left expr.Expr, op string, level int) expr.Expr {
	switch {
	case op == "or":
		return expr.AnyOf(left, p.expression(level))
	case op == "and":
		return expr.AllOf(left, p.expression(level))
	case op == "is":
		return p.is(left)
	case op == "||":
		return &expr.Call{Name: "CONCAT", Args: []expr.Expr{left, p.expression(level)}}
	case strings.HasPrefix(op, "->"), strings.HasPrefix(op, "#>"):
		return p.member(left, op)
	case level == levelComparison:
		return p.comparison(left, op)
	case op == "not":
		return p.predicate(left, strings.ToLower(p.tokens.Take()), true)
	case level <= levelOther:
		op, not := strings.CutPrefix(op, "!")
		return p.predicate(left, op, not)
	}
	p.depth++
	right := p.expression(level)
	l, r := p.typeOf(left), p.typeOf(right)
	_, interval := right.(*expr.Interval)
	switch {
	case interval && op == "+":
		return &expr.Call{Name: "DATE_ADD", Args: []expr.Expr{left, right}}
	case interval && op == "-":
		return &expr.Call{Name: "DATE_SUB", Args: []expr.Expr{left, right}}
	case !l.Kind().IsNumber() || !r.Kind().IsNumber():
		return p.refuse(op + " on anything but numbers")
	case op == "/" && l.IsInteger() && r.IsInteger():
		op = string(expr.IntDiv)
	case op == "/" && l.Kind() != value.KindFloat && r.Kind() != value.KindFloat && l.Scale < quotientPlaces:
		left = &expr.Cast{X: left, Type: value.Type{Base: value.TypeDecimal, Length: value.MaxPrecision, Scale: quotientPlaces}}
	}
	return &expr.Binary{Op: expr.Op(op), Left: left, Right: right}
}

func (p *parser) is(left expr.Expr) expr.Expr {
	not := p.tokens.Accept("not")
	for _, test := range []expr.Test{expr.IsNull, expr.IsTrue, expr.IsFalse} {
		if p.tokens.Accept(string(test)) {
			return &expr.Is{X: left, Test: test, Not: not}
		}
	}
	distinct := p.tokens.Accept("distinct", "from")
	same := &expr.Binary{Op: expr.NullSafeEq, Left: left, Right: p.expression(levelIs)}
	if distinct != not {
		return &expr.Unary{Op: expr.Not, X: same}
	}
	return same
}

func (p *parser) comparison(left expr.Expr, symbol string) expr.Expr {
	op := cmp.Or(map[string]expr.Op{"==": expr.Eq, "!=": expr.Ne}[symbol], expr.Op(symbol))
	if op == expr.Eq && p.tokens.Accept("any") || op == expr.Ne && p.tokens.Accept("all") {
		array, ok := p.operand().(*expr.Row)
		if !ok {
			return p.refuse("an array")
		}
		return &expr.In{X: left, List: array.Items, Not: op == expr.Ne}
	}
	right := p.expression(levelComparison)
	if op != expr.Eq && op != expr.Ne {
		p.checkOrdered(left, right)
	}
	return &expr.Binary{Op: op, Left: left, Right: right}
}

// checkOrdered refuses to order text as PostgreSQL does, which goes by the server's locale, and
// members of JSON as SQLite does, which goes by their types.
func (p *parser) checkOrdered(left, right expr.Expr) {
	unsure := p.dialect == PostgreSQL || p.extracted[left] && p.extracted[right]
	if unsure && p.typeOf(left).Kind() == value.KindText && p.typeOf(right).Kind() == value.KindText {
		p.refuse("the order of text")
	}
}

func (p *parser) predicate(left expr.Expr, op string, not bool) expr.Expr {
	switch op {
	case "null":
		return &expr.Is{X: left, Test: expr.IsNull, Not: not}
	case "in":
		p.expect("(")
		return &expr.In{X: left, List: p.list(")"), Not: not}
	case "between":
		low := p.expression(levelPattern)
		p.expect("and")
		p.checkOrdered(left, low)
		return &expr.Between{X: left, Low: low, High: p.expression(levelPattern), Not: not}
	}
	pattern, constant := textOf(p.expression(levelOther))
	like := op == "like" || op == "~~"
	switch {
	case !constant || p.dialect == SQLite && strings.Contains(pattern, `\`):
		return p.refuse("the pattern of " + strings.ToUpper(op))
	case like && p.dialect == PostgreSQL:
		return &expr.Like{X: left, Pattern: text(pattern), Not: not}
	case like || op == "ilike" || op == "~~*":
		lower := &expr.Call{Name: "LOWER", Args: []expr.Expr{left}}
		return &expr.Like{X: lower, Pattern: text(strings.ToLower(pattern)), Not: not}
	case op == "~*":
		pattern = "(?i)" + pattern
	case op != "~":
		return p.refuse(op)
	}
	// In PostgreSQL \b is a backspace.
	if _, err := regexp.Compile(pattern); err != nil || strings.Contains(strings.ToLower(pattern), `\b`) {
		return p.refuse("the pattern " + pattern)
	}
	// There a dot also matches a line break.
	if strings.Contains(escapes.ReplaceAllString(pattern, ""), ".") {
		pattern = "(?s)" + pattern
	}
	return &expr.Regexp{X: left, Pattern: text(pattern), Not: not}
}

var escapes = regexp.MustCompile(`\\.|\[[^\]]+\]`)

func (p *parser) list(end string) []expr.Expr {
	items := []expr.Expr{p.expression(0)}
	for p.tokens.Accept(",") {
		items = append(items, p.expression(0))
	}
	p.expect(end)
	return items
}

func (p *parser) operand() expr.Expr {
	switch {
	case p.depth > maxDepth:
		return p.refuse("so deep an expression")
	case p.tokens.Accept("not"):
		return &expr.Unary{Op: expr.Not, X: p.expression(levelNot)}
	case p.tokens.Accept("-"):
		return &expr.Unary{Op: expr.Neg, X: p.expression(levelProduct)}
	}
	e := p.primary()
	for p.tokens.Accept("::") {
		e = p.cast(e)
	}
	return e
}

func (p *parser) primary() expr.Expr {
	token := p.tokens.Take()
	word := strings.ToLower(token)
	switch {
	case token == "":
		return p.refuse("")
	case token == "(":
		e := p.expression(0)
		p.expect(")")
		return e
	case token[0] == '\'':
		return text(Unquote(token))
	case token[0] == '.' || token[0] >= '0' && token[0] <= '9':
		return p.number(token)
	case word == "null":
		return &expr.Literal{}
	case word == "true", word == "false":
		return &expr.Literal{Value: value.Bool(word == "true"), Bool: true}
	case word == "case":
		return p.caseOf()
	case word == "array" && p.tokens.Accept("["):
		return &expr.Row{Items: p.list("]")}
	case word == "current_timestamp", word == "current_date":
		return p.function(word, nil)
	case p.tokens.Accept("("):
		return p.call(Unquote(word))
	}
	if column, found := p.table.Column(Unquote(token)); found {
		return &expr.Column{Name: p.table.Columns[column].Name}
	}
	return p.refuse(token)
}

func (p *parser) number(digits string) expr.Expr {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return &expr.Literal{Value: value.Int(n)}
	}
	if v, err := value.ParseDecimal(digits); err == nil {
		return &expr.Literal{Value: v}
	}
	return p.refuse(digits)
}

func (p *parser) caseOf() expr.Expr {
	e := &expr.Case{}
	if !p.tokens.Accept("when") {
		e.Operand = p.expression(0)
		p.expect("when")
	}
	for more := true; more; more = p.tokens.Accept("when") {
		condition := p.expression(0)
		p.expect("then")
		e.Whens = append(e.Whens, expr.When{Cond: condition, Then: p.expression(0)})
	}
	if p.tokens.Accept("else") {
		e.Else = p.expression(0)
	}
	p.expect("end")
	return e
}

func text(s string) expr.Expr { return &expr.Literal{Value: value.Text(s)} }

func textOf(e expr.Expr) (string, bool) {
	literal, ok := e.(*expr.Literal)
	if !ok || literal.Value.Kind() != value.KindText {
		return "", false
	}
	return literal.Value.String(), true
}

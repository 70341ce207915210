// Package views reads CREATE VIEW, checks a view against the tables, and turns a stored
// one back into a logical query. The catalog holds a view as text, so that programs which
// never use SQL need no parser.
package views

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// DefaultDefiner is the definer of a view that no session has made.
const DefaultDefiner = "root@localhost"

// Create is a CREATE VIEW or an ALTER VIEW. Its view is a draft, for Scope.Define.
type Create struct {
	View                        schema.View
	Alter, Replace, IfNotExists bool
	// Database qualifies the view's name, and Databases are the qualifiers that its query had.
	Database  string
	Databases []string
}

// IsStep makes it a step of package ddl.
func (*Create) IsStep() {}

// parser reads the clauses around the query, of which the grammar knows only some.
type parser struct {
	script.Lexer
	st   script.Statement
	mode syntax.Mode
	err  error
}

// Parse reads a statement that creates or alters a view. Its errors name their line.
func Parse(st script.Statement, mode syntax.Mode) (*Create, error) {
	p := &parser{Lexer: script.NewLexer(st.Text), st: st, mode: mode}
	c := p.heading()
	if p.err != nil {
		return nil, p.err
	}
	body := script.Statement{}
	body.Line, body.Column = st.Place(p.Peek().Offset)
	var tokens []script.Token
	tokens, c.View.Check = p.query()
	if p.err != nil {
		return nil, p.err
	}
	body.Text = join(st.Text, tokens, p.portable)
	tree, err := syntax.Parse(body, syntax.Mode{})
	if err != nil {
		return nil, err
	}
	l := lower.New(tree)
	if _, isQuery := l.Statement(tree.Node).(*query.Select); !isQuery {
		return nil, syntax.Unexpected(body, 0)
	}
	c.Databases, c.View.Query = l.Databases, withoutDatabases(body.Text, tree, l.Databases)
	return c, syntax.AtLine(st, l.Err)
}

func (p *parser) fail() {
	if p.err == nil {
		p.err = syntax.Unexpected(p.st, p.Peek().Offset)
	}
}

func (p *parser) refuse(err error) { p.err = syntax.AtLine(p.st, err) }

func (p *parser) expect(words ...string) {
	if !p.Accept(words...) {
		p.fail()
	}
}

// oneOf reads one of some keywords.
func (p *parser) oneOf(words ...string) string {
	if !slices.Contains(words, p.Peek().Keyword()) {
		p.fail()
	}
	return p.Next().Keyword()
}

func (p *parser) isQuotedName(token script.Token) bool {
	return p.mode.ANSIQuotes && token.Kind == script.String && token.Text[0] == '"'
}

func (p *parser) name() string {
	if token := p.Peek(); token.Kind != script.Word && token.Kind != script.Name && !p.isQuotedName(token) {
		p.fail()
	}
	return p.Next().Value()
}

// heading reads up to the query.
func (p *parser) heading() *Create {
	c := &Create{View: schema.View{Algorithm: "UNDEFINED", Security: "DEFINER"}}
	c.Alter = p.oneOf("CREATE", "ALTER") == "ALTER"
	c.Replace = !c.Alter && p.Accept("OR", "REPLACE")
	if p.Accept("ALGORITHM", "=") {
		c.View.Algorithm = p.oneOf("UNDEFINED", "MERGE", "TEMPTABLE")
	}
	if p.Accept("DEFINER", "=") {
		c.View.Definer = p.definer()
	}
	if p.Accept("SQL", "SECURITY") {
		c.View.Security = p.oneOf("DEFINER", "INVOKER")
	}
	p.expect("VIEW")
	c.IfNotExists = !c.Alter && !c.Replace && p.Accept("IF", "NOT", "EXISTS")
	c.View.Name = p.name()
	if p.Accept(".") {
		c.Database, c.View.Name = c.View.Name, p.name()
	}
	if p.Accept("(") {
		for more := true; more; more = p.Accept(",") {
			c.View.Columns = append(c.View.Columns, p.name())
		}
		p.expect(")")
	}
	p.expect("AS")
	return c
}

// definer returns user@host, or "" for the current user.
func (p *parser) definer() string {
	if p.Accept("CURRENT_USER") || p.Accept("CURRENT_ROLE") {
		p.Accept("(", ")")
		return ""
	}
	user := p.Next().Value()
	if !p.Accept("@") {
		return user + "@%"
	}
	// A bare host, such as 127.0.0.1, is several tokens.
	token := p.Next()
	host := token.Value()
	for p.Peek().Offset == token.End() && p.Peek().Kind != script.End {
		token = p.Next()
		host += token.Value()
	}
	return user + "@" + host
}

// query returns the tokens of the query, and the check option that follows it.
func (p *parser) query() (tokens []script.Token, check string) {
	check = "NONE"
	for p.err == nil && p.Peek().Kind != script.End {
		switch token := p.Peek(); {
		case p.Accept("WITH", "CHECK", "OPTION"), p.Accept("WITH", "CASCADED", "CHECK", "OPTION"):
			check = "CASCADED"
		case p.Accept("WITH", "LOCAL", "CHECK", "OPTION"):
			check = "LOCAL"
		case token.Is("@"), token.Is("?"):
			p.refuse(fault.New(fault.ErrInvalid, "a view cannot hold a variable or a placeholder").Numbered(1351))
		case p.mode.PipesAsConcat && p.Accept("|", "|"):
			p.refuse(fault.New(fault.ErrUnsupported, "|| for joining text is not supported in a view; use CONCAT"))
		case p.mode.HighNot && token.Is("NOT"):
			p.refuse(syntax.Unsupported("NOT in a view under HIGH_NOT_PRECEDENCE"))
		case p.Accept(";"):
			if p.Peek().Kind != script.End {
				p.fail()
			}
		case check != "NONE", len(tokens) == syntax.MaxTokens:
			p.fail()
		default:
			tokens = append(tokens, p.Next())
		}
	}
	if len(tokens) == 0 {
		p.fail()
	}
	return tokens, check
}

// portable returns a token in the form that the default sql_mode reads alike.
func (p *parser) portable(_ int, token script.Token) string {
	if p.isQuotedName(token) {
		return sqltext.Name(token.Value())
	}
	return token.Text
}

func tokenize(text string) (tokens []script.Token) {
	for lex := script.NewLexer(text); lex.Peek().Kind != script.End; {
		tokens = append(tokens, lex.Next())
	}
	return tokens
}

// join writes each token of a text as spell gives it. It keeps the white space between
// them, and leaves comments out.
func join(text string, tokens []script.Token, spell func(int, script.Token) string) string {
	var out strings.Builder
	for i, token := range tokens {
		if i > 0 {
			gap := text[tokens[i-1].End():token.Offset]
			if strings.Trim(gap, " \t\r\n") != "" {
				gap = " "
			}
			out.WriteString(gap)
		}
		out.WriteString(spell(i, token))
	}
	return out.String()
}

// qualifiedTables collects the names of the tables that are written with a database.
type qualifiedTables map[[2]string]bool

func (q qualifiedTables) Enter(node ast.Node) (ast.Node, bool) {
	if table, ok := node.(*ast.TableName); ok {
		q[[2]string{table.Schema.O, table.Name.O}] = true
	}
	return node, false
}

func (qualifiedTables) Leave(node ast.Node) (ast.Node, bool) { return node, true }

// withoutDatabases takes qualifiers out of a query, so that it works under any name of its database.
func withoutDatabases(text string, tree *syntax.Tree, databases []string) string {
	tokens, tables, dropped := tokenize(text), qualifiedTables{}, map[int]bool{}
	tree.Node.Accept(tables)
	isDot := func(i int) bool { return i >= 0 && i < len(tokens) && tokens[i].Is(".") }
	for i := 0; i+2 < len(tokens); i++ {
		name := tokens[i].Value()
		qualifies := slices.Contains(databases, name) && isDot(i+1) && !isDot(i-1)
		if qualifies && (isDot(i+3) || tables[[2]string{name, tokens[i+2].Value()}]) {
			dropped[i], dropped[i+1] = true, true
		}
	}
	return join(text, tokens, func(i int, token script.Token) string {
		switch {
		case dropped[i]:
			return ""
		case dropped[i-1]:
			// After a dot, even a reserved word was a name.
			return sqltext.Name(token.Value())
		}
		return token.Text
	})
}

package lower

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Rows reads an INSERT ... VALUES a row at a time without the grammar, which is
// many times slower and builds a tree of the whole statement. A copy of a Rows
// goes on independently.
type Rows struct {
	// Head is the statement without its rows.
	Head query.Insert
	// Database qualifies the table's name, or is empty.
	Database string

	lex  script.Lexer
	mode syntax.Mode
	next script.Token
}

// Row is one list of values in parentheses.
type Row struct {
	// Start and End are its offsets in the statement.
	Start, End int
	// Plain says that it holds literals alone. Otherwise Values is incomplete,
	// and the grammar has to read the row.
	Plain  bool
	Values []expr.Literal
}

// ScanInsert reads the head of an INSERT or REPLACE with a VALUES list. It
// returns false for any other statement.
func ScanInsert(text string, mode syntax.Mode) (Rows, bool) {
	r := Rows{lex: script.NewLexer(text), mode: mode}
	if r.Head.Replace = r.lex.Accept("REPLACE"); !r.Head.Replace && !r.lex.Accept("INSERT") {
		return r, false
	}
	_ = r.lex.Accept("LOW_PRIORITY") || r.lex.Accept("DELAYED") || r.lex.Accept("HIGH_PRIORITY")
	r.Head.Ignore = !r.Head.Replace && r.lex.Accept("IGNORE")
	r.lex.Accept("INTO")
	if r.Head.Table = r.name(); r.lex.Accept(".") {
		r.Database, r.Head.Table = r.Head.Table, r.name()
	}
	if r.Head.Table == "" || !r.columns() || !r.lex.Accept("VALUES") && !r.lex.Accept("VALUE") {
		return r, false
	}
	r.next = r.lex.Next()
	return r, r.next.Is("(")
}

// name reads an identifier, or returns "".
func (r *Rows) name() string {
	if token := r.lex.Next(); token.Kind == script.Word || token.Kind == script.Name || r.isQuotedName(token) {
		// A copy, so that a name does not keep the whole statement in memory.
		return strings.Clone(token.Value())
	}
	return ""
}

func (r *Rows) isQuotedName(token script.Token) bool {
	return r.mode.ANSIQuotes && token.Kind == script.String && token.Text[0] == '"'
}

func (r *Rows) columns() bool {
	if !r.lex.Accept("(") || r.lex.Accept(")") {
		return true
	}
	for {
		name := r.name()
		if name == "" {
			return false
		}
		r.Head.Columns = append(r.Head.Columns, name)
		if !r.lex.Accept(",") {
			return r.lex.Accept(")")
		}
	}
}

// Next reads a row into row, reusing its Values. It returns false where the
// list of rows stops; Rest then tells whether that is the end of the statement.
func (r *Rows) Next(row *Row) bool {
	if !r.next.Is("(") {
		return false
	}
	*row = Row{Start: r.next.Offset, Plain: true, Values: row.Values[:0]}
	token := r.values(row)
	for depth := 1; ; token = r.lex.Next() {
		switch {
		case token.Kind == script.End, token.Kind == script.Unclosed:
			r.next = script.Token{Kind: script.Unclosed, Offset: token.Offset}
			return false
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		}
		if depth == 0 {
			break
		}
	}
	row.End = token.End()
	r.separator()
	return true
}

// separator passes what stands between two rows, or after the last.
func (r *Rows) separator() {
	switch r.next = r.lex.Next(); {
	case r.next.Is(","):
		if r.next = r.lex.Next(); !r.next.Is("(") {
			r.next.Kind = script.Unclosed
		}
	case r.next.Is("("):
		r.next.Kind = script.Unclosed
	case r.next.Is(";") && r.lex.Peek().Kind == script.End:
		r.next = r.lex.Next()
	}
}

// Rest returns the token after the rows: End, the start of a further clause,
// or Unclosed at a syntax error.
func (r *Rows) Rest() script.Token { return r.next }

// values reads literals and returns the first token that it has not used.
func (r *Rows) values(row *Row) script.Token {
	token := r.lex.Next()
	if token.Is(")") {
		return token
	}
	for {
		literal, ok := r.literal(&token)
		if ok {
			row.Values, token = append(row.Values, literal), r.lex.Next()
		}
		if !ok || !token.Is(",") {
			row.Plain = ok && token.Is(")")
			return token
		}
		token = r.lex.Next()
	}
}

// literal reads the literal that starts with token, and leaves token at the
// last one that it has taken from the lexer.
func (r *Rows) literal(token *script.Token) (expr.Literal, bool) {
	switch token.Kind {
	case script.String:
		return expr.Literal{Value: value.Text(token.Value())}, !r.isQuotedName(*token)
	case script.Number:
		return number(token.Text)
	case script.Word:
		return r.word(token)
	default:
		if !token.Is("-") {
			return expr.Literal{}, false
		}
		if *token = r.lex.Next(); token.Kind != script.Number {
			return expr.Literal{}, false
		}
		return number("-" + token.Text)
	}
}

func (r *Rows) word(token *script.Token) (expr.Literal, bool) {
	word := *token
	switch {
	case word.Is("NULL"):
		return expr.Literal{}, true
	case word.Is("TRUE"), word.Is("FALSE"):
		return expr.Literal{Value: value.Bool(word.Is("TRUE")), Bool: true}, true
	case strings.HasPrefix(word.Text, "0x"):
		bytes, err := hex.DecodeString(word.Text[2:])
		return expr.Literal{Value: value.Bytes(string(bytes)), Hex: true}, err == nil && len(bytes) > 0
	}
	if *token = r.lex.Next(); token.Kind != script.String || token.Text[0] != '\'' {
		return expr.Literal{}, false
	}
	switch joined := token.Offset == word.End(); {
	case word.Is("_binary"):
		return expr.Literal{Value: value.Bytes(token.Value())}, true
	case word.Is("N") && joined, word.Is("_utf8"), word.Is("_utf8mb4"):
		return expr.Literal{Value: value.Text(token.Value())}, true
	case word.Is("X") && joined:
		bytes, err := hex.DecodeString(token.Text[1 : len(token.Text)-1])
		return expr.Literal{Value: value.Bytes(string(bytes))}, err == nil
	}
	return expr.Literal{}, false
}

// longestPlainNumber leaves numbers that may be rounded or refused to the grammar.
const longestPlainNumber = 38

func number(text string) (expr.Literal, bool) {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return expr.Literal{Value: value.Int(n)}, true
		}
		n, err := strconv.ParseUint(text, 10, 64)
		return expr.Literal{Value: value.Uint(n)}, err == nil
	}
	if strings.ContainsAny(text, "eE") {
		f, err := strconv.ParseFloat(text, 64)
		return expr.Literal{Value: value.Float(f)}, err == nil
	}
	v, err := value.ParseDecimal(text)
	return expr.Literal{Value: v}, err == nil && len(text) <= longestPlainNumber
}

// PlainInsert returns the whole statement if it has nothing but literals, and
// no more of them than the grammar would take.
func (r *Rows) PlainInsert() (*query.Insert, bool) {
	insert, count := r.Head, 0
	for row := (Row{}); r.Next(&row); row.Values = make([]expr.Literal, 0, len(row.Values)) {
		if count += 1 + len(row.Values); !row.Plain || count > syntax.MaxTokens {
			return nil, false
		}
		values := make([]expr.Expr, len(row.Values))
		for i := range values {
			values[i] = &row.Values[i]
		}
		insert.Rows = append(insert.Rows, values)
	}
	return &insert, r.Rest().Kind == script.End
}

package lower

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// mostLiterals bounds those of a Shape. Longer lists have a quicker way past the parser.
const mostLiterals = 99

// Shape is a statement with placeholders for the literals that vary from one use to the next: those
// that conditions compare with, and that writes store. Any literal that can name a result's column,
// decide its type or be a position stays in the text, as does a LIMIT.
type Shape struct {
	Text     string
	Literals []expr.Literal
}

// ShapeOf finds the shape of a query or a write, without parsing it. It reports false
// for any other statement, and for one that would gain nothing.
func ShapeOf(text string, mode syntax.Mode) (Shape, bool) {
	s := shaper{source: text, mode: mode, lex: script.NewLexer(text)}
	switch verb := s.lex.Peek(); {
	case isOneOf(verb, "INSERT", "REPLACE"):
		if isPlainInsert(text, mode) {
			return Shape{}, false
		}
		s.inserts = true
	case !isOneOf(verb, "SELECT", "UPDATE", "DELETE", "WITH"):
		return Shape{}, false
	}
	s.text.Grow(len(text))
	for token := s.lex.Next(); token.Kind != script.End; token = s.lex.Next() {
		// The planner reads the literal that a MATCH is compared with.
		if isOneOf(token, "?", "@", "MATCH") || len(s.literals) > mostLiterals {
			return Shape{}, false
		}
		s.take(token)
	}
	s.text.WriteString(text[s.copied:])
	return Shape{Text: s.text.String(), Literals: s.literals}, len(s.literals) > 0
}

// isPlainInsert reports whether an INSERT looks like one that needs no parser.
func isPlainInsert(text string, mode syntax.Mode) bool {
	var first Row
	rows, ok := ScanInsert(text, mode)
	return ok && rows.Next(&first) && first.Plain && rows.Rest().Kind != script.Word
}

func isOneOf(token script.Token, words ...string) bool { return slices.ContainsFunc(words, token.Is) }

// clause is the part of a statement that a token is in.
type clause uint8

const (
	inCondition clause = iota
	inAssignments
	inRows
	// inList is within the parentheses of an IN or of a row.
	inList
	// inResult is a select list, or what is matched with one. belowResult is within its parentheses.
	inResult
	belowResult
)

type shaper struct {
	source string
	mode   syntax.Mode
	lex    script.Lexer
	// inserts is set for an INSERT or a REPLACE. In other statements, VALUES is a query.
	inserts bool
	// previous are the latest two tokens, the last first.
	previous [2]script.Token
	clause   clause
	// outer has the clauses around the open parentheses.
	outer []clause
	// between is set from a BETWEEN until its AND has been passed.
	between bool

	text     strings.Builder
	copied   int
	literals []expr.Literal
}

func (s *shaper) take(token script.Token) {
	switch {
	case token.Is("("):
		s.outer = append(s.outer, s.clause)
		s.clause = s.innerClause()
	case token.Is(")") && len(s.outer) > 0:
		last := len(s.outer) - 1
		s.clause, s.outer = s.outer[last], s.outer[:last]
	case token.Kind == script.Word:
		if s.clause != belowResult && !s.previous[0].Is(".") {
			s.follow(token)
		}
	case s.clause < inResult && s.expectsValue():
		token = s.lift(token)
	}
	s.between = token.Is("BETWEEN") || s.between && !s.previous[0].Is("AND")
	s.previous = [2]script.Token{token, s.previous[0]}
}

func (s *shaper) innerClause() clause {
	switch {
	case s.clause >= inResult:
		return belowResult
	case s.clause == inRows, s.previous[0].Is("IN"):
		return inList
	}
	return inCondition
}

// follow notes a word that may start a clause.
func (s *shaper) follow(word script.Token) {
	switch {
	case isOneOf(word, "SELECT", "GROUP", "ORDER", "HAVING", "WINDOW", "RETURNING"), word.Is("VALUES") && !s.inserts:
		s.clause = inResult
	case isOneOf(word, "FROM", "WHERE", "ON"):
		s.clause = inCondition
	case s.clause != inCondition || len(s.outer) > 0:
	case word.Is("SET"), word.Is("UPDATE") && s.previous[0].Is("KEY"):
		s.clause = inAssignments
	case word.Is("VALUES"):
		s.clause = inRows
	}
}

// expectsValue reports whether a literal that came next would be compared or stored.
func (s *shaper) expectsValue() bool {
	last, before := s.previous[0], s.previous[1]
	switch {
	case isOneOf(last, "<", ">"):
		// These also end ->, << and >>.
		return !before.Is("-") && !before.Is(last.Text)
	case isOneOf(last, "(", ","):
		return s.clause == inList
	case isOneOf(last, "+", "-"):
		return s.clause == inAssignments
	}
	return isOneOf(last, "=", "BETWEEN", "LIKE") || s.between && last.Is("AND")
}

// lift replaces the literal that starts with a token, if there is one and it is a whole operand.
// It returns the last token that it has read.
func (s *shaper) lift(first script.Token) script.Token {
	ahead, last := s.lex, first
	if first.Is("-") {
		last = ahead.Next()
	}
	literal, ok := s.literal(last, first.Is("-"))
	if !ok || !endsOperand(ahead.Peek()) {
		return first
	}
	s.text.WriteString(s.source[s.copied:first.Offset])
	s.text.WriteString(" ? ")
	s.lex, s.copied, s.literals = ahead, last.End(), append(s.literals, literal)
	return last
}

func (s *shaper) literal(token script.Token, negative bool) (expr.Literal, bool) {
	const mostDigits = 18
	switch {
	case token.Kind == script.Number && len(token.Text) <= mostDigits && !strings.ContainsAny(token.Text, "eE"):
		if negative {
			return number("-" + token.Text)
		}
		return number(token.Text)
	case token.Kind != script.String || token.Text[0] != '\'' || negative || !utf8.ValidString(token.Text):
		return expr.Literal{}, false
	}
	// No index serves a pattern that starts with a wildcard, which the planner must see.
	unbounded := s.previous[0].Is("LIKE") && strings.ContainsAny(token.Text[1:2], "%_'")
	return *quoted(token.Value(), s.mode), !unbounded
}

func endsOperand(next script.Token) bool {
	if next.Kind == script.Word {
		return !isOneOf(next, "COLLATE", "DIV", "MOD")
	}
	return next.Kind == script.End || isOneOf(next, ")", ",", ";")
}

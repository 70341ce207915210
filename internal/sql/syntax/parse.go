// Package syntax parses one MySQL or MariaDB statement with TiDB's grammar. It
// first rewrites what that grammar lacks, and reports a failure at its place in
// the text as it was written.
package syntax

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // The parser's literal nodes, for use outside TiDB.

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
)

// Limits that keep the parser's time, memory and stack small.
const (
	MaxTokens  = 1_000_000
	MaxNesting = 200 // of parentheses
	// maxDigits is the longest exact number that the parser's decimals hold.
	maxDigits = 72
)

// Mode holds the parts of sql_mode that change how text is read.
type Mode struct {
	ANSIQuotes    bool
	PipesAsConcat bool
	RealAsFloat   bool
	// HighNot makes NOT bind as tightly as ! does.
	HighNot bool
	// Zone is that of the times in a table's definition.
	Zone value.Zone
	// Collation is that of literals, or 0 for the usual one. Under Binary they are bytes.
	Collation value.Collation
	Binary    bool
}

// Tree is a parsed statement, with what the grammar could not carry.
type Tree struct {
	Node ast.StmtNode
	// Mode is that in which it was read.
	Mode Mode
	// Unserved names the collations for which others stand in.
	Unserved []string
	// Returning has the list of RETURNING as a query, or is nil.
	Returning ast.StmtNode
	// RowAlias is empty unless an INSERT names its new row.
	RowAlias RowAlias
	// Params are the offsets that the placeholder nodes have, in order.
	Params []int
	// Lists has, by the offset of the placeholder that stands for it, the text of each long IN list.
	Lists map[int]string
	// OrReplace marks CREATE OR REPLACE.
	OrReplace bool
	// IfExists marks ALTER TABLE IF EXISTS.
	IfExists bool
	// Optional holds the lower-case names of the constraints that are dropped IF EXISTS.
	Optional map[string]bool
	// UnlessPresent holds those of the keys and checks that are added IF NOT EXISTS, where the grammar lacks that.
	UnlessPresent map[string]bool
	// RedisKeys marks SHOW REDIS KEYS FROM, which is parsed as SELECT * FROM.
	RedisKeys bool
	// Types gives, by lower-case name, the columns that were parsed as BLOB in
	// place of a type that the grammar lacks.
	Types map[string]value.Base
	// Into lists the variables of SELECT ... INTO, and Assigned those that := assigns, in lower case.
	Into       []string
	Assigned   map[string]bool
	JSONTables []JSONTable
	// Omitted names the features that were taken out and that change meaning.
	Omitted []string

	// windows is set if the statement has one. Only then does the grammar reserve RANK, LEAD and the like.
	windows bool
	// The parser's text had the tokens of rewriter at starts.
	rewriter *rewriter
	starts   []int
}

// Written returns a part of the parser's text as it was before any rewriting.
func (t *Tree) Written(offset, length int) string {
	first, _ := slices.BinarySearch(t.starts, offset+1)
	end, _ := slices.BinarySearch(t.starts, offset+length)
	var out strings.Builder
	for i := max(0, first-1); i < end; i++ {
		if i >= first {
			out.WriteString(t.rewriter.gap(i))
		}
		out.WriteString(t.rewriter.tokens[i].Text)
	}
	return out.String()
}

// WrittenOffset returns where the token at an offset of the parser's text was written.
func (t *Tree) WrittenOffset(offset int) int {
	after, _ := slices.BinarySearch(t.starts, offset+1)
	return t.rewriter.at(after - 1).Offset
}

var parsers = sync.Pool{New: func() any { return parser.New() }}

// Parse reads exactly one statement. Its errors name their line.
func Parse(st script.Statement, mode Mode) (*Tree, error) {
	r, err := tokenize(st)
	if err != nil {
		return nil, err
	}
	if err := r.bridge(); err != nil {
		return nil, err
	}
	for {
		source, starts := r.source()
		err := r.tree.parse(source, mode)
		if err == nil {
			for i, token := range r.tokens {
				if token.Is("?") {
					r.tree.Params = append(r.tree.Params, starts[i])
				}
			}
			r.tree.Lists, r.tree.Mode = r.listsAt(starts), mode
			r.tree.rewriter, r.tree.starts = r, starts
			return &r.tree, nil
		}
		offset, placed := failedAt(err, source)
		if !placed {
			return nil, AtLine(st, fault.New(fault.ErrInvalid, "%s", plainMessage(err)).Numbered(numberOf(err)))
		}
		i, exact := slices.BinarySearch(starts, offset)
		if !exact && offset < len(source) {
			i--
		}
		if !r.quoteName(i) && !r.quoteName(i-1) {
			return nil, r.explain(i)
		}
	}
}

func (t *Tree) parse(source string, mode Mode) (err error) {
	defer func() {
		// The grammar's actions assert types freely, and input must not end a program.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the statement cannot be read: %v", cause)
		}
	}()
	p, _ := parsers.Get().(*parser.Parser)
	p.EnableWindowFunc(t.windows)
	p.SetSQLMode(mode.bits())
	nodes, _, err := p.ParseSQL(source)
	if err == nil {
		t.Node = nodes[0]
		ast.SetFlag(t.Node)
	}
	if err == nil && len(nodes) > 1 {
		t.Returning = nodes[1]
	}
	if len(source) < 1<<16 {
		parsers.Put(p)
	}
	return err
}

func (m Mode) bits() mysql.SQLMode {
	var bits mysql.SQLMode
	if m.ANSIQuotes {
		bits |= mysql.ModeANSIQuotes
	}
	if m.PipesAsConcat {
		bits |= mysql.ModePipesAsConcat
	}
	if m.RealAsFloat {
		bits |= mysql.ModeRealAsFloat
	}
	if m.HighNot {
		bits |= mysql.ModeHighNotPrecedence
	}
	return bits
}

// rewriter holds a statement's tokens and the text that replaces some of them.
type rewriter struct {
	st     script.Statement
	tokens []script.Token
	edits  map[int]string
	tree   Tree
	// lists are the positions of the tokens that are whole lists, and counted includes their items.
	lists   []int
	counted int
	// closings holds the results of closing, once one is needed.
	closings []int
}

func tokenize(st script.Statement) (*rewriter, error) {
	r := &rewriter{st: st, edits: map[int]string{}, tokens: make([]script.Token, 0, min(len(st.Text)/3, 1024))}
	lex, depth := script.NewLexer(st.Text), 0
	for token := lex.Next(); token.Kind != script.End; token = lex.Next() {
		switch {
		case token.Is(";"):
			for lex.Accept(";") {
			}
			if next := lex.Peek(); next.Kind != script.End {
				return nil, At(st, next.Offset, fault.ErrInvalid, "a second statement starts here; send one at a time")
			}
			continue
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		}
		if err := r.checkToken(token, depth); err != nil {
			return nil, err
		}
		r.tokens = append(r.tokens, token)
		r.counted++
		r.takeList(&lex)
	}
	if len(r.tokens) == 0 {
		return nil, AtLine(st, fault.New(fault.ErrInvalid, "the statement is empty").Numbered(fault.EmptyQuery))
	}
	return r, nil
}

func (r *rewriter) checkToken(token script.Token, depth int) error {
	switch {
	case token.Kind == script.Unclosed:
		return At(r.st, token.Offset, fault.ErrInvalid, "syntax error: a quote or comment is not closed")
	case (token.Kind == script.Word || token.Kind == script.Name) && !utf8.ValidString(token.Text):
		// The parser would put question marks in its place.
		return At(r.st, token.Offset, fault.ErrInvalid, "the name %.64q %s", token.Value(), value.NotUTF8)
	case depth > MaxNesting:
		return At(r.st, token.Offset, fault.ErrLimit, "parentheses are nested more than %d deep", MaxNesting)
	case r.counted >= MaxTokens:
		return AtLine(r.st, fault.New(fault.ErrLimit, "the statement has more than %d words and symbols", MaxTokens))
	case token.Kind == script.Number && !fitsParser(token.Text):
		return At(r.st, token.Offset, fault.ErrLimit, "a number has more than %d digits; write it with an exponent", maxDigits)
	}
	return nil
}

func fitsParser(number string) bool {
	return len(number) <= maxDigits || strings.ContainsAny(number, "eE")
}

// source returns the text for the parser, and where each token starts in it.
// Comments are left out, so that the parser cannot read them in its own way.
func (r *rewriter) source() (string, []int) {
	var out strings.Builder
	out.Grow(len(r.st.Text))
	starts := make([]int, len(r.tokens))
	for i := range r.tokens {
		out.WriteString(r.gap(i))
		starts[i] = out.Len()
		out.WriteString(r.text(i))
	}
	return out.String(), starts
}

// gap returns the white space before a token; one space stands for comments.
func (r *rewriter) gap(i int) string {
	if i == 0 {
		return ""
	}
	gap := r.st.Text[r.tokens[i-1].End():r.tokens[i].Offset]
	if strings.Trim(gap, " \t\r\n") != "" {
		return " "
	}
	return gap
}

// text returns a token as the parser will see it.
func (r *rewriter) text(i int) string {
	if text, ok := r.edits[i]; ok {
		return text
	}
	return r.at(i).Text
}

// at returns a token, or an End token for a position outside the statement.
func (r *rewriter) at(i int) script.Token {
	if i < 0 || i >= len(r.tokens) {
		return script.Token{Offset: len(r.st.Text)}
	}
	return r.tokens[i]
}

// match reports whether the given keywords or symbols start at token i.
func (r *rewriter) match(i int, words ...string) bool {
	for n, word := range words {
		if !r.at(i + n).Is(word) {
			return false
		}
	}
	return true
}

// skip returns the position after the given words if they start at i, else i.
func (r *rewriter) skip(i int, words ...string) int {
	if r.match(i, words...) {
		return i + len(words)
	}
	return i
}

func (r *rewriter) drop(i, count int) {
	for n := range count {
		r.edits[i+n] = ""
	}
}

// closing returns the position of the parenthesis that closes the first one at
// or after i, or the number of tokens.
func (r *rewriter) closing(i int) int {
	if r.closings == nil {
		r.closings = make([]int, len(r.tokens))
		next, unopened := len(r.tokens), []int(nil)
		for j, token := range slices.Backward(r.tokens) {
			if token.Is(")") {
				next, unopened = j, append(unopened, j)
			} else if last := len(unopened) - 1; token.Is("(") && last >= 0 {
				next, unopened = unopened[last], unopened[:last]
			} else if token.Is("(") {
				next = len(r.tokens)
			}
			r.closings[j] = next
		}
	}
	return r.closings[i]
}

// Keywords returns the reserved words of the grammar, in upper case.
func Keywords() []string {
	var words []string
	for _, keyword := range parser.Keywords {
		if keyword.Reserved && !unreserved[keyword.Word] {
			words = append(words, keyword.Word)
		}
	}
	return words
}

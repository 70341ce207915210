// Package script cuts MySQL text into statements and tokens. It knows quotes,
// comments and the client's DELIMITER command, and nothing of the grammar.
package script

import (
	"strings"
	"unicode/utf8"
)

// MaxStatement is the size in bytes of the longest statement.
const MaxStatement = 64 << 20

// Statement is the text of one statement and its place in the input.
type Statement struct {
	// Text has no delimiter and no leading comment. Version comments are kept.
	Text string
	// Line and Column, counted from 1, are where Text starts.
	Line, Column int
	// Terminated is false if the input ended before a delimiter did, which in
	// a dump is a sign that the file was cut off.
	Terminated bool
}

// Text returns sql, unchanged, as a statement that starts on line 1.
func Text(sql string) Statement {
	return Statement{Text: sql, Line: 1, Column: 1, Terminated: true}
}

// Place returns the line and the column, in characters, of a byte of Text.
func (s Statement) Place(offset int) (line, column int) {
	before := s.Text[:min(offset, len(s.Text))]
	line, column = s.Line, s.Column
	if i := strings.LastIndexByte(before, '\n'); i >= 0 {
		line, column, before = line+strings.Count(before, "\n"), 1, before[i+1:]
	}
	return line, column + utf8.RuneCountInString(before)
}

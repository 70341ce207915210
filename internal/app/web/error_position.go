package web

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/sql/script"
)

// errorPosition is the place of an error in a script.
type errorPosition struct {
	// Line and Column count from 1, in characters.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Word is what stands there, between some of the line's text.
	Before string `json:"before"`
	Word   string `json:"word"`
	After  string `json:"after"`
}

var (
	errorStart   = regexp.MustCompile(`^line (\d+)(?:, column (\d+))?: `)
	quotedPart   = regexp.MustCompile(`'([^']*)'`)
	functionName = regexp.MustCompile(`^(?:the function )?([A-Z][A-Z_\d]+) `)
)

// locate words a statement's error, and finds its place. That is the statement's start if nothing points further.
func locate(st script.Statement, err error) (string, *errorPosition) {
	var tokens []script.Token
	for lex := script.NewLexer(st.Text); lex.Peek().Kind != script.End; {
		tokens = append(tokens, lex.Next())
	}
	message, offset := err.Error(), -1
	if start := errorStart.FindStringSubmatch(message); start != nil {
		if message = message[len(start[0]):]; start[2] != "" {
			offset = offsetAt(st, start[1], start[2])
		}
	}
	if offset < 0 {
		offset = offendingOffset(tokens, err)
	}
	at := positionAt(st, tokens, max(offset, 0))
	if offset < 0 {
		return fmt.Sprintf("the statement that starts on line %d: %s", st.Line, message), at
	}
	return fmt.Sprintf("line %d, column %d: %s", at.Line, at.Column, message), at
}

func offsetAt(st script.Statement, lineText, columnText string) int {
	line, _ := strconv.Atoi(lineText)
	column, _ := strconv.Atoi(columnText)
	atLine, atColumn := st.Line, st.Column
	for offset, character := range st.Text {
		if atLine == line && atColumn >= column {
			return offset
		}
		if atColumn++; character == '\n' {
			atLine, atColumn = atLine+1, 1
		}
	}
	return len(st.Text)
}

// offendingOffset returns the offset of the name or value that an error is about, or -1.
func offendingOffset(tokens []script.Token, err error) int {
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return -1
	}
	quoted := quotedPart.FindAllStringSubmatch(fault.ReportOf(err, "").Message, 2)
	var found []int
	switch function := functionName.FindStringSubmatch(failure.Message); {
	case failure.Number == fault.NoSuchTable:
		found = occurrences(tokens, failure.Table)
	case (failure.Number == fault.UnknownColumn || failure.Number == fault.AmbiguousColumn) && len(quoted) > 0:
		found = occurrences(tokens, strings.Split(quoted[0][1], ".")...)
		found = inClause(tokens, found, failure.Message)
	case function != nil:
		found = occurrences(tokens, function[1])
	case len(quoted) > 0:
		// A value is to blame only if no other looks like it.
		if found = occurrences(tokens, quoted[0][1]); len(found) > 1 {
			return -1
		}
	}
	if len(found) == 0 {
		return -1
	}
	return found[0]
}

// occurrences returns the offsets at which a name stands with just these parts.
func occurrences(tokens []script.Token, parts ...string) (offsets []int) {
	for i := 0; i+2*len(parts)-1 <= len(tokens); i++ {
		matches := i == 0 || !tokens[i-1].Is(".")
		for j, part := range parts {
			matches = matches && strings.EqualFold(tokens[i+2*j].Value(), part) && (j == 0 || tokens[i+2*j-1].Is("."))
		}
		if matches {
			offsets = append(offsets, tokens[i].Offset)
		}
	}
	return offsets
}

var clauseName = regexp.MustCompile(` in (WHERE|ON|GROUP|HAVING|ORDER)\b`)

// inClause leaves out the offsets before the clause that a message names.
func inClause(tokens []script.Token, offsets []int, message string) []int {
	clause := clauseName.FindStringSubmatch(message)
	start := slices.IndexFunc(tokens, func(t script.Token) bool { return clause != nil && t.Is(clause[1]) })
	return slices.DeleteFunc(offsets, func(offset int) bool { return start >= 0 && offset < tokens[start].Offset })
}

func positionAt(st script.Statement, tokens []script.Token, offset int) *errorPosition {
	const around = 60
	end := offset
	if at := slices.IndexFunc(tokens, func(t script.Token) bool { return t.End() > offset }); at >= 0 {
		end = tokens[at].End()
	}
	before := []rune(st.Text[strings.LastIndexByte(st.Text[:offset], '\n')+1 : offset])
	start := func(text string) string {
		line, _, _ := strings.Cut(text, "\n")
		return fmt.Sprintf("%.*s", around, line)
	}
	s := &errorPosition{Before: string(before[max(0, len(before)-around):]), Word: start(st.Text[offset:end]), After: start(st.Text[end:])}
	s.Line, s.Column = st.Place(offset)
	return s
}

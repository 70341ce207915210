package syntax

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
)

// AtLine returns err with the line of the statement in front, or nil.
func AtLine(st script.Statement, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", st.Line, err)
}

// At returns an error that names the line and column of a byte of st. What is invalid there is a syntax error.
func At(st script.Statement, offset int, kind error, format string, args ...any) error {
	line, column := st.Place(offset)
	err := fault.New(kind, format, args...)
	if errors.Is(kind, fault.ErrInvalid) {
		_ = err.Numbered(fault.Syntax)
	}
	return fmt.Errorf("line %d, column %d: %w", line, column, err)
}

// Unsupported returns the refusal of a construct, which is named in the singular.
func Unsupported(format string, args ...any) error {
	return fault.New(fault.ErrUnsupported, format+" is not supported", args...)
}

// Unexpected returns the syntax error for the text that starts at an offset.
func Unexpected(st script.Statement, offset int) error {
	if offset >= len(st.Text) {
		return At(st, offset, fault.ErrInvalid, "syntax error: the statement ends too early")
	}
	near, _, _ := strings.Cut(st.Text[offset:], "\n")
	return At(st, offset, fault.ErrInvalid, "syntax error near %s", value.Text(near).Brief())
}

var (
	nearPattern   = regexp.MustCompile(`^line \d+ column \d+ near "`)
	lengthPattern = regexp.MustCompile(`\(total length (\d+)\)$`)
	codePattern   = regexp.MustCompile(`^\[\w+:(\d+)\]`)
)

// failedAt finds where the parser gave up. Its message quotes the rest of the
// source, or the start and the length of the rest.
func failedAt(err error, source string) (offset int, ok bool) {
	message := err.Error()
	head := nearPattern.FindString(message)
	if head == "" {
		return 0, false
	}
	if m := lengthPattern.FindStringSubmatch(message); m != nil {
		n, _ := strconv.Atoi(m[1])
		return max(0, len(source)-n), true
	}
	quoted := message[len(head):]
	for n := min(len(quoted)-1, len(source)); n > 0; n-- {
		if quoted[n] == '"' && strings.HasSuffix(source, quoted[:n]) {
			return len(source) - n, true
		}
	}
	return len(source), true
}

// plainMessage returns a message of the parser on one line, without its code.
func plainMessage(err error) string {
	message := strings.Join(strings.Fields(codePattern.ReplaceAllString(err.Error(), "")), " ")
	if strings.HasPrefix(message, "You have an error in your SQL syntax") {
		return "syntax error"
	}
	return fmt.Sprintf("%.200s", message)
}

// numberOf returns the code of a message of the parser where it is one of MariaDB's for a wrong name or size.
func numberOf(err error) uint16 {
	if m := codePattern.FindStringSubmatch(err.Error()); m != nil && sharedCodes[m[1]] {
		return uint16(value.Text(m[1]).Uint64())
	}
	return fault.Syntax
}

var sharedCodes = Words("1115 1221 1253 1273 1367 1425 1426 1427")

// missing lists valid MySQL or MariaDB syntax at which the grammar stops.
var missing = []struct {
	words []string
	name  string
}{
	{[]string{")", "OVER"}, "this window function"},
	{[]string{"RETURNING"}, "RETURNING"},
	{[]string{"SOUNDS", "LIKE"}, "SOUNDS LIKE"},
	{[]string{"SYSTEM", "VERSIONING"}, "SYSTEM VERSIONING"},
	{[]string{"FOR", "SYSTEM_TIME"}, "FOR SYSTEM_TIME"},
	{[]string{"PERIOD", "FOR"}, "PERIOD FOR"},
	{[]string{"ROWS", "EXAMINED"}, "LIMIT ROWS EXAMINED"},
	{[]string{":", "="}, "an assignment as an operand without parentheses"},
	{[]string{"ALTER", "IGNORE"}, "ALTER IGNORE"},
}

// explain returns the error for a parse that failed at token i.
func (r *rewriter) explain(i int) error {
	for _, feature := range missing {
		// The grammar may have taken up to two of the words for a name and an alias.
		for start := i - 2; start <= i; start++ {
			if r.match(start, feature.words...) {
				return r.unsupported(start, feature.name)
			}
		}
	}
	if name := r.missingInExpression(i); name != "" {
		return r.unsupported(i, name)
	}
	return Unexpected(r.st, r.at(i).Offset)
}

var (
	truths     = Words("TRUE FALSE UNKNOWN")
	arithmetic = Words("+ - * / % & | ^ DIV MOD")
	patterns   = Words("LIKE REGEXP RLIKE")
)

// missingInExpression names the valid part of an expression at which the grammar
// stopped, or gives "".
func (r *rewriter) missingInExpression(i int) string {
	token, function := r.at(i), r.at(r.opening(i)-1).Keyword()
	switch word := token.Keyword(); {
	case r.match(i-1, "DOUBLE", "(") && (function == "CAST" || function == "CONVERT"):
		return "CAST to DOUBLE(m,d)"
	case truths[r.at(i-1).Keyword()] && (r.match(i-2, "IS") || r.match(i-3, "IS", "NOT")) &&
		(word == "IS" || token.Kind == script.Symbol && strings.ContainsAny(token.Text, "=<>")):
		return "comparing IS " + r.at(i-1).Keyword() + " without parentheses"
	case arithmetic[strings.ToUpper(token.Text)] && patterns[r.at(i-2).Keyword()]:
		return "arithmetic without parentheses after " + r.at(i-2).Keyword()
	}
	return ""
}

// opening returns the position of the parenthesis that encloses token i, or -1.
func (r *rewriter) opening(i int) int {
	for j := i - 1; j >= 0; j-- {
		if r.match(j, "(") && r.closing(j) >= i {
			return j
		}
	}
	return -1
}

func (r *rewriter) unsupported(i int, name string) error {
	return At(r.st, r.at(i).Offset, fault.ErrUnsupported, "%v", Unsupported("%s", name))
}

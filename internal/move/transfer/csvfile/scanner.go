package csvfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// maxRecord bounds one record, so that an unclosed quote does not read a huge
// file into memory.
const maxRecord = 64 << 20

// Field is one cell of a record.
type Field struct {
	Text   string
	Quoted bool
	// Kind is set by a source that knows it, as a workbook does.
	Kind stage.Kind
}

// Record is one row of a file.
type Record struct {
	// Line is where the record starts, and Lines how many it has.
	Line, Lines int
	Fields      []Field
	// Raw is the record's text without its last line end.
	Raw string
	// Problem is what is wrong with the record's syntax, and Column the field,
	// from 1, where it is. Reading can go on after such a record.
	Problem string
	Column  int
	// Unended says that the file ends with no line end after the record, and
	// OpenQuote that it ends inside one of the record's quotes.
	Unended, OpenQuote bool
}

// filled counts the fields that hold something.
func (r *Record) filled() int {
	count := 0
	for _, field := range r.Fields {
		if strings.TrimSpace(field.Text) != "" {
			count++
		}
	}
	return count
}

// indent counts the fields before the first that holds something.
func (r *Record) indent() int {
	return slices.IndexFunc(r.Fields, func(field Field) bool { return strings.TrimSpace(field.Text) != "" })
}

// empty reports whether the record is only separators and spaces. A lone ""
// is a value: the empty text in a file of one column.
func (r *Record) empty() bool {
	for _, field := range r.Fields {
		if field.Text != "" && (field.Quoted || strings.TrimSpace(field.Text) != "") {
			return false
		}
	}
	return r.Problem == "" && (len(r.Fields) > 1 || !r.Fields[0].Quoted)
}

// scanner splits text into records. encoding/csv cannot serve: it does not say
// which fields were quoted, rewrites CRLF inside them, and knows no lone CR.
type scanner struct {
	in        *bufio.Reader
	separator byte
	// plain makes quotes ordinary characters.
	plain  bool
	line   int
	buffer []byte
}

// readLine appends the next line, with its end, to the buffer. It returns
// io.EOF only if there was nothing left.
func (s *scanner) readLine() error {
	start := len(s.buffer)
	for {
		if _, err := s.in.Peek(1); err != nil {
			if errors.Is(err, io.EOF) && len(s.buffer) > start {
				s.line++
				return nil
			}
			return err
		}
		window, _ := s.in.Peek(min(s.in.Buffered(), 4096))
		end := lineEnd(window)
		if end >= 0 {
			window = window[:end+1]
		}
		s.buffer = append(s.buffer, window...)
		_, _ = s.in.Discard(len(window))
		if len(s.buffer) > maxRecord {
			return fault.New(fault.ErrLimit, "a row is longer than %d MB; is a quote not closed?", maxRecord>>20)
		}
		if end >= 0 {
			s.line++
			return s.finishLine()
		}
	}
}

func lineEnd(window []byte) int {
	end := bytes.IndexByte(window, '\n')
	if end >= 0 {
		window = window[:end]
	}
	if cr := bytes.IndexByte(window, '\r'); cr >= 0 {
		return cr
	}
	return end
}

// finishLine takes the LF of a CRLF.
func (s *scanner) finishLine() error {
	if s.buffer[len(s.buffer)-1] != '\r' {
		return nil
	}
	next, err := s.in.Peek(1)
	if err == nil && next[0] == '\n' {
		s.buffer = append(s.buffer, '\n')
		_, err = s.in.Discard(1)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// next reads a record into r, reusing its fields. It returns io.EOF at the end.
func (s *scanner) next(r *Record) error {
	s.buffer = s.buffer[:0]
	*r = Record{Line: s.line + 1, Fields: r.Fields[:0]}
	if err := s.readLine(); err != nil {
		return err
	}
	for from, open := 0, false; s.endsInQuotes(from, open); open = true {
		from = len(s.buffer)
		if err := s.readLine(); errors.Is(err, io.EOF) {
			r.OpenQuote = true
			break
		} else if err != nil {
			return err
		}
	}
	r.Raw = string(bytes.TrimSuffix(bytes.TrimSuffix(s.buffer, []byte("\n")), []byte("\r")))
	r.Unended, r.Lines = len(r.Raw) == len(s.buffer), s.line-r.Line+1
	s.split(r)
	return nil
}

// endsInQuotes reports whether the buffer ends inside a quoted field, given
// whether one was open at from.
func (s *scanner) endsInQuotes(from int, open bool) bool {
	rest := s.buffer[from:]
	if s.plain || bytes.IndexByte(rest, '"') < 0 {
		return open
	}
	atStart := !open
	for i := 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case open && c == '"' && i+1 < len(rest) && rest[i+1] == '"':
			i++
		case open:
			open = c != '"'
		case c == s.separator:
			atStart = true
		case c == '"' && atStart:
			open, atStart = true, false
		case c != ' ':
			atStart = false
		}
	}
	return open
}

func (s *scanner) split(r *Record) {
	for rest, more := r.Raw, true; more; {
		var field Field
		if inner, quoted := s.opensQuote(rest); quoted {
			var closed bool
			if field.Text, rest, closed = unquote(inner); !closed {
				r.fail("the quote that opens this field is not closed; is the file truncated, or does it need --no-quotes?")
			}
			var after string
			if after, rest, more = s.cut(rest); strings.TrimSpace(after) != "" {
				r.fail(`there is text after the closing quote; write a quote inside a field as "", or give --no-quotes`)
			}
			field.Quoted = true
		} else {
			field.Text, rest, more = s.cut(rest)
		}
		r.Fields = append(r.Fields, field)
	}
}

func (r *Record) fail(problem string) {
	if r.Problem == "" {
		r.Problem, r.Column = problem, len(r.Fields)+1
	}
}

func (s *scanner) cut(text string) (before, after string, found bool) {
	if i := strings.IndexByte(text, s.separator); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, "", false
}

func (s *scanner) opensQuote(text string) (inner string, quoted bool) {
	for text != "" && text[0] == ' ' && s.separator != ' ' {
		text = text[1:]
	}
	if s.plain || text == "" || text[0] != '"' {
		return "", false
	}
	return text[1:], true
}

// unquote reads up to the closing quote and returns what follows it.
func unquote(inner string) (text, rest string, closed bool) {
	for end := 0; ; end += 2 {
		quote := strings.IndexByte(inner[end:], '"')
		if quote < 0 {
			return inner, "", false
		}
		if end += quote; !strings.HasPrefix(inner[end+1:], `"`) {
			return strings.ReplaceAll(inner[:end], `""`, `"`), inner[end+1:], true
		}
	}
}

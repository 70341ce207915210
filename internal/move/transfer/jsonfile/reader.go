// Package jsonfile reads rows from JSON: an array of objects, one object a
// line, or an object that wraps such an array. Numbers keep their digits.
package jsonfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
)

// maxValue bounds the text of one row, and of an object that wraps the rows.
const maxValue = 64 << 20

// Record is one row.
type Record struct {
	// Line is where the row starts.
	Line    int
	Members []Member
	// Raw is the row's text.
	Raw string
	// Problem is what is wrong with the row, found at Line and Column. Reading
	// can go on after such a row.
	Problem string
	Column  int
	// Cut says that the file ends inside the row.
	Cut bool
}

// Reader yields the rows of a file.
type Reader struct {
	// Notes says what was passed over.
	Notes []string

	in *bufio.Reader
	// line and column are the place of the next byte.
	line, column int
	// byLine ends a value at the end of its line, so that a broken row takes no
	// other with it.
	byLine bool
	// unwrap says that the next value is the first, and may wrap the rows.
	unwrap  bool
	inArray bool
	// separated says that a comma or the opening bracket came after the last row.
	separated bool
	buffer    []byte
	record    Record
}

// NewReader returns a reader of in. With lines, each line is known to be a row.
func NewReader(in *bufio.Reader, lines bool) *Reader {
	head, _ := in.Peek(in.Size())
	first, rest, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	first = bytes.TrimSpace(first)
	whole := bytes.HasPrefix(first, []byte("{")) && bytes.HasSuffix(first, []byte("}"))
	byLine := whole && bytes.HasPrefix(rest, []byte("{")) || lines && len(first) > 1 && first[0] == '{'
	return &Reader{in: in, line: 1, column: 1, byLine: byLine, unwrap: !lines && !byLine}
}

// Next returns the next row, or io.EOF. The record is valid until the next call.
func (r *Reader) Next() (*Record, error) {
	if err := r.seekValue(); err != nil {
		return nil, err
	}
	line, column := r.line, r.column
	if err := r.frame(); err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	r.record.parse(string(r.buffer), line, column)
	if r.record.Problem == incomplete {
		_, err := r.in.Peek(1)
		r.record.Cut = err != nil
	}
	if r.unwrap && !r.inArray && r.record.Problem == "" {
		r.unwrap = false
		return r.unwrapRows()
	}
	r.unwrap, r.separated = false, false
	return &r.record, nil
}

// seekValue moves to the start of the next row.
func (r *Reader) seekValue() error {
	for {
		next, err := r.skipSpace()
		switch {
		case errors.Is(err, io.EOF) && r.inArray:
			return fault.New(fault.ErrInvalid, "line %d: the array is not closed; is the file truncated?", r.line)
		case err != nil:
			return err
		case next == '[' && !r.inArray && !r.byLine:
			r.inArray, r.separated = true, true
		case next == ']' && r.inArray:
			r.inArray = false
		case next == ',' && !r.separated:
			r.separated = true
		case r.inArray && !r.separated:
			return fault.New(fault.ErrInvalid, "line %d, column %d: expected , or ] after a row", r.line, r.column)
		default:
			return nil
		}
		r.advance(1)
	}
}

// skipSpace passes over white space, and over the comment lines and code fences
// that stand between rows. It returns the next byte without taking it.
func (r *Reader) skipSpace() (byte, error) {
	for comment := false; ; r.advance(1) {
		next, err := r.in.Peek(2)
		if len(next) == 0 || err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		switch c := next[0]; {
		case c == '\n' || c == '\r':
			comment = false
		case string(next) == "//" || string(next) == "``":
			comment = true
		case !comment && c != ' ' && c != '\t' && c != '\x1e':
			return c, nil
		}
	}
}

// advance takes n buffered bytes.
func (r *Reader) advance(n int) {
	taken, _ := r.in.Peek(n)
	r.line, r.column = placeAfter(taken, r.line, r.column)
	_, _ = r.in.Discard(n)
}

func placeAfter(text []byte, line, column int) (int, int) {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		return line + bytes.Count(text, []byte("\n")), len(text) - last
	}
	return line, column + len(text)
}

// frame reads one value into the buffer, by its brackets and quotes alone.
func (r *Reader) frame() error {
	r.buffer = r.buffer[:0]
	var scanner exactjson.Scanner
	for done := false; !done; {
		if _, err := r.in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		window, _ := r.in.Peek(r.in.Buffered())
		var n int
		if r.byLine {
			n, done = lineEnd(window)
		} else {
			n, done = exactjson.Scan(&scanner, window)
		}
		if n == 0 && len(r.buffer) == 0 {
			n = 1 // A stray bracket or comma is a bad row of its own.
		}
		r.buffer = append(r.buffer, window[:n]...)
		r.advance(n)
		if len(r.buffer) > maxValue {
			return fault.New(fault.ErrLimit, "a JSON value is longer than %d MB; if it wraps the rows, take them out with: jq -c '.NAME[]' FILE", maxValue>>20)
		}
	}
	return nil
}

// lineEnd returns how much of text belongs to the line, and whether it ends there.
func lineEnd(text []byte) (n int, found bool) {
	n = bytes.IndexAny(text, "\r\n")
	if n < 0 {
		return len(text), false
	}
	return n, true
}

// unwrapRows goes on inside the current object if it is the whole file and
// holds an array of objects.
func (r *Reader) unwrapRows() (*Record, error) {
	var arrays, others []string
	var rows Member
	for _, member := range r.record.Members {
		// An empty array by itself is a list of no rows; among other members it may be a value.
		items, isArray := strings.CutPrefix(member.Raw, "[")
		items = strings.TrimSpace(items)
		if isArray && (items[0] == '{' || items == "]" && len(r.record.Members) == 1) {
			arrays, rows = append(arrays, member.Name), member
		} else {
			others = append(others, member.Name)
		}
	}
	if _, err := r.skipSpace(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if err == nil || len(arrays) == 0 {
		return &r.record, nil
	}
	if len(arrays) > 1 {
		return nil, fault.New(fault.ErrInvalid, "the file is one object with several lists of rows, %q; pick one with: jq '.NAME' FILE, or give --format jsonl to read it as one row", arrays)
	}
	note := fmt.Sprintf("the rows are those of the member %q", rows.Name)
	if len(others) > 0 {
		note += fmt.Sprintf(", and %q are left out", others)
	}
	r.Notes = append(r.Notes, note+" (--format jsonl reads the object as one row)")
	r.line, r.column = placeAfter([]byte(r.record.Raw[:rows.offset]), r.record.Line, 1)
	r.in = bufio.NewReader(strings.NewReader(rows.Raw))
	return r.Next()
}

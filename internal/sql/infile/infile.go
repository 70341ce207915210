// Package infile reads the delimited text of LOAD DATA, by MySQL's rules. Those differ from
// CSV's: terminators may be any text, and an escape character works in and out of quotes.
package infile

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
)

// Format is what the clauses FIELDS and LINES say.
type Format struct {
	// FieldEnd and LineEnd must not be empty.
	FieldEnd, LineEnd string
	// LineStart, and all that precedes it in a line, is passed over.
	LineStart string
	// Quote and Escape are one byte, or empty.
	Quote, Escape string
	// IsLead, if set, tells the first byte of a character whose second may look like ASCII.
	IsLead func(byte) bool
}

// Default is the format of a statement without those clauses.
var Default = Format{FieldEnd: "\t", LineEnd: "\n", Escape: `\`}

// Reader reads one line at a time.
type Reader struct {
	format Format
	in     *bufio.Reader
	// size counts the bytes of the line so far.
	size int
	// err is io.EOF once the input has ended, or the failure that ended it.
	err error
}

// NewReader returns a Reader of in.
func NewReader(in io.Reader, format Format) *Reader {
	longest := max(len(format.FieldEnd), len(format.LineEnd), len(format.LineStart))
	return &Reader{format: format, in: bufio.NewReaderSize(in, 64<<10+longest)}
}

// Next returns the fields of the next line, each text or NULL, or io.EOF after the last.
func (r *Reader) Next() ([]value.Value, error) {
	for r.size = 0; r.format.LineStart != "" && !r.accept(r.format.LineStart) && !r.ended(); r.size = 0 {
		r.take()
	}
	if r.ended() {
		return nil, r.err
	}
	var fields []value.Value
	for more := true; more; {
		var field value.Value
		field, more = r.field()
		fields = append(fields, field)
		r.size += value.Value{}.Size()
	}
	if r.err != nil && r.err != io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
		return nil, r.err
	}
	return fields, nil
}

// field reads a field and its terminator, and reports whether another follows in the line.
func (r *Reader) field() (v value.Value, more bool) {
	f := &r.format
	var text []byte
	quoted, markedNull := r.accept(f.Quote), false
	for open := quoted; ; {
		if open && r.accept(f.Quote) {
			if r.accept(f.Quote) {
				text = append(text, f.Quote...)
			} else if open = !r.atTerminator(); open {
				text = append(text, f.Quote...)
			}
			continue
		}
		if r.ended() || !open && r.accept(f.LineEnd) {
			break
		}
		if more = !open && r.accept(f.FieldEnd); more {
			break
		}
		if f.Escape != f.Quote && r.accept(f.Escape) {
			markedNull = r.at("N")
			text = r.appendEscaped(text)
		} else {
			text = r.appendCharacter(text)
		}
	}
	if markedNull && len(text) == 1 || !quoted && f.Quote != "" && string(text) == "NULL" {
		return value.Value{}, more
	}
	return value.Text(string(text)), more
}

func (r *Reader) atTerminator() bool {
	return r.ended() || r.at(r.format.LineEnd) || r.at(r.format.FieldEnd)
}

func (r *Reader) appendEscaped(text []byte) []byte {
	if r.ended() {
		return append(text, r.format.Escape...)
	}
	c := r.take()
	if i := strings.IndexByte("0bnrtZ", c); i >= 0 {
		c = "\x00\b\n\r\t\x1a"[i]
	}
	return append(text, c)
}

func (r *Reader) appendCharacter(text []byte) []byte {
	c := r.take()
	text = append(text, c)
	if r.format.IsLead != nil && r.format.IsLead(c) && !r.atTerminator() {
		text = append(text, r.take())
	}
	return text
}

// peek returns the next n bytes, or fewer at the end of the input.
func (r *Reader) peek(n int) []byte {
	if r.size > script.MaxStatement {
		r.err = fault.New(fault.ErrLimit, "a line of the file is longer than %d MB", script.MaxStatement>>20)
		return nil
	}
	ahead, err := r.in.Peek(n)
	if len(ahead) == 0 || err != nil && !errors.Is(err, io.EOF) {
		r.err = cmp.Or(r.err, err)
	}
	return ahead
}

func (r *Reader) ended() bool { return len(r.peek(1)) == 0 || r.err != nil }

func (r *Reader) at(text string) bool { return text != "" && string(r.peek(len(text))) == text }

// accept passes text if it comes next.
func (r *Reader) accept(text string) bool {
	if !r.at(text) {
		return false
	}
	_, _ = r.in.Discard(len(text)) // It is in the buffer.
	return true
}

// take returns a byte that is known to be there.
func (r *Reader) take() byte {
	c, _ := r.in.ReadByte()
	r.size++
	return c
}

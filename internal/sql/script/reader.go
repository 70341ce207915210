package script

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/relkey/relkey/internal/base/charset"
)

const (
	byteOrderMark = "\uFEFF"
	chunkSize     = 64 << 10
)

// Reader reads statements from a stream and holds one at a time. It accepts
// UTF-8, what a byte-order mark announces, and any kind of line end.
type Reader struct {
	source  io.Reader
	charset charset.Charset
	split   *splitter
	chunk   []byte
	oldEnds bool // lines end in a lone CR
	ended   bool
	err     error
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader {
	return &Reader{source: r, split: newSplitter()}
}

// SetCharset says what the text is in, unless it has a byte-order mark. It must come before Next.
func (r *Reader) SetCharset(given charset.Charset) { r.charset = given }

// SetLeadBytes says which bytes begin a character of two bytes in the statements
// to come. It is nil unless the second may be taken for a backslash or a backquote.
func (r *Reader) SetLeadBytes(isLead func(byte) bool) { r.split.isLead = isLead }

// RunAllVersions takes every version comment for code, as WithoutVersions does. It must come before Next.
func (r *Reader) RunAllVersions() { r.split.allVersions = true }

// Next returns the next statement, or io.EOF after the last. An error is final.
func (r *Reader) Next() (Statement, error) {
	for r.err == nil {
		st, ok, err := r.split.next(r.ended)
		switch {
		case ok:
			return st, nil
		case err != nil:
			r.err = err
		case r.ended:
			r.err = io.EOF
		default:
			r.err = r.fill()
		}
	}
	return Statement{}, r.err
}

func (r *Reader) fill() error {
	first := r.chunk == nil
	if first {
		text, _, err := charset.Decode(bufio.NewReaderSize(r.source, chunkSize), r.charset)
		if err != nil {
			return err
		}
		r.source, r.chunk = text, make([]byte, chunkSize)
	}
	n, err := r.source.Read(r.chunk)
	text := r.chunk[:n]
	if first {
		r.oldEnds = endsLinesWithCR(text)
	}
	if r.oldEnds {
		text = bytes.ReplaceAll(text, []byte{'\r'}, []byte{'\n'})
	}
	r.split.write(text)
	if errors.Is(err, io.EOF) {
		r.ended, err = true, nil
	}
	return err
}

// endsLinesWithCR reports whether text has no LF, and a CR outside quotes that
// is not just the first half of a CRLF.
func endsLinesWithCR(text []byte) bool {
	i := bytes.IndexByte(text, '\r')
	if i < 0 || i == len(text)-1 || bytes.IndexByte(text, '\n') >= 0 {
		return false
	}
	for lex := NewLexer(string(text[:i])); ; {
		if kind := lex.Next().Kind; kind == End || kind == Unclosed {
			return kind == End
		}
	}
}

// Buffer collects the lines typed into a shell. The zero value is ready to use.
type Buffer struct{ split *splitter }

// Add appends one line and returns the statements that it completes. Lines are
// counted from the last one that began with nothing pending. After an error,
// nothing is pending.
func (b *Buffer) Add(line string) ([]Statement, error) {
	if !b.Pending() {
		b.Reset()
	}
	b.split.write([]byte(line + "\n"))
	var done []Statement
	for {
		st, ok, err := b.split.next(false)
		if err != nil {
			b.Reset()
		}
		if !ok {
			return done, err
		}
		done = append(done, st)
	}
}

// Pending reports whether a statement or comment is begun and not finished.
func (b *Buffer) Pending() bool {
	return b.split != nil && (b.split.open || b.split.inside != inCode)
}

// Reset drops what is pending and keeps the delimiter.
func (b *Buffer) Reset() {
	fresh := newSplitter()
	if b.split != nil {
		fresh.delimiter = b.split.delimiter
	}
	b.split = fresh
}

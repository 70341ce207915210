package script

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\uFEFF"
	chunkSize     = 64 << 10
)

// Reader reads statements from a stream and holds one at a time. It accepts
// UTF-8 and UTF-16, with or without a byte order mark, and any kind of line end.
type Reader struct {
	source  io.Reader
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
		r.source, r.chunk = decoded(r.source), make([]byte, chunkSize)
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

// decoded turns UTF-16 into UTF-8. Other input passes byte for byte, since the
// strings of a dump may hold raw binary data.
func decoded(r io.Reader) io.Reader {
	in := bufio.NewReaderSize(r, chunkSize)
	head, err := in.Peek(2)
	if err != nil {
		return io.MultiReader(bytes.NewReader(head), failedReader{err})
	}
	var order unicode.Endianness
	switch {
	case head[0] == 0xFF && head[1] == 0xFE, head[0] != 0 && head[1] == 0:
		order = unicode.LittleEndian
	case head[0] == 0xFE && head[1] == 0xFF, head[0] == 0 && head[1] != 0:
		order = unicode.BigEndian
	default:
		return in
	}
	return transform.NewReader(in, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
}

// failedReader repeats an error that Peek has consumed.
type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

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

package postgres

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// maxToken bounds one string or line, so that an unclosed quote does not read a
// huge file into memory.
const maxToken = 64 << 20

type tokenKind uint8

const (
	end    tokenKind = iota
	word             // in lower case
	quoted           // a name in double quotes
	text             // a string's content
	number
	symbol
	// command is a psql command, with the rest of its line.
	command
)

type token struct {
	kind tokenKind
	text string
	line int
}

// is reports whether t is that keyword or symbol.
func (t token) is(s string) bool { return t.text == s && (t.kind == word || t.kind == symbol) }

// lexer reads SQL from a stream. After a failure it gives only end tokens.
type lexer struct {
	in   *bufio.Reader
	line int
	err  error
	// backslashes is standard_conforming_strings = off.
	backslashes bool
	// unfinished says that a comment announced a dump and none has closed it.
	unfinished bool
	buffer     []byte
}

// peek returns the byte at that distance, or 0 beyond the end.
func (l *lexer) peek(distance int) byte {
	ahead, err := l.in.Peek(distance + 1)
	if err == nil {
		return ahead[distance]
	}
	if !errors.Is(err, io.EOF) && l.err == nil {
		l.err = err
	}
	return 0
}

// take moves one byte to the buffer, and returns false at the end.
func (l *lexer) take() (byte, bool) {
	c, err := l.in.ReadByte()
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		l.err = err
	case len(l.buffer) > maxToken:
		l.err = fault.New(fault.ErrLimit, "a value is longer than %d MB; is a quote not closed?", maxToken>>20)
	case err == nil:
		if l.buffer = append(l.buffer, c); c == '\n' {
			l.line++
		}
		return c, true
	}
	return 0, false
}

func (l *lexer) takeWhile(ok func(byte) bool) {
	for c := l.peek(0); c != 0 && ok(c) && l.err == nil; c = l.peek(0) {
		l.take()
	}
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func inWord(c byte) bool   { return isLetter(c) || isDigit(c) || c == '$' }
func inLine(c byte) bool   { return c != '\n' && c != '\r' }

func (l *lexer) next() token {
	l.skipSpace()
	l.buffer = l.buffer[:0]
	t := token{line: l.line}
	if c, ok := l.take(); ok {
		t.kind, t.text = l.scan(c)
	}
	if l.err == nil && (t.kind == word || t.kind == quoted) && !utf8.ValidString(t.text) {
		l.err = fault.New(fault.ErrInvalid, "the name %.64q %s", t.text, value.NotUTF8)
	}
	if l.err != nil {
		t.kind = end
	}
	return t
}

func (l *lexer) scan(c byte) (tokenKind, string) {
	switch next := l.peek(0); {
	case c == '\'':
		return text, l.quote(c, l.backslashes)
	case c == '"':
		return quoted, l.quote(c, false)
	case next == '\'' && strings.IndexByte("eEnNbB", c) >= 0:
		l.take()
		content := l.quote(next, l.backslashes || c|0x20 == 'e')
		if c|0x20 == 'n' {
			// A national string is a CHAR, which loses its padding when stored as text.
			content = strings.TrimRight(content, " ")
		}
		return text, content
	case isLetter(c):
		l.takeWhile(inWord)
		return word, lowerASCII(l.buffer)
	case isDigit(c) || c == '.' && isDigit(next):
		l.takeWhile(func(c byte) bool {
			return isDigit(c) || c == '.' || c|0x20 == 'e' || (c == '-' || c == '+') && l.buffer[len(l.buffer)-1]|0x20 == 'e'
		})
		return number, string(l.buffer)
	case c == '$' && !isDigit(next):
		return l.dollarQuote()
	case c == '\\':
		l.takeWhile(inLine)
		return command, string(l.buffer[1:])
	case c == next && (c == ':' || c == '|'):
		l.take()
	}
	return symbol, string(l.buffer)
}

func lowerASCII(b []byte) string {
	for i, c := range b {
		if c >= 'A' && c <= 'Z' {
			b[i] = c | 0x20
		}
	}
	return string(b)
}

func (l *lexer) skipSpace() {
	for l.err == nil {
		l.buffer = l.buffer[:0]
		switch c := l.peek(0); {
		case c == ' ' || c >= '\t' && c <= '\r':
			l.take()
		case c == '-' && l.peek(1) == '-':
			l.takeWhile(inLine)
			if rest, ok := strings.CutPrefix(string(l.buffer), "-- PostgreSQL database dump"); ok {
				l.unfinished = strings.TrimSpace(rest) == ""
			}
		case c == '/' && l.peek(1) == '*':
			l.skipComment()
		default:
			return
		}
	}
}

func (l *lexer) skipComment() {
	for depth := 0; ; {
		c, ok := l.take()
		switch {
		case !ok:
			l.unclosed("comment")
			return
		case c == '/' && l.peek(0) == '*':
			l.take()
			depth++
		case c == '*' && l.peek(0) == '/':
			l.take()
			if depth--; depth == 0 {
				return
			}
		}
	}
}

func (l *lexer) unclosed(what string) {
	if l.err == nil {
		l.err = fault.New(fault.ErrInvalid, "a %s is not closed; is the file truncated?", what)
	}
}

// quote reads up to the closing mark, which stands twice for itself.
func (l *lexer) quote(mark byte, backslashes bool) string {
	l.buffer = l.buffer[:0]
	for {
		c, ok := l.take()
		switch {
		case !ok:
			l.unclosed("quote")
			return ""
		case c == '\\' && backslashes:
			l.take()
		case c == mark && l.peek(0) == mark:
			_, _ = l.in.Discard(1)
		case c == mark && backslashes:
			return unescape(string(l.buffer[:len(l.buffer)-1]), true)
		case c == mark:
			return string(l.buffer[:len(l.buffer)-1])
		}
	}
}

func (l *lexer) dollarQuote() (tokenKind, string) {
	l.takeWhile(func(c byte) bool { return c != '$' && inWord(c) })
	if l.peek(0) != '$' {
		return symbol, string(l.buffer)
	}
	l.take()
	tag := bytes.Clone(l.buffer)
	for l.buffer = l.buffer[:0]; !bytes.HasSuffix(l.buffer, tag); {
		if _, ok := l.take(); !ok {
			l.unclosed("dollar quote")
			return end, ""
		}
	}
	return text, string(l.buffer[:len(l.buffer)-len(tag)])
}

// readLine returns the next line without its end, and whether it had one.
func (l *lexer) readLine() (line string, ended bool) {
	l.buffer = l.buffer[:0]
	for {
		piece, err := l.in.ReadSlice('\n')
		l.buffer = append(l.buffer, piece...)
		switch {
		case len(l.buffer) > maxToken:
			l.err = fault.New(fault.ErrLimit, "a row is longer than %d MB", maxToken>>20)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err == nil:
			l.line++
		case !errors.Is(err, io.EOF):
			l.err = err
		}
		return string(bytes.TrimSuffix(bytes.TrimSuffix(l.buffer, []byte("\n")), []byte("\r"))), err == nil && l.err == nil
	}
}

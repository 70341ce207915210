package script

// A version comment, /*!50705 code */ or /*M!100100 code */, holds code for the servers from that version on.

import (
	"strconv"
	"strings"
)

// The versions that decide whether a session runs a version comment.
const (
	// newestVersion is the last of MariaDB 10.11.
	newestVersion = 101199
	// MariaDB lacks what came with MySQL 5.7 and later, so /*! leaves out the versions between these.
	firstMySQLOnly, lastMySQLOnly = 50700, 99999
	// ownVersion marks what exports have for relkey alone.
	ownVersion = 999998
	// clientVersion marks the lines that dumps have for the client alone.
	clientVersion = 999999
)

// marker is the start of a version comment.
type marker struct {
	// The digits of its version lie between these offsets.
	digits, end int
	version     int
	mariaDB     bool
}

// readMarker reports false if text starts with no version comment.
func readMarker(text string) (marker, bool) {
	const fewestDigits, mostDigits = 5, 6
	var m marker
	switch {
	case strings.HasPrefix(text, "/*!"):
		m.digits = len("/*!")
	case strings.HasPrefix(text, "/*M!"):
		m.digits, m.mariaDB = len("/*M!"), true
	default:
		return m, false
	}
	m.end = m.digits
	for m.end < min(m.digits+mostDigits, len(text)) && isDigit(text[m.end]) {
		m.end++
	}
	if m.end-m.digits < fewestDigits {
		m.end = m.digits
	}
	m.version, _ = strconv.Atoi(text[m.digits:m.end]) // No digits are version 0.
	return m, m.version != clientVersion
}

func startsVersionComment(text string) bool {
	_, ok := readMarker(text)
	return ok
}

func startsSkippedComment(text string) bool {
	m, ok := readMarker(text)
	return ok && !m.runs()
}

// runs reports whether a session takes the comment for code.
func (m marker) runs() bool {
	mySQLOnly := !m.mariaDB && m.version >= firstMySQLOnly && m.version <= lastMySQLOnly
	return m.version <= newestVersion && !mySQLOnly || m.version == ownVersion
}

// commentLength returns the length of the comment that text starts with, or -1 if it is
// not closed. Only a version comment can hold other comments.
func commentLength(text string) int {
	nests, inner := startsVersionComment(text), false
	for i := len("/*"); i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/" && !inner:
			return i + len(pair)
		case pair == "*/", pair == "/*" && nests && !inner:
			inner = !inner
			i++
		}
	}
	return -1
}

// WithoutVersions returns a statement in which all version comments are code, as they were
// on the server that wrote it. Everything keeps its offset.
func WithoutVersions(text string) string {
	if !strings.Contains(text, "/*!") && !strings.Contains(text, "/*M!") {
		return text
	}
	out := []byte(text)
	lex := NewLexer(text)
	lex.force = func(start, end int) { copy(out[start:end], "      ") }
	for token := lex.Next(); token.Kind != End; {
		token = lex.Next()
	}
	return string(out)
}

package script

import (
	"bytes"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// lookahead is how many bytes must follow a position before it is judged,
// unless its line is complete. A DELIMITER command has to fit in it.
const lookahead = 256

// What the splitter is inside of, beside the three quote characters.
const (
	inCode         = 0
	inLineComment  = '#'
	inBlockComment = '*'
	// A version comment that is not run can hold a comment.
	inSkippedComment = '!'
	inNestedComment  = '/'
)

// splitter finds statements in text that arrives in pieces.
type splitter struct {
	buf       []byte
	pos       int // next byte to judge
	start     int // first byte of the open statement, if there is one
	open      bool
	inside    byte
	insideAt  int // line on which the open quote or comment starts
	delimiter string
	isLead    func(byte) bool // see Reader.SetLeadBytes
	// allVersions makes code of every version comment.
	allVersions bool

	// line and column are the place of buf[counted].
	line, column, counted int
	startLine, startCol   int
}

func newSplitter() *splitter { return &splitter{delimiter: ";", line: 1, column: 1} }

// write appends input, first dropping what is no longer needed.
func (s *splitter) write(p []byte) {
	keep := s.pos
	if s.open {
		keep = s.start
	}
	if keep > 0 {
		s.count(keep)
		s.buf = s.buf[:copy(s.buf, s.buf[keep:])]
		s.pos, s.start, s.counted = s.pos-keep, 0, s.counted-keep
	}
	s.buf = append(s.buf, p...)
}

// count moves line and column on to buf[to].
func (s *splitter) count(to int) {
	if to <= s.counted {
		return
	}
	passed := s.buf[s.counted:to]
	if i := bytes.LastIndexByte(passed, '\n'); i >= 0 {
		s.line, s.column, passed = s.line+bytes.Count(passed, []byte{'\n'}), 1, passed[i+1:]
	}
	for _, c := range passed {
		if c&0xC0 != 0x80 {
			s.column++
		}
	}
	s.counted = to
}

// next returns the next statement, or false if the input so far holds none.
// With final set, no more input will come.
func (s *splitter) next(final bool) (Statement, bool, error) {
	limit := len(s.buf)
	if !final && !bytes.HasSuffix(s.buf, []byte{'\n'}) {
		limit -= lookahead
	}
	for s.pos < limit {
		if s.inComment() {
			s.skipComment(limit)
			continue
		}
		if s.inside != inCode {
			s.skipInside(limit)
			continue
		}
		if s.buf[s.pos] == s.delimiter[0] && s.at(s.delimiter) {
			end := s.pos
			s.pos += len(s.delimiter)
			if s.open {
				return s.take(end, true)
			}
		} else if err := s.step(); err != nil {
			return Statement{}, false, err
		}
	}
	switch {
	case final && s.inComment():
		return Statement{}, false, fault.New(fault.ErrInvalid, "line %d: the input ends inside a comment", s.insideAt).
			Numbered(fault.Syntax)
	case final && s.inside != inCode && s.inside != inLineComment:
		return Statement{}, false, fault.New(fault.ErrInvalid,
			"line %d: the input ends before the quote %c is closed", s.insideAt, s.inside).Numbered(fault.Syntax)
	case s.open && (final || s.pos-s.start > MaxStatement):
		return s.take(min(s.pos, len(s.buf)), false)
	}
	return Statement{}, false, nil
}

func (s *splitter) at(text string) bool {
	return len(s.buf)-s.pos >= len(text) && string(s.buf[s.pos:s.pos+len(text)]) == text
}

// step passes one byte of code, or the opening of a quote or comment.
func (s *splitter) step() error {
	c := s.buf[s.pos]
	switch {
	case isSpace(c):
	case c == '#', c == '-' && isDashComment(s.ahead()):
		s.inside = inLineComment
	case c == '/' && s.at("/*") && !startsVersionComment(s.ahead()):
		s.enter(inBlockComment)
		s.pos++
	case !s.open && s.at(byteOrderMark):
		// Files joined by cat keep their marks.
		s.pos += len(byteOrderMark) - 1
	case !s.open && wideSpace(s.ahead()) > 0:
		s.pos += wideSpace(s.ahead()) - 1
	case !s.open && isDelimiterCommand(s.ahead()):
		return s.setDelimiter()
	default:
		if !s.open {
			s.count(s.pos)
			s.open, s.start, s.startLine, s.startCol = true, s.pos, s.line, s.column
		}
		switch {
		case c == '\'', c == '"', c == '`':
			s.enter(c)
		case c == '/' && !s.allVersions && startsSkippedComment(s.ahead()):
			s.enter(inSkippedComment)
			s.pos++
		case s.startsPair(s.pos):
			s.pos++
		}
	}
	s.pos++
	return nil
}

// startsPair reports whether the byte at i and the next are one character. No second
// byte that matters here is below '@', so a stray first byte never takes a quote with it.
func (s *splitter) startsPair(i int) bool {
	return s.isLead != nil && s.isLead(s.buf[i]) && i+1 < len(s.buf) && s.buf[i+1] >= '@'
}

// ahead returns enough of the coming text to tell what starts there.
func (s *splitter) ahead() string {
	return string(s.buf[s.pos:min(s.pos+len("delimiter\u3000"), len(s.buf))])
}

func (s *splitter) enter(what byte) {
	s.count(s.pos)
	s.inside, s.insideAt = what, s.line
}

// inComment reports whether the splitter is between /* and */.
func (s *splitter) inComment() bool {
	return s.inside == inBlockComment || s.inside == inSkippedComment || s.inside == inNestedComment
}

// skipComment passes the rest of such a comment, as far as limit.
func (s *splitter) skipComment(limit int) {
	for ; s.pos < limit && s.inside != inCode; s.pos++ {
		switch closes := s.at("*/"); {
		case closes && s.inside == inNestedComment:
			s.inside = inSkippedComment
		case closes:
			s.inside = inCode
		case s.inside == inSkippedComment && s.at("/*"):
			s.inside = inNestedComment
		default:
			continue
		}
		s.pos++
	}
}

// skipInside passes the rest of a quote or of a line's comment, as far as limit.
func (s *splitter) skipInside(limit int) {
	quote := s.inside
	for s.pos < limit {
		c := s.buf[s.pos]
		s.pos++
		switch {
		case quote == inLineComment:
			if c == '\n' {
				s.inside = inCode
				return
			}
		case c == '\\' && (quote == '\'' || quote == '"'), s.startsPair(s.pos - 1):
			s.pos = min(s.pos+1, len(s.buf))
		case c == quote:
			s.inside = inCode
			return
		}
	}
}

func isDelimiterCommand(text string) bool {
	const word = "delimiter"
	return len(text) > len(word) && strings.EqualFold(text[:len(word)], word) && (isSpace(text[len(word)]) || wideSpace(text[len(word):]) > 0)
}

func (s *splitter) setDelimiter() error {
	s.count(s.pos)
	command, _, _ := bytes.Cut(s.buf[s.pos:min(s.pos+lookahead, len(s.buf))], []byte{'\n'})
	words := strings.Fields(string(command))
	s.inside = inLineComment
	if len(words) < 2 || strings.Trim(words[1], "'\"`") == "" {
		return fault.New(fault.ErrInvalid, "line %d: DELIMITER needs the text that is to end statements", s.line)
	}
	s.delimiter = strings.Trim(words[1], "'\"`")
	return nil
}

// take closes the open statement. Like the mysql client, it reads a CRLF line
// end as LF, also inside a string.
func (s *splitter) take(end int, terminated bool) (Statement, bool, error) {
	if end-s.start > MaxStatement {
		return Statement{}, false, fault.New(fault.ErrLimit,
			"line %d: the statement is longer than %d MB", s.startLine, MaxStatement>>20)
	}
	s.open = false
	text := strings.ReplaceAll(string(bytes.TrimRight(s.buf[s.start:end], " \t\r\n")), "\r\n", "\n")
	return Statement{Text: text, Line: s.startLine, Column: s.startCol, Terminated: terminated}, true, nil
}

package script

import (
	"strings"
	"unicode/utf8"
)

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	End      Kind = iota // the end of the text
	Word                 // a keyword, a bare name, or a literal such as 0x1F
	Name                 // a name in backquotes
	String               // text in single or double quotes
	Number               // digits, with an optional fraction and exponent
	Symbol               // any other single byte
	Unclosed             // a quote or comment that the text ends in
)

// Token is a piece of a statement.
type Token struct {
	Kind Kind
	// Text is the token as written, with its quotes.
	Text string
	// Offset is where Text starts.
	Offset int
}

// Is reports whether t is the given keyword, in any case, or symbol.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// Keyword returns a Word in upper case, and "" for any other token.
func (t Token) Keyword() string {
	if t.Kind != Word {
		return ""
	}
	return strings.ToUpper(t.Text)
}

// End returns the offset just after the token.
func (t Token) End() int { return t.Offset + len(t.Text) }

// Value returns the text without quotes and with escapes resolved.
func (t Token) Value() string {
	switch t.Kind {
	case Name:
		return strings.ReplaceAll(t.Text[1:len(t.Text)-1], "``", "`")
	case String:
		return unescape(t.Text[1:len(t.Text)-1], t.Text[0])
	default:
		return t.Text
	}
}

func unescape(text string, quote byte) string {
	if strings.IndexByte(text, '\\') < 0 && strings.IndexByte(text, quote) < 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch c {
		case quote:
			i++
		case '\\':
			i++
			c = text[i]
			if j := strings.IndexByte("0bnrtZ", c); j >= 0 {
				c = "\x00\b\n\r\t\x1a"[j]
			} else if c == '%' || c == '_' {
				// These escapes are left for LIKE to read.
				out.WriteByte('\\')
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}

// Lexer reads the tokens of one statement. It skips comments, but for the version
// comments that MariaDB runs. A copy of a Lexer goes on independently.
type Lexer struct {
	text      string
	pos       int
	inVersion bool
	// asciiSpaces makes every byte beyond ASCII a part of a word.
	asciiSpaces bool
	// force, if set, makes code of the other version comments too, and is told where their versions are.
	force func(start, end int)
}

// NewLexer returns a Lexer at the start of text.
func NewLexer(text string) Lexer { return Lexer{text: text} }

// NewServerLexer is NewLexer for text that a server has run, to which a no-break space is a letter.
func NewServerLexer(text string) Lexer { return Lexer{text: text, asciiSpaces: true} }

// Peek returns the token that Next would.
func (l *Lexer) Peek() Token {
	ahead := *l
	return ahead.Next()
}

// Accept passes the given keywords or symbols if all of them come next.
func (l *Lexer) Accept(words ...string) bool {
	ahead := *l
	for _, word := range words {
		if !ahead.Next().Is(word) {
			return false
		}
	}
	*l = ahead
	return true
}

// Next returns the next token. At the end it keeps returning End.
func (l *Lexer) Next() Token {
	if !l.skipBlank() {
		return l.emit(Unclosed, len(l.text))
	}
	if l.pos == len(l.text) {
		if l.inVersion {
			l.inVersion = false
			return l.emit(Unclosed, l.pos)
		}
		return l.emit(End, l.pos)
	}
	switch c := l.text[l.pos]; {
	case c == '\'', c == '"':
		return l.quoted(String)
	case c == '`':
		return l.quoted(Name)
	case isDigit(c) && !l.qualifies(l.pos-1),
		c == '.' && !l.qualifies(l.pos) && l.pos+1 < len(l.text) && isDigit(l.text[l.pos+1]):
		return l.number()
	case isWordByte(c):
		return l.emit(Word, l.wordEnd(l.pos))
	default:
		return l.emit(Symbol, l.pos+1)
	}
}

func (l *Lexer) emit(kind Kind, end int) Token {
	t := Token{Kind: kind, Text: l.text[l.pos:end], Offset: l.pos}
	l.pos = end
	return t
}

func (l *Lexer) span(from int, in func(byte) bool) int {
	for from < len(l.text) && in(l.text[from]) {
		from++
	}
	return from
}

func (l *Lexer) wordEnd(from int) int {
	for from < len(l.text) && isWordByte(l.text[from]) && !l.atWideSpace(from) {
		from++
	}
	return from
}

func (l *Lexer) atWideSpace(i int) bool {
	return l.text[i] >= utf8.RuneSelf && !l.asciiSpaces && wideSpace(l.text[i:]) > 0
}

// qualifies reports whether the byte at i is a dot right after a name. What follows
// is a name too, even if it starts with a digit.
func (l *Lexer) qualifies(i int) bool {
	if i < 1 || l.text[i] != '.' {
		return false
	}
	before := l.text[i-1]
	return isWordByte(before) || before == '`' || before == '"'
}

// skipBlank passes spaces and comments; false means that one is never closed.
func (l *Lexer) skipBlank() bool {
	for l.pos < len(l.text) {
		rest := l.text[l.pos:]
		switch c := rest[0]; {
		case isSpace(c):
			l.pos++
		case l.atWideSpace(l.pos):
			l.pos += wideSpace(rest)
		case c == '#', c == '-' && isDashComment(rest):
			l.pos = l.span(l.pos, func(c byte) bool { return c != '\n' })
		case c == '*' && l.inVersion && strings.HasPrefix(rest, "*/"):
			l.pos, l.inVersion = l.pos+2, false
		case c != '/' || !strings.HasPrefix(rest, "/*"):
			return true
		case !l.passComment():
			return false
		}
	}
	return true
}

// passComment skips a comment, or enters one that holds code; false means that it is never closed.
func (l *Lexer) passComment() bool {
	rest := l.text[l.pos:]
	m, versioned := readMarker(rest)
	if versioned && l.force != nil {
		l.force(l.pos+m.digits, l.pos+m.end)
	}
	if versioned && (m.runs() || l.force != nil) {
		l.pos, l.inVersion = l.pos+m.end, true
		return true
	}
	length := commentLength(rest)
	l.pos += max(length, 0)
	return length > 0
}

func (l *Lexer) quoted(kind Kind) Token {
	quote := l.text[l.pos]
	for i := l.pos + 1; i < len(l.text); i++ {
		switch c := l.text[i]; {
		case c == '\\' && kind == String:
			i++
		case c != quote:
		case i+1 < len(l.text) && l.text[i+1] == quote:
			i++
		default:
			return l.emit(kind, i+1)
		}
	}
	return l.emit(Unclosed, len(l.text))
}

// number reads a number, or a word that starts with digits.
func (l *Lexer) number() Token {
	end := l.span(l.pos, isDigit)
	whole := end
	if end < len(l.text) && l.text[end] == '.' {
		end = l.span(end+1, isDigit)
	}
	if end < len(l.text) && l.text[end]|0x20 == 'e' {
		digits := end + 1
		if digits < len(l.text) && (l.text[digits] == '+' || l.text[digits] == '-') {
			digits++
		}
		if after := l.span(digits, isDigit); after > digits {
			end = after
		}
	}
	if end == whole && l.wordEnd(end) > end {
		return l.emit(Word, l.wordEnd(end))
	}
	return l.emit(Number, end)
}

func isDashComment(text string) bool {
	return strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' ' || wideSpace(text[2:]) > 0)
}

// wideSpace returns the length of the no-break or ideographic space that text
// starts with, or 0. SQL that is pasted from a web page has them for spaces.
func wideSpace(text string) int {
	for _, space := range [...]string{"\u00A0", "\u3000"} {
		if strings.HasPrefix(text, space) {
			return len(space)
		}
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }
func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

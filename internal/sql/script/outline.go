package script

import "strings"

// longestOutline bounds an outline, in bytes.
const longestOutline = 2 << 10

// Outline returns a statement without its data: each literal is a ?, and comments are gone.
// A long one is cut, and ends in "...".
func Outline(text string) string {
	var out strings.Builder
	lex, end := NewLexer(text), 0
	for token := lex.Next(); token.Kind != End; token = lex.Next() {
		if token.Offset > end && out.Len() > 0 {
			out.WriteByte(' ')
		}
		end = token.End()
		word := token.Text
		if token.isLiteral() {
			word = "?"
		}
		if out.Len()+len(word) > longestOutline {
			return out.String() + "..."
		}
		out.WriteString(word)
	}
	return out.String()
}

// isLiteral also holds for 0x1F, and for the rest of a text in which a quote is never closed.
func (t Token) isLiteral() bool {
	return t.Kind == String || t.Kind == Number || t.Kind == Unclosed || t.Kind == Word && isDigit(t.Text[0])
}

package script

import "strings"

// Split cuts a text at its semicolons, as a server does: it knows no DELIMITER command,
// and changes no byte. It returns at least one statement, and no empty one after that.
func Split(text string) []Statement {
	whole := Text(text)
	if !strings.Contains(text, ";") {
		return []Statement{whole}
	}
	var statements []Statement
	rest, start, empty := whole, 0, true
	for lex := NewLexer(text); ; {
		token := lex.Next()
		if token.Kind != End && !token.Is(";") {
			empty = false
			continue
		}
		if !empty {
			st := rest
			st.Text = text[start:token.Offset]
			statements = append(statements, st)
		}
		if token.Kind == End {
			break
		}
		// A statement's line is that of its first word, unless a comment comes before it.
		next := len(text) - len(strings.TrimLeft(text[token.End():], " \t\r\n"))
		rest.Line, rest.Column = rest.Place(next - start)
		rest.Text, start, empty = text[next:], next, true
	}
	if len(statements) <= 1 {
		return []Statement{whole}
	}
	return statements
}

// Placeholders counts the question marks that stand for arguments.
func (s Statement) Placeholders() (count int) {
	for lex := NewLexer(s.Text); ; {
		switch token := lex.Next(); {
		case token.Kind == End:
			return count
		case token.Is("?"):
			count++
		}
	}
}

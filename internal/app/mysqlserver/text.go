package mysqlserver

import (
	"cmp"
	"encoding/hex"
	"strings"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/sql/script"
)

var utf8mb4 = charset.ClientByName("utf8mb4")

// charsetOf returns the character set that a client asks for as it logs in. As in MariaDB,
// a collation that is unknown, such as those of MySQL 8, stands for the server's.
func charsetOf(collation uint16) *charset.Client {
	return cmp.Or(charset.ClientByCollation(collation), utf8mb4)
}

// loginCollations are the served ones that a client can ask for, but for the defaults of their character sets.
var loginCollations = map[uint16]string{
	46: "utf8mb4_bin", 224: "utf8mb4_unicode_ci", 246: "utf8mb4_unicode_520_ci",
	83: "utf8mb3_bin", 192: "utf8mb3_unicode_ci", 214: "utf8mb3_unicode_520_ci",
}

// namesOf returns what follows SET NAMES for the collation of a login.
func namesOf(collation uint16) string {
	if name, ok := loginCollations[collation]; ok {
		return charsetOf(collation).Name + " COLLATE " + name
	}
	return charsetOf(collation).Name
}

func (c *conn) clientCharset() *charset.Client { return c.session.ClientCharset() }

func (c *conn) resultCharset() *charset.Client { return c.session.ResultCharset() }

// clientText is SQL as a client sent it. Its statements are converted one at a time,
// since one of them may change the character set.
type clientText struct {
	raw string
	// masked is raw as the lexer may read it under the character set maskedFor.
	masked    string
	maskedFor *charset.Client
}

// blank reports whether no statement is left.
func (t *clientText) blank() bool {
	lex := script.NewServerLexer(t.raw)
	for lex.Accept(";") {
	}
	return lex.Next().Kind == script.End
}

// next takes the first statement, or all the text unless several are allowed, and returns it in UTF-8.
func (t *clientText) next(from *charset.Client, several bool) (string, error) {
	if t.maskedFor != from {
		t.masked, t.maskedFor = from.Mask(t.raw), from
	}
	end, restAt := len(t.raw), len(t.raw)
	if several && strings.Contains(t.masked, ";") {
		lex := script.NewServerLexer(t.masked)
		for token := lex.Next(); token.Kind != script.End; token = lex.Next() {
			if token.Is(";") {
				end, restAt = token.Offset, token.End()
				break
			}
		}
	}
	raw, masked := t.raw[:end], t.masked[:end]
	t.raw, t.masked = t.raw[restAt:], t.masked[restAt:]
	if from.Verbatim(raw) {
		return raw, nil
	}
	return convert(raw, masked, from)
}

// convert returns a statement in UTF-8. A string that is marked _binary, or is no valid
// text, keeps its bytes.
func convert(raw, masked string, from *charset.Client) (string, error) {
	var out strings.Builder
	var previous script.Token
	done := 0
	lex := script.NewServerLexer(masked)
	for token := lex.Next(); token.Kind != script.End; previous, token = token, lex.Next() {
		// Comments are never read, so they need not be valid.
		out.WriteString(masked[done:token.Offset])
		done = token.End()
		written := raw[token.Offset:done]
		text, err := from.Decode(written)
		if token.Kind == script.String && (err != nil || previous.Is("_binary")) {
			token.Text = from.EscapeTrailBytes(written)
			text, err = " x'"+hex.EncodeToString([]byte(token.Value()))+"'", nil
		}
		if err != nil {
			return "", err
		}
		out.WriteString(text)
	}
	return out.String() + masked[done:], nil
}

package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// SHOW CREATE TABLE and information_schema print a character beyond U+FFFF as a question
// mark, and MySQL prints a default that has one in hex. These queries make the server
// evaluate such a member or default. They need no row, and no right but SELECT.
const (
	// The first part gives v the column's type, in which the second stores a member's number.
	memberQuery = `WITH RECURSIVE relkey_member (n, v) AS (SELECT 0, t.%[2]s FROM (SELECT 1) one LEFT JOIN %[1]s t ON FALSE
UNION ALL SELECT 1, %[3]d FROM relkey_member WHERE n = 0) SELECT v FROM relkey_member WHERE n = 1`
	defaultQuery = `SELECT DEFAULT(v) FROM (SELECT %[2]s AS v, COUNT(*) FROM %[1]s WHERE FALSE) d`
)

// readDefinition returns a table's CREATE TABLE statement.
func readDefinition(ctx context.Context, conn *sql.Conn, table string) (string, error) {
	shown, err := stage.QueryText(ctx, conn, "SHOW CREATE TABLE "+sqltext.Name(table))
	if err != nil {
		return "", err
	}
	text := shown[0][1]
	for _, doubt := range slices.Backward(findDoubts(table, text)) {
		answer, err := stage.QueryText(ctx, conn, doubt.query)
		if err != nil {
			return "", err
		}
		text = text[:doubt.Offset] + value.Text(answer[0][0]).SQL() + text[doubt.End():]
	}
	return text, nil
}

// doubt is a literal that may be misprinted, with the query for its value.
type doubt struct {
	script.Token
	query string
}

var textTypes = []string{"CHAR", "VARCHAR", "ENUM", "SET"}

func findDoubts(table, definition string) (doubts []doubt) {
	for _, column := range elements(definition) {
		if len(column) < 2 || column[0].Kind != script.Name || !slices.Contains(textTypes, column[1].Keyword()) {
			continue
		}
		names := []any{sqltext.Name(table), column[0].Text}
		members, inType := 0, true
		for i, token := range column {
			marked := token.Kind == script.String && strings.Contains(token.Text, "?")
			inType = inType && !token.Is(")")
			switch {
			case inType && token.Kind == script.String:
				members++
				if marked {
					doubts = append(doubts, doubt{token, fmt.Sprintf(memberQuery, append(names, memberNumber(column[1], members))...)})
				}
			case i > 0 && column[i-1].Is("DEFAULT") && (marked || strings.HasPrefix(token.Text, "0x")):
				doubts = append(doubts, doubt{token, fmt.Sprintf(defaultQuery, names...)})
			}
		}
	}
	return doubts
}

// memberNumber returns what stands for the nth member in an ENUM or a SET.
func memberNumber(typ script.Token, n int) uint64 {
	if typ.Is("SET") {
		return 1 << (n - 1)
	}
	return uint64(n)
}

// elements returns the tokens of each column and key of a CREATE TABLE statement.
func elements(definition string) [][]script.Token {
	var all [][]script.Token
	lexer, depth := script.NewServerLexer(definition), 0
	for token := lexer.Next(); token.Kind != script.End; token = lexer.Next() {
		switch {
		case depth == 1 && token.Is(")"):
			return all
		case depth == 0 && token.Is("("), depth == 1 && token.Is(","):
			all = append(all, nil)
		case depth > 0:
			all[len(all)-1] = append(all[len(all)-1], token)
		}
		if token.Is("(") {
			depth++
		} else if token.Is(")") {
			depth--
		}
	}
	return all
}

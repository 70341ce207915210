// Package complete suggests the names and keywords that fit a place in SQL text.
package complete

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// beforeTable has the keywords that a table's name follows.
var beforeTable = []string{"FROM", "JOIN", "INTO", "UPDATE", "TABLE", "TRUNCATE", "DESCRIBE", "REFERENCES"}

// At returns what may replace the word before the cursor, with the text
// on either side. position counts characters; tables maps names to columns.
func At(line string, position int, tables map[string][]string) (head string, choices []string, tail string) {
	before := string([]rune(line)[:position])
	head, tail = strings.TrimRightFunc(before, inName), line[len(before):]
	word := before[len(head):]
	last := lastToken(head)
	if last.Kind == script.Unclosed && last.Text[0] == '`' {
		head, word = head[:last.Offset], before[last.Offset+1:]
		last = lastToken(head)
	}
	switch {
	case last.Kind == script.Unclosed:
		return before, []string{"\t"}, tail // The tab is part of a pasted string.
	case last.Is("."):
		choices = names(word, tables[tableCalled(lastToken(head[:last.Offset]).Value(), line, tables)])
	case slices.Contains(beforeTable, last.Keyword()):
		choices = names(word, slices.Collect(maps.Keys(tables)))
	case word == "":
		return before, []string{" "}, tail // The tab is pasted indentation.
	default:
		choices = append(names(word, namesInScope(line, tables)), matching(word, frontend.Keywords())...)
	}
	slices.Sort(choices)
	return head, slices.Compact(choices), tail
}

func inName(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// unprintable reports whether a character could steer a terminal.
func unprintable(r rune) bool { return !unicode.IsGraphic(r) }

func tokens(sql string) []script.Token {
	var all []script.Token
	lexer := script.NewLexer(sql)
	for token := lexer.Next(); token.Kind != script.End; token = lexer.Next() {
		all = append(all, token)
	}
	return all
}

func lastToken(sql string) script.Token {
	if all := tokens(sql); len(all) > 0 {
		return all[len(all)-1]
	}
	return script.Token{}
}

// tableNamed returns the table's name in its own case, or "" if there is none.
func tableNamed(name string, tables map[string][]string) string {
	for table := range tables {
		if strings.EqualFold(table, name) {
			return table
		}
	}
	return ""
}

// tableCalled resolves a table's name, or an alias that the line gives it.
func tableCalled(name, line string, tables map[string][]string) string {
	all := slices.DeleteFunc(tokens(line), func(t script.Token) bool { return t.Is("AS") })
	for i := 1; i < len(all); i++ {
		if table := tableNamed(all[i-1].Value(), tables); table != "" && strings.EqualFold(all[i].Value(), name) {
			return table
		}
	}
	return tableNamed(name, tables)
}

// namesInScope returns all tables, and the columns of those that the line names.
// If it names none, it returns every column.
func namesInScope(line string, tables map[string][]string) []string {
	var columns []string
	for _, token := range tokens(line) {
		columns = append(columns, tables[tableNamed(token.Value(), tables)]...)
	}
	if len(columns) == 0 {
		columns = slices.Concat(slices.Collect(maps.Values(tables))...)
	}
	return slices.AppendSeq(columns, maps.Keys(tables))
}

// names returns those that start with word, quoted where they must be.
func names(word string, all []string) []string {
	found := slices.DeleteFunc(matching(word, all), func(name string) bool { return strings.ContainsFunc(name, unprintable) })
	for i, name := range found {
		if strings.TrimFunc(name, inName) != "" || slices.Contains(frontend.Keywords(), strings.ToUpper(name)) {
			found[i] = sqltext.Name(name)
		}
	}
	return found
}

func matching(word string, all []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		return !strings.HasPrefix(strings.ToLower(name), strings.ToLower(word))
	})
}

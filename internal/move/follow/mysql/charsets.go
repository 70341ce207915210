package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// charsets turns the log's text into UTF-8. It asks the server, so that the result
// is the snapshot's in every character set: once for a set of single bytes, and
// else for each value beyond ASCII.
type charsets struct {
	session *session
	// names gives the character set of a collation's id.
	names  map[uint64]string
	single map[string][]rune
}

func readCharsets(ctx context.Context, c *session) (*charsets, error) {
	cs := &charsets{session: c, names: map[uint64]string{}, single: map[string][]rune{}}
	// Since 10.10 MariaDB lists some collations only in the second table, which had no ids before.
	rows, err := c.query(ctx, "SELECT id, character_set_name FROM information_schema.collations WHERE id IS NOT NULL")
	more, _ := c.query(ctx, "SELECT id, character_set_name FROM information_schema.collation_character_set_applicability")
	for _, row := range append(rows, more...) {
		id, _ := strconv.ParseUint(row[0], 10, 64)
		cs.names[id] = row[1]
	}
	if err == nil {
		rows, err = c.query(ctx, "SELECT character_set_name FROM information_schema.character_sets WHERE maxlen = 1")
	}
	for _, row := range rows {
		cs.single[row[0]] = nil
	}
	return cs, err
}

func (cs *charsets) decode(ctx context.Context, charset string, v value.Value) (value.Value, error) {
	if charset == "" || charset == "binary" || strings.HasPrefix(charset, "utf8") {
		return v, nil
	}
	text := v.String()
	table, single := cs.single[charset]
	if !single {
		wide := charset == "ucs2" || strings.HasPrefix(charset, "utf")
		if !wide && !strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
			return v, nil
		}
		text, err := cs.convert(ctx, charset, []byte(text))
		return value.Text(text), err
	}
	if table == nil {
		all := make([]byte, 256)
		for i := range all {
			all[i] = byte(i)
		}
		converted, err := cs.convert(ctx, charset, all)
		table = []rune(converted)
		if err != nil {
			return v, err
		} else if len(table) != len(all) {
			return v, fmt.Errorf("the server gave %d characters for the %d bytes of the character set %s", len(table), len(all), charset)
		}
		cs.single[charset] = table
	}
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = table[text[i]]
	}
	return value.Text(string(runes)), nil
}

func (cs *charsets) convert(ctx context.Context, charset string, text []byte) (string, error) {
	query := fmt.Sprintf("SELECT CONVERT(CONVERT(x'%x' USING %s) USING utf8mb4)", text, sqltext.Name(charset))
	return cs.session.text(ctx, query)
}

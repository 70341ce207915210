package store

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/script"
)

// parse reads a value as its layout stores it.
func (t *table) parse(column int, text string) (value.Value, error) {
	c := &t.Table.Columns[column]
	stored := text
	var err error
	if t.base64(column) {
		var data []byte
		data, err = base64.StdEncoding.DecodeString(text)
		text = string(data)
	}
	if err == nil {
		var v value.Value
		v, err = c.Type.Parse(text)
		if err == nil {
			return v, nil
		}
	}
	if plain, spelled := t.Table.Unspell(column, text); spelled && plain == "" {
		return value.Value{}, nil
	} else if spelled {
		return c.Type.Parse(plain)
	}
	return value.Value{}, fault.New(fault.ErrDamaged, "the stored text %s is not a %s", value.Text(stored).Brief(),
		c.Type).
		InColumn(t.Table.Name(), c.Name)
}

// decodeTexts reads an array with a text or nil for each column. Any other reply is no row.
func (t *table) decodeTexts(reply *rueidis.RedisMessage) (schema.Row, error) {
	if !reply.IsArray() {
		return nil, nil
	}
	texts, _ := reply.ToArray()
	return t.decodeCellTexts(texts)
}

func (t *table) decodeCellTexts(texts []rueidis.RedisMessage) (schema.Row, error) {
	row := make(schema.Row, len(t.fields))
	if err := t.fillAll(row, texts); err != nil {
		return nil, err
	}
	return row, nil
}

func (t *table) fillAll(row schema.Row, texts []rueidis.RedisMessage) (err error) {
	for column := 0; err == nil && column < min(len(row), len(texts)); column++ {
		err = t.fill(row, column, &texts[column])
	}
	return err
}

func (t *table) fill(row schema.Row, column int, reply *rueidis.RedisMessage) error {
	if !reply.IsString() {
		return nil
	}
	text, err := reply.ToString()
	if err == nil {
		row[column], err = t.parse(column, text)
	}
	return err
}

// decodeRow reads the reply to a row's own read command. Key columns that are
// stored only in the key's name come from probe.
func (t *table) decodeRow(arena *schema.Arena, reply *rueidis.RedisMessage, probe schema.Row) (schema.Row, error) {
	if !reply.IsArray() {
		return t.decodeStored(arena, []rueidis.RedisMessage{*reply}, probe)
	}
	texts, _ := reply.ToArray()
	return t.decodeStored(arena, texts, probe)
}

// errUnkeyed means that a hash or an object lacks a column of its primary key, which relkey
// always writes. Only ##rows can tell whether it is a row or another program's key.
var errUnkeyed = errors.New("the key does not hold its primary key")

// decodeStored is decodeRow for the texts of that reply: one in the json layout.
func (t *table) decodeStored(arena *schema.Arena, texts []rueidis.RedisMessage, probe schema.Row) (schema.Row, error) {
	row := arena.Row(len(t.fields))
	var err error
	switch t.Table.Layout {
	case schema.JSON:
		if texts[0].IsNil() {
			return nil, nil
		}
		text, _ := texts[0].ToString()
		err = t.fillFromJSON(row, text, probe)
	case schema.Columns:
		err = t.fillCells(row, texts)
	default:
		err = t.fillAll(row, texts)
	}
	present := func(v value.Value) bool { return !v.IsNull() }
	if err != nil || t.Table.Layout != schema.JSON && !slices.ContainsFunc(row, present) {
		return nil, err
	}
	for _, column := range t.Table.Key {
		if !row[column].IsNull() {
			continue
		}
		if t.Table.Layout != schema.Columns && !t.Table.Def.Adopted {
			return nil, errUnkeyed
		}
		row[column] = probe[column]
	}
	return row, t.checkCells(row)
}

func (t *table) fillCells(row schema.Row, texts []rueidis.RedisMessage) (err error) {
	for i := 0; err == nil && i < len(texts); i++ {
		err = t.fill(row, t.keys.Cells()[i].Column, &texts[i])
	}
	return err
}

const jsonSpace = " \t\r\n"

var errNotObject = errors.New("not a JSON object")

// fillFromJSON is the twin of read_json. encoding/json would drop the space around
// a JSON column's document, which is part of its value unless the table is adopted.
func (t *table) fillFromJSON(row schema.Row, text string, probe schema.Row) error {
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, jsonSpace), "{")
	for next := 0; ok && !strings.HasPrefix(strings.TrimLeft(rest, jsonSpace), "}"); next++ {
		var label, token string
		label, token, rest, ok = cutMember(rest)
		if !ok {
			break
		}
		token = value.Detach(token, len(text))
		name, _, err := jsonText(label)
		if next >= len(t.fields) || t.fields[next] != name {
			next = slices.Index(t.fields, name)
		}
		if err == nil && next >= 0 {
			row[next], err = t.parseToken(next, token)
		}
		ok = !errors.Is(err, errNotObject)
		if ok && err != nil {
			return err
		}
	}
	if !ok {
		return fault.New(fault.ErrDamaged, "key %q does not hold a JSON object",
			t.rowKey(probe)).InTable(t.Table.Name())
	}
	return nil
}

func (t *table) parseToken(column int, token string) (value.Value, error) {
	text, present, err := t.tokenText(column, token)
	if !present || err != nil {
		return value.Value{}, err
	}
	return t.parse(column, text)
}

// tokenText returns the stored text of a column's member.
func (t *table) tokenText(column int, token string) (text string, present bool, err error) {
	switch script.Shape(t.Table, t.Table.Columns[column].Type) {
	case script.ShapeDocument:
		return token, true, nil
	case script.ShapeSpaced:
		return strings.Trim(token, jsonSpace), true, nil
	}
	return jsonText(token)
}

// cutMember splits the first member, and the comma after it, off the inside of an object.
func cutMember(text string) (label, token, rest string, ok bool) {
	colon, level := -1, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == ':' && colon < 0:
			colon = i
		case level == 0 && (c == ',' || c == '}'):
			if colon < 0 {
				return "", "", "", false
			}
			return text[:colon], text[colon+1 : i], strings.TrimPrefix(text[i:], ","), true
		case c == '{' || c == '[':
			level++
		case c == '}' || c == ']':
			level--
		}
	}
	return "", "", "", false
}

// jsonText returns the stored text that a JSON value stands for.
func jsonText(token string) (text string, present bool, err error) {
	switch token = strings.Trim(token, jsonSpace); {
	case token == "null":
		return "", false, nil
	case token == "true":
		return "1", true, nil
	case token == "false":
		return "0", true, nil
	case len(token) < 2 || token[0] != '"':
		return token, true, nil
	case !strings.Contains(token, `\`):
		return token[1 : len(token)-1], true, nil
	case json.Unmarshal([]byte(token), &text) != nil:
		return "", false, errNotObject
	}
	return text, true, nil
}

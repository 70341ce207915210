package web

import (
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/value"
)

// How many bytes of a value are sent.
const (
	inGrid   = 400
	inDetail = 64 << 10
)

// cell is a value as text, since JSON's numbers would round it. A nil cell is NULL.
type cell struct {
	Text string `json:"text"`
	// Hex says that Text spells bytes.
	Hex bool `json:"hex,omitempty"`
	// Size is the whole value's bytes, if Text has only its start.
	Size int `json:"size,omitempty"`
}

// heading describes a column of cells.
type heading struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Number bool   `json:"number,omitempty"`
}

func headingOf(name string, t value.Type) heading {
	return heading{Name: name, Type: t.String(), Number: t.Kind().IsNumber()}
}

func cellOf(t value.Type, v value.Value, most int) *cell {
	switch {
	case v.IsNull():
		return nil
	case v.Kind() == value.KindBytes:
		return bytesCell(v.String(), most)
	case v.Kind() == t.Kind():
		return textCell(t.Format(v), most)
	}
	return textCell(v.String(), most)
}

func textCell(text string, most int) *cell {
	if !utf8.ValidString(text) {
		return bytesCell(text, most)
	}
	if len(text) <= most {
		return &cell{Text: text}
	}
	for !utf8.RuneStart(text[most]) {
		most--
	}
	return &cell{Text: text[:most], Size: len(text)}
}

func bytesCell(data string, most int) *cell {
	c := &cell{Text: "0x" + hex.EncodeToString([]byte(data[:min(len(data), most/2)])), Hex: true}
	if len(data) > most/2 {
		c.Size = len(data)
	}
	return c
}

// spell writes any bytes as printable text, with Go's escapes, that unspell reads back.
func spell(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

// spellStart is spell for text that is only shown.
func spellStart(text string) string {
	if len(text) > inGrid {
		return spell(text[:inGrid]) + "…"
	}
	return spell(text)
}

func unspell(text string) (string, error) {
	name, err := strconv.Unquote(`"` + text + `"`)
	if err != nil {
		return "", fault.New(fault.ErrInvalid, `%s is not a valid name; put \ before \ and "`, text)
	}
	return name, nil
}

// rowSource is the result of a statement.
type rowSource interface {
	Next() ([]value.Value, error)
	Close()
}

// take reads up to most rows, and closes the source.
func take(source rowSource, most int) (rows [][]value.Value, err error) {
	defer source.Close()
	for len(rows) < most {
		row, err := source.Next()
		if errors.Unwrap(err) == nil && errors.Is(err, io.EOF) { // A wrapped EOF is a lost connection.
			break
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// planOf reads the result of EXPLAIN.
func planOf(source rowSource) (lines []string, err error) {
	const longestPlan = 2000
	rows, err := take(source, longestPlan)
	for _, row := range rows {
		lines = append(lines, row[0].String())
	}
	return lines, err
}

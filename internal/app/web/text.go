package web

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// How many bytes of a value are sent.
const (
	inGrid   = 400
	inDetail = 64 << 10
)

// cell is a value as text, since JSON's numbers would round it. A nil cell is NULL.
type cell struct {
	Text string `json:"text"`
	// Hex says that Text is bytes in hexadecimal.
	Hex bool `json:"hex,omitempty"`
	// Size is the whole value's bytes, if Text has only its start.
	Size int `json:"size,omitempty"`
	// Ref then finds the whole value in the valueCache.
	Ref string `json:"ref,omitempty"`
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
	// The copy lets go of the rest.
	return &cell{Text: strings.Clone(text[:most]), Size: len(text)}
}

func bytesCell(data string, most int) *cell {
	c := &cell{Text: "0x" + hex.EncodeToString([]byte(data[:min(len(data), most/2)])), Hex: true}
	if len(data) > most/2 {
		c.Size = len(data)
	}
	return c
}

// escape writes any bytes as printable text, which unescape reads back, as does redis-cli between quotes.
func escape(name string) string {
	var out []byte
	for character := range strings.SplitSeq(name, "") {
		quoted := strconv.Quote(character)
		if quoted[1] != '\\' || strings.ContainsAny(character, "\"\\\n\r\t") {
			out = append(out, quoted[1:len(quoted)-1]...)
			continue
		}
		for _, b := range []byte(character) {
			out = fmt.Appendf(out, `\x%02x`, b)
		}
	}
	return string(out)
}

// escapeStart is escape for text that is only shown.
func escapeStart(text string) string {
	if len(text) > inGrid {
		return escape(text[:inGrid]) + "…"
	}
	return escape(text)
}

func unescape(text string) (string, error) {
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

// atEnd reports whether rows have ended. A wrapped EOF is a lost connection.
func atEnd(err error) bool { return errors.Unwrap(err) == nil && errors.Is(err, io.EOF) }

// take reads up to most rows, holds what keep makes of each, and closes the source.
func take[T any](source rowSource, most int, keep func([]value.Value) T) (rows []T, err error) {
	defer source.Close()
	for len(rows) < most {
		row, err := source.Next()
		if atEnd(err) {
			break
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, keep(row))
	}
	return rows, nil
}

// planOf reads the result of EXPLAIN.
func planOf(source rowSource) ([]string, error) {
	const longestPlan = 2000
	return take(source, longestPlan, func(row []value.Value) string { return row[0].String() })
}

package frontend

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// charset is the encoding that a dump declares. The zero value is UTF-8.
type charset struct {
	name     string
	encoding encoding.Encoding
}

// webNames gives the usual label of the character sets that MySQL names in its own way.
var webNames = map[string]string{
	"cp932": "shift_jis", "ujis": "euc-jp", "eucjpms": "euc-jp", "euckr": "euc-kr", "koi8r": "koi8-r",
	"koi8u": "koi8-u", "latin7": "iso-8859-13", "tis620": "tis-620", "macroman": "macintosh",
}

func charsetOf(name string) charset {
	if name = strings.ToLower(name); strings.HasPrefix(name, "utf") {
		return charset{}
	}
	label, ok := webNames[name]
	if !ok {
		label = name
	}
	// Text in a character set that is unknown here fails as invalid UTF-8.
	found, _ := htmlindex.Get(label)
	return charset{name: name, encoding: found}
}

// decode turns text into UTF-8, unless it is that already: many dumps that
// declare latin1 hold UTF-8, and a file may have been converted since.
func (c charset) decode(text string) (string, bool) {
	if c.encoding == nil || utf8.ValidString(text) {
		return text, false
	}
	decoded, err := c.encoding.NewDecoder().String(text)
	if err != nil {
		return text, false
	}
	return decoded, true
}

// check refuses a string of a decoded statement that decoding has damaged, given
// the type of its column.
func (c charset) check(t value.Type, v value.Value) error {
	binary := t.Kind() == value.KindBytes || t.Base == value.TypeBit || t.Base == value.TypePoint
	if binary && strings.ContainsFunc(v.String(), func(r rune) bool { return r >= utf8.RuneSelf }) {
		return fault.New(fault.ErrInvalid, "binary data cannot be read from %s text; make the dump with --hex-blob", c.name)
	}
	if !binary && strings.Contains(v.String(), string(utf8.RuneError)) {
		return fault.New(fault.ErrInvalid, "%s is not valid %s text", v.Brief(), c.name)
	}
	return nil
}

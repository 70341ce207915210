package frontend

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
)

// dumpEncoding says how the statements of one file become UTF-8. Each is decoded by
// itself, since mysqldump declares UTF-8 for definitions whatever its rows are in.
type dumpEncoding struct {
	// given comes from a byte-order mark or from the user.
	given charset.Charset
	// decoded says that the whole file was read in given, so its declarations do not count.
	decoded  bool
	declared charset.Charset
	reader   *script.Reader
}

// Statements returns a reader for the next file of the dump. Each statement must be
// translated before the next is read. given is the file's character set, if a mark or
// the user has named one, and decoded says that in has been converted from it.
func (d *Dump) Statements(in io.Reader, given charset.Charset, decoded bool) *script.Reader {
	d.encoding = dumpEncoding{given: given, decoded: decoded, reader: script.NewReader(in)}
	d.encoding.reader.RunAllVersions()
	d.encoding.declare(d.session.settings.text("character_set_client"))
	return d.encoding.reader
}

func (e *dumpEncoding) declare(name string) {
	// Text in a character set that is unknown here fails as invalid UTF-8.
	e.declared, _ = charset.Lookup(name)
	if e.reader != nil && !e.decoded {
		e.reader.SetLeadBytes(e.declared.LeadBytes())
	}
}

// decode returns a statement's text as UTF-8, and what it was converted from.
func (e *dumpEncoding) decode(st script.Statement) (string, charset.Charset, error) {
	if e.decoded {
		return st.Text, e.given, nil
	}
	if e.declared.Encoding == nil || !beyondASCII(st.Text) {
		return st.Text, charset.Charset{}, nil
	}
	if e.given.Name == "" && e.contradicts(st.Text) {
		return "", e.declared, fault.New(fault.ErrInvalid,
			"line %d reads as UTF-8, but the dump declares %s; give --encoding utf-8 or --encoding %[2]s",
			st.Line, e.declared.Name)
	}
	text, err := io.ReadAll(e.declared.Reader(strings.NewReader(st.Text), st.Line))
	if err != nil {
		err = fmt.Errorf("%w (binary columns need a dump made with --hex-blob)", err)
	}
	return string(text), e.declared, err
}

// contradicts reports whether text is UTF-8 by more than chance, as in many dumps that
// declare latin1. A double-byte character often passes for UTF-8 of two bytes, but CJK has three.
func (e *dumpEncoding) contradicts(text string) bool {
	long := func(r rune) bool { return utf8.RuneLen(r) > 2 }
	return utf8.ValidString(text) && (e.declared.SingleByte() || strings.ContainsFunc(text, long))
}

func beyondASCII(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// checkConverted refuses a string for a binary column if conversion has changed its bytes.
func checkConverted(from charset.Charset, t value.Type, v value.Value) error {
	binary := t.Kind() == value.KindBytes || t.Base == value.TypeBit || t.Base == value.TypePoint
	if binary && beyondASCII(v.String()) {
		return fault.New(fault.ErrInvalid,
			"binary data cannot be read from %s text; make the dump with --hex-blob", from.Name)
	}
	return nil
}

package xlsxfile

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/relkey/relkey/internal/base/fault"
)

// maxItem bounds the XML of one row or shared string.
const maxItem = 64 << 20

// tokens reads one part of a workbook.
type tokens struct {
	part    io.ReadCloser
	limited io.LimitedReader
	decoder *xml.Decoder
	tick    func() error
}

func (w *Workbook) tokens(name string) (*tokens, error) {
	part, err := w.openPart(name)
	if err != nil {
		return nil, err
	}
	t := &tokens{part: part, limited: io.LimitedReader{R: part, N: maxItem}, tick: w.tick}
	t.decoder = xml.NewDecoder(&t.limited)
	t.decoder.CharsetReader = w.description.CharsetReader
	return t, nil
}

func (t *tokens) close() { _ = t.part.Close() }

// startItem marks the start of a row or a shared string.
func (t *tokens) startItem() error {
	t.limited.N = maxItem
	return t.tick()
}

// next returns a token. The part must not end here.
func (t *tokens) next() (xml.Token, error) {
	token, err := t.decoder.RawToken()
	switch {
	case err == nil:
		return token, nil
	case t.limited.N <= 0:
		return nil, fault.New(fault.ErrLimit, "a row or a text is longer than %d MB", maxItem>>20)
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	}
	return nil, damaged(err)
}

// child returns the next element that starts, at any depth, or nil at the end of parent.
func (t *tokens) child(parent string) (*xml.StartElement, error) {
	for {
		token, err := t.next()
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			return &token, nil
		case xml.EndElement:
			if token.Name.Local == parent {
				return nil, nil
			}
		}
	}
}

// each calls visit for the elements within parent. Those that visit does not read to their end are entered.
func (t *tokens) each(parent string, visit func(*xml.StartElement) error) error {
	for {
		element, err := t.child(parent)
		if element == nil {
			return err
		}
		if err := visit(element); err != nil {
			return err
		}
	}
}

// finish reads the rest, so that the archive checks the part's checksum.
func (t *tokens) finish() error {
	_, err := io.Copy(io.Discard, &t.limited)
	return damaged(err)
}

// text reads the characters up to the end of the element that has just started.
func (t *tokens) text() (string, error) {
	var text strings.Builder
	for {
		token, err := t.next()
		if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.EndElement:
			return text.String(), nil
		}
	}
}

// richText joins the runs of a string, without the readings that Japanese text carries.
func (t *tokens) richText(parent string) (string, error) {
	var text strings.Builder
	err := t.each(parent, func(element *xml.StartElement) error {
		switch element.Name.Local {
		case "rPh":
			return t.each("rPh", func(*xml.StartElement) error { return nil })
		case "t":
			run, err := t.text()
			text.WriteString(run)
			return err
		}
		return nil
	})
	return text.String(), err
}

func attribute(element *xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// escapes matches UTF-16 code units in the form in which a workbook holds what XML cannot.
var escapes = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16) // The pattern has matched.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

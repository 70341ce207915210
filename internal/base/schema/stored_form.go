package schema

import (
	"encoding/base64"

	"github.com/relkey/relkey/internal/base/value"
)

// RepeatsPairs reports whether this is a link table that may hold a pair more than once.
func (t *Table) RepeatsPairs() bool { return t.Layout == Link && t.Keyless() }

// Base64 reports whether the layout stores values of a type in base64.
func (l Layout) Base64(typ *value.Type) bool { return l == JSON && typ.Kind() == value.KindBytes }

// Encode returns a value's text as the layout stores it.
func (l Layout) Encode(typ *value.Type, text string) string {
	if l.Base64(typ) {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}

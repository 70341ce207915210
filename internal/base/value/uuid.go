package value

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// coerceUUID takes 32 hexadecimal digits with hyphens between any, or 16 bytes.
func (t Type) coerceUUID(v Value) (Value, error) {
	const size = 16
	raw := []byte(v.s)
	if v.kind != KindBytes || len(raw) != size {
		var err error
		raw, err = hex.DecodeString(strings.ReplaceAll(v.s, "-", ""))
		if err != nil || len(raw) != size || strings.Trim(v.s, "-") != v.s {
			return Value{}, t.malformed(v)
		}
	}
	return Text(fmt.Sprintf("%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:])), nil
}

package postgres

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// unescape resolves the backslashes of a COPY field, or of an E'...' string,
// which also knows \u and \U.
func unescape(s string, unicode bool) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	out := make([]byte, 0, len(s))
	for s != "" {
		if s[0] != '\\' || len(s) == 1 {
			out, s = append(out, s[0]), s[1:]
			continue
		}
		c := s[1]
		if code, rest, ok := cutCode(s[1:], 8, 3); ok {
			out, s = append(out, byte(code&0xff)), rest
		} else if code, rest, ok := cutCode(s[2:], 16, 2); ok && c == 'x' {
			out, s = append(out, byte(code&0xff)), rest
		} else if r, rest, ok := cutRune(s); ok && unicode {
			out, s = append(out, string(r)...), rest
		} else if i := strings.IndexByte("bfnrtv", c); i >= 0 {
			out, s = append(out, "\b\f\n\r\t\v"[i]), s[2:]
		} else {
			out, s = append(out, c), s[2:]
		}
	}
	return string(out)
}

// cutCode reads up to most digits in a base of 8 or 16.
func cutCode(s string, base, most int) (code rune, rest string, ok bool) {
	digits := "0123456789abcdefABCDEF"
	if base == 8 {
		digits = digits[:8]
	}
	head := s[:min(len(s), most)]
	head = head[:len(head)-len(strings.TrimLeft(head, digits))]
	n, err := strconv.ParseInt(head, base, 32)
	return rune(n), s[len(head):], err == nil
}

func cutRune(s string) (r rune, rest string, ok bool) {
	switch {
	case strings.HasPrefix(s, `\U`):
		return cutCode(s[2:], 16, 8)
	case !strings.HasPrefix(s, `\u`):
		return 0, s, false
	}
	r, rest, ok = cutCode(s[2:], 16, 4)
	if utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\u`) {
		var low rune
		low, rest, ok = cutCode(rest[2:], 16, 4)
		r = utf16.DecodeRune(r, low)
	}
	return r, rest, ok
}

var copyEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// decodeBytes reads a bytea in its hex or its escape form.
func decodeBytes(s string) (value.Value, error) {
	digits, isHex := strings.CutPrefix(s, `\x`)
	if !isHex {
		return value.Bytes(unescape(s, false)), nil
	}
	raw, err := hex.DecodeString(digits)
	if err != nil {
		return value.Value{}, malformed(s, "bytea")
	}
	return value.Bytes(string(raw)), nil
}

func malformed(s, what string) error {
	return fault.New(fault.ErrInvalid, "%s is not a valid %s", value.Text(s).Brief(), what)
}

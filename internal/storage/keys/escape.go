package keys

import (
	"net/url"
	"strings"
)

// Null stands for NULL in a key. No escaped value looks like it.
const Null = "%N"

const hexDigits = "0123456789ABCDEF"

func reserved(b byte) bool {
	switch b {
	case ':', ',', '%', '#', '{', '}', 0x7f:
		return true
	}
	return b < ' '
}

// Escape percent-escapes the bytes that give a key its structure, and control
// bytes. All else stays readable.
func Escape(s string) string {
	clean := 0
	for clean < len(s) && !reserved(s[clean]) {
		clean++
	}
	if clean == len(s) {
		return s
	}
	out := append(make([]byte, 0, len(s)+8), s[:clean]...)
	for _, b := range []byte(s[clean:]) {
		if reserved(b) {
			out = append(out, '%', hexDigits[b>>4], hexDigits[b&15])
		} else {
			out = append(out, b)
		}
	}
	return string(out)
}

// Unescape reverses Escape. It reports false for text that Escape does not produce.
func Unescape(s string) (string, bool) {
	if !strings.Contains(s, "%") {
		return s, Escape(s) == s
	}
	text, err := url.PathUnescape(s)
	return text, err == nil && Escape(text) == s
}

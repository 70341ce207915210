package script

import (
	"iter"
	"strings"
)

// Each table and partition links its own scripts, and its first calls wait for that.
// So these scan by hand, which is many times as fast as a regular expression.

// mentions yields the names in Lua code, and with true the fields of a descriptor t.
// It passes over strings and other fields.
func mentions(code string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for at := 0; at < len(code); {
			switch name := wordAt(code, at); {
			case code[at] == '\'':
				at = stringEnd(code, at)
			case code[at] == '.':
				at += 1 + len(wordAt(code, at+1))
			case name == "":
				at++
			default:
				at += len(name)
				field := name == "t" && strings.HasPrefix(code[at:], ".") && wordAt(code, at+1) != ""
				if field {
					name = wordAt(code, at+1)
					at += 1 + len(name)
				}
				if !yield(name, field) {
					return
				}
			}
		}
	}
}

// wordAt returns the letters, digits and underscores that start at a position.
func wordAt(code string, start int) string {
	end := start
	for ; end < len(code); end++ {
		if c := code[end]; c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			break
		}
	}
	return code[start:end]
}

// stringEnd returns the position after the string whose quote is at start.
func stringEnd(code string, start int) int {
	at := start + 1
	for ; at < len(code) && code[at] != '\''; at++ {
		if code[at] == '\\' {
			at++
		}
	}
	return at + 1
}

// unindented returns code without indentation and empty lines.
func unindented(code string) string {
	var out strings.Builder
	out.Grow(len(code))
	for line := range strings.Lines(code) {
		out.WriteString(strings.TrimLeft(line, " \t\n"))
	}
	return out.String()
}

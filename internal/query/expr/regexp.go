package expr

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

var regexpFunctions = map[string]function{
	"regexp_like": {2, 2, matching(measuring, func(re *searcher, _ alphabet, a args) value.Value {
		return value.Bool(re.matches(a, a.text(0)))
	})},
	"regexp_instr": {2, 2, matching(measuring, func(re *searcher, letters alphabet, a args) value.Value {
		if span := re.first(a, a.text(0)); span != nil {
			return integer(letters.count(a.text(0)[:span[0]]) + 1)
		}
		return integer(0)
	})},
	"regexp_substr": {2, 2, matching(editing, func(re *searcher, _ alphabet, a args) value.Value {
		if span := re.first(a, a.text(0)); span != nil {
			return value.Text(a.text(0)[span[0]:span[1]])
		}
		return value.Text("")
	})},
	"regexp_replace": {3, 3, matching(editing, replaceMatches)},
}

// matching builds a function whose second argument is a regular expression.
func matching(kind func(int, textOperation, ...param) builder, op func(*searcher, alphabet, args) value.Value) builder {
	type compiled struct {
		source string
		re     *searcher
	}
	return func(c *call) (*Compiled, error) {
		latest := remembered(true, func(*Env, []value.Value) (*compiled, error) { return &compiled{}, nil })
		return kind(many, func(letters alphabet, a args) value.Value {
			pattern, _ := latest(a.env, nil)
			if source := a.text(1); pattern.re == nil || pattern.source != source {
				re, err := newSearcher(source, letters.collation.IgnoresCase())
				if err != nil {
					return a.fail(err)
				}
				*pattern = compiled{source, re}
			}
			return op(pattern.re, letters, a)
		}, asIs)(c)
	}
}

func notRegexp(source string) error {
	return fault.New(fault.ErrInvalid, "%s is not a regular expression in RE2 syntax", value.Text(source).Brief()).
		Numbered(1139)
}

// replaceMatches stops at an empty match, as MariaDB does.
func replaceMatches(re *searcher, _ alphabet, a args) value.Value {
	s, template := a.text(0), a.text(2)
	var b strings.Builder
	done := 0
	for match := range re.all(a, s) {
		if match[0] == match[1] || !a.spend(len(template)) {
			break
		}
		b.WriteString(s[done:match[0]])
		done = match[1]
		for i := 0; i < len(template); i++ {
			if template[i] != '\\' {
				b.WriteByte(template[i])
			} else if i++; i < len(template) {
				b.WriteString(backReference(template[i], s, match))
			}
			if b.Len() > value.MaxSize {
				return a.fail(tooLong())
			}
		}
	}
	return value.Text(b.String() + s[done:])
}

// backReference returns what a backslash and c stand for in a replacement.
func backReference(c byte, s string, match []int) string {
	group := int(c) - '0'
	switch {
	case group < 0 || group > 9:
		return string([]byte{c})
	case 2*group < len(match) && match[2*group] >= 0:
		return s[match[2*group]:match[2*group+1]]
	}
	return ""
}

// wideClasses are the classes that cover all of Unicode in MariaDB, and only ASCII in RE2.
var wideClasses = map[string]string{
	`\w`: `\pL\pN_`, "[:word:]": `\pL\pN_`, `\d`: `\p{Nd}`, "[:digit:]": `\p{Nd}`,
	`\s`: `\s\v\pZ`, "[:space:]": `\s\v\pZ`,
	"[:alpha:]": `\pL`, "[:alnum:]": `\pL\pN`, "[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`,
}

var (
	// setOrEscape finds a whole [set], or an escape outside one.
	setOrEscape   = regexp.MustCompile(`\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]`)
	classOrEscape = regexp.MustCompile(`\\.|\[:\w+:\]`)
)

// unicodeClasses respells the wide classes in a pattern.
func unicodeClasses(pattern string) string {
	return setOrEscape.ReplaceAllStringFunc(pattern, func(item string) string {
		if item[0] == '[' {
			return "[" + classOrEscape.ReplaceAllStringFunc(item[1:], func(class string) string { return cmp.Or(wideClasses[class], class) })
		}
		if wide, ok := wideClasses[strings.ToLower(item)]; ok {
			return "[" + keyword(wideClasses[item] == "", "^") + wide + "]"
		}
		return item
	})
}

package expr

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/value"
)

var regexpFunctions = map[string]function{
	"regexp_like": {2, 2, matching(measuring, func(re *regexp.Regexp, _ alphabet, a args) value.Value {
		return value.Bool(re.MatchString(a.text(0)))
	})},
	"regexp_instr": {2, 2, matching(measuring, func(re *regexp.Regexp, letters alphabet, a args) value.Value {
		if span := re.FindStringIndex(a.text(0)); span != nil {
			return integer(letters.count(a.text(0)[:span[0]]) + 1)
		}
		return integer(0)
	})},
	"regexp_substr": {2, 2, matching(editing, func(re *regexp.Regexp, _ alphabet, a args) value.Value {
		return value.Text(re.FindString(a.text(0)))
	})},
	"regexp_replace": {3, 3, matching(editing, replaceMatches)},
}

// matching builds a function whose second argument is a regular expression.
func matching(kind func(int, textOperation, ...param) builder, op func(*regexp.Regexp, alphabet, args) value.Value) builder {
	type compiled struct {
		source string
		re     *regexp.Regexp
	}
	return func(c *call) (*Compiled, error) {
		latest := remembered(true, func(*Env, []value.Value) (*compiled, error) { return &compiled{}, nil })
		return kind(many, func(letters alphabet, a args) value.Value {
			pattern, _ := latest(a.env, nil)
			if source := a.text(1); pattern.re == nil || pattern.source != source {
				re, err := regexp.Compile(keyword(letters.collation == value.GeneralCI, "(?i)") + unicodeClasses(source))
				if err != nil {
					return a.fail(fault.New(fault.ErrInvalid, "%s is not a regular expression in RE2 syntax", a.v[1].Brief()))
				}
				*pattern = compiled{source, re}
			}
			return op(pattern.re, letters, a)
		}, asIs)(c)
	}
}

// replaceMatches stops at an empty match, as MariaDB does.
func replaceMatches(re *regexp.Regexp, _ alphabet, a args) value.Value {
	s, template := a.text(0), a.text(2)
	var b strings.Builder
	done := 0
	for _, match := range re.FindAllStringSubmatchIndex(s, -1) {
		if match[0] == match[1] {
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

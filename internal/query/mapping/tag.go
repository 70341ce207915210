package mapping

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// tag is what a field's `relkey:"..."` says.
type tag struct {
	column string

	primary, auto, nocase, json, nullZero, created, updated bool

	indexes []schema.Kind
	// sqlType has the zero Base unless the tag gives one.
	sqlType  value.Type
	fallback *string
	parent   string
	onDelete schema.Action
	// former are the column's other names; see rename.go.
	former    []string
	aggregate Aggregate
}

var (
	actions = map[string]schema.Action{
		"restrict": schema.Restrict, "cascade": schema.Cascade, "setnull": schema.SetNull,
	}
	typeSyntax = regexp.MustCompile(`(?i)^([a-z]+)(?:\((.+)\))?( unsigned)?$`)
)

// parseTag reads the tag of a field whose column has the given name by default.
func parseTag(text, column string) (tag, error) {
	parts := splitTag(text)
	t := tag{column: strings.TrimSpace(parts[0])}
	// `relkey:"unique"` would otherwise name a column, and enforce nothing.
	if t.column == "" {
		t.column = column
	} else if t.column != column && !strings.HasSuffix(text, ",") && looksLikeOption(t.column) {
		return t, fmt.Errorf("a tag starts with the column's name; "+
			"write %q for the option, or %q for a column of that name", ","+text, text+",")
	}
	for _, option := range parts[1:] {
		option = strings.TrimSpace(option)
		if option == "" {
			continue
		}
		if err := t.set(option); err != nil {
			return t, err
		}
	}
	if t.onDelete != schema.Restrict && t.parent == "" {
		return t, errors.New("ondelete needs ref=TABLE")
	}
	return t, nil
}

// looksLikeOption leaves out the options that released programs may have as names of columns.
func looksLikeOption(name string) bool {
	return name != "count" && name != "fulltext" && new(tag).set(name) == nil
}

// Tag is what a generator of code needs to know of a field's tag.
type Tag struct {
	Column string
	// JSON says that the field is stored as JSON, and Listed that a slice is a list of tags.
	JSON, Listed bool
}

// ReadTag reads the tag of the field with the given name.
func ReadTag(field, text string) (Tag, error) {
	t, err := parseTag(text, snakeCase(field))
	return Tag{t.column, t.json, t.listed()}, err
}

// splitTag splits at the commas that are not in parentheses.
func splitTag(text string) []string {
	var parts []string
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth <= 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

func (t *tag) set(option string) (err error) {
	flags := map[string]*bool{
		"pk": &t.primary, "auto": &t.auto, "nocase": &t.nocase, "json": &t.json,
		"nullzero": &t.nullZero, "created": &t.created, "updated": &t.updated,
	}
	name, setting, valued := strings.Cut(option, "=")
	switch action, known := actions[setting]; {
	case flags[option] != nil:
		*flags[option] = true
	case schema.KindOfTag(option) != "":
		t.indexes = append(t.indexes, schema.KindOfTag(option))
	case option == "fulltext":
		t.indexes = append(t.indexes, schema.FullText)
	case name == "was" && setting != "":
		t.former = append(t.former, setting)
	case option == "count", slices.Contains(aggregateFunctions, name) && setting != "":
		t.aggregate = Aggregate{name, setting}
	case name == "type" && valued:
		t.sqlType, err = parseType(setting)
	case name == "default" && valued:
		t.fallback = &setting
	case name == "ref" && setting != "":
		t.parent = setting
	case name == "ondelete" && known:
		t.onDelete = action
	default:
		err = fmt.Errorf("unknown option %q; a tag takes pk, auto, unique, index, set, bitmap, score, geo, "+
			"fulltext, nocase, json, nullzero, created, updated, type=TYPE, default=VALUE, was=NAME, "+
			"ref=TABLE and ondelete=restrict|cascade|setnull", option)
	}
	return err
}

// listed reports whether the tag asks for a slice to be a set of tags.
func (t *tag) listed() bool {
	groups := func(kind schema.Kind) bool { return kind.Traits().Groups() }
	return slices.ContainsFunc(t.indexes, groups) || t.sqlType.Base == value.TypeList
}

// parseType reads a type such as varchar(40), decimal(10,2), int unsigned or enum(a,b).
func parseType(text string) (value.Type, error) {
	var t value.Type
	parts := typeSyntax.FindStringSubmatch(text)
	if parts == nil || t.Base.UnmarshalText([]byte(strings.ToLower(parts[1]))) != nil {
		return t, fmt.Errorf("type=%s is not a type such as varchar(40), decimal(10,2) or date", text)
	}
	t.Unsigned = parts[3] != ""
	sizes := []*int{&t.Length, &t.Scale}
	if t.Kind().IsTemporal() {
		sizes = sizes[1:]
	}
	for argument := range strings.FieldsFuncSeq(parts[2], func(r rune) bool { return r == ',' }) {
		argument = strings.Trim(argument, " '")
		if t.Base == value.TypeEnum || t.Base == value.TypeSet {
			t.Members = append(t.Members, argument)
			continue
		}
		n, err := strconv.Atoi(argument)
		if err != nil || len(sizes) == 0 {
			return t, fmt.Errorf("type=%s cannot take the size %q", text, argument)
		}
		*sizes[0], sizes = n, sizes[1:]
	}
	return t, t.Validate()
}

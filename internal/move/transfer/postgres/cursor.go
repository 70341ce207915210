package postgres

import (
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// cursor walks over the tokens of a statement, or of a part of one.
type cursor struct{ rest []token }

func (c *cursor) done() bool { return len(c.rest) == 0 }

func (c *cursor) peek() token {
	if c.done() {
		return token{}
	}
	return c.rest[0]
}

func (c *cursor) take() token {
	t := c.peek()
	c.rest = c.rest[min(1, len(c.rest)):]
	return t
}

// accept takes the phrase, which is keywords and symbols with spaces between, if it is next.
func (c *cursor) accept(phrase string) bool {
	n := 0
	for part := range strings.SplitSeq(phrase, " ") {
		if n == len(c.rest) || !c.rest[n].is(part) {
			return false
		}
		n++
	}
	c.rest = c.rest[n:]
	return true
}

// acceptAny takes the first of the phrases that is next, and returns it or "".
func (c *cursor) acceptAny(phrases ...string) string {
	if i := slices.IndexFunc(phrases, c.accept); i >= 0 {
		return phrases[i]
	}
	return ""
}

// seek takes everything up to and including the phrase, outside brackets.
func (c *cursor) seek(phrase string) bool {
	for !c.done() {
		if c.accept(phrase) {
			return true
		}
		c.skip()
	}
	return false
}

// has reports whether seek would succeed.
func (c *cursor) has(phrase string) bool { return (&cursor{c.rest}).seek(phrase) }

// skip takes one token, or a whole bracket, and returns it.
func (c *cursor) skip() []token {
	all := c.rest
	for depth := 0; !c.done(); {
		if depth += nesting(c.take()); depth <= 0 {
			break
		}
	}
	return all[:len(all)-len(c.rest)]
}

func nesting(t token) int {
	switch {
	case t.is("("), t.is("["):
		return 1
	case t.is(")"), t.is("]"):
		return -1
	}
	return 0
}

// until takes the tokens before the first of the words that stands outside brackets.
func (c *cursor) until(words ...string) *cursor {
	all := c.rest
	for !c.done() && !slices.ContainsFunc(words, c.peek().is) {
		c.skip()
	}
	return &cursor{all[:len(all)-len(c.rest)]}
}

// items takes the rest, split at commas.
func (c *cursor) items() []*cursor {
	var items []*cursor
	for !c.done() {
		items = append(items, c.until(","))
		c.take()
	}
	return items
}

// group takes a bracket, if one is next, and returns its items.
func (c *cursor) group() []*cursor {
	if nesting(c.peek()) <= 0 {
		return nil
	}
	inner := c.skip()[1:]
	return (&cursor{inner[:max(len(inner)-1, 0)]}).items()
}

// names takes a bracket of names.
func (c *cursor) names() []string {
	var names []string
	for _, item := range c.group() {
		names = append(names, item.take().text)
	}
	return names
}

// name takes a name with its schema.
func (c *cursor) name() stage.Name {
	name := stage.Name{Table: c.take().text}
	for c.accept(".") {
		name = stage.Name{Schema: shortSchema(name.Table), Table: c.take().text}
	}
	return name
}

// shortSchema leaves out the default schemas, so that a name is the same with and without one.
func shortSchema(schema string) string {
	if schema == "public" || schema == "pg_catalog" || schema == "$user" {
		return ""
	}
	return schema
}

func (c *cursor) integer() (int, bool) {
	sign := c.acceptAny("-", "+")
	n, err := strconv.Atoi(sign + c.take().text)
	return n, err == nil
}

// String formats the tokens as SQL.
func (c *cursor) String() string {
	var b strings.Builder
	for i, t := range c.rest {
		if i > 0 && (t.kind != symbol && c.rest[i-1].kind != symbol || c.rest[i-1].is(",")) {
			b.WriteByte(' ')
		}
		switch t.kind {
		case text:
			b.WriteString(quoteWith("'", t.text))
		case quoted:
			b.WriteString(quoteWith(`"`, t.text))
		default:
			b.WriteString(t.text)
		}
	}
	return b.String()
}

func quoteWith(mark, s string) string { return mark + strings.ReplaceAll(s, mark, mark+mark) + mark }

func (c *cursor) unexpected() error {
	if c.done() {
		return fault.New(fault.ErrInvalid, "the statement is not complete")
	}
	return fault.New(fault.ErrInvalid, "syntax error near %.40q", c.String())
}

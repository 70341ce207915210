package postgres

import (
	"slices"
	"strings"
)

// userType is an enum, a domain or a composite.
type userType struct {
	base Type
	// constraints are a domain's default and NOT NULL.
	constraints []token
	// attributes are a composite's, which a table may take for its columns.
	attributes []*cursor
}

// resolve returns the built-in form of a use of the type.
func (u *userType) resolve(use Type) Type {
	resolved := u.base
	resolved.Array = resolved.Array || use.Array
	return resolved
}

func (r *Reader) userType(name string) *userType {
	if found := r.types[r.schema+"."+name]; found != nil {
		return found
	}
	return r.types[name]
}

func (r *Reader) newTypeName(c *cursor) string {
	name := c.name().String()
	if r.schema != "" && !strings.Contains(name, ".") {
		return r.schema + "." + name
	}
	return name
}

func (r *Reader) createType(c *cursor) {
	if name := r.newTypeName(c); c.accept("as enum") {
		r.types[name] = &userType{base: Type{Name: name, Labels: c.names()}}
	} else if c.accept("as") && c.peek().is("(") {
		r.types[name] = &userType{base: Type{Name: name}, attributes: c.group()}
	}
}

// alterType adds a label to an enum, for the columns that are defined later.
func (r *Reader) alterType(c *cursor) {
	user := r.userType(c.name().String())
	if user == nil || !c.accept("add value") {
		return
	}
	c.accept("if not exists")
	label, labels := c.take().text, user.base.Labels
	at := len(labels)
	if side := c.acceptAny("before", "after"); side != "" {
		if at = max(slices.Index(labels, c.take().text), 0); side == "after" {
			at = min(at+1, len(labels))
		}
	}
	if !slices.Contains(labels, label) {
		user.base.Labels = slices.Insert(slices.Clone(labels), at, label)
	}
}

func (r *Reader) createDomain(c *cursor) {
	name := r.newTypeName(c)
	c.accept("as")
	domain := &userType{base: c.typeName()}
	if under := r.userType(domain.base.Name); under != nil {
		domain.base, domain.constraints = under.resolve(domain.base), under.constraints
	}
	domain.constraints = slices.Concat(domain.constraints, c.rest)
	r.types[name] = domain
}

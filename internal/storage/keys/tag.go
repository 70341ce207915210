package keys

import "strings"

// Tag is the start of a pattern's keys, such as #lock:{shop:orders:42}. It ends
// with their hash tag, so keys with one Tag share a Cluster slot.
type Tag string

// Pattern returns the tag of a pattern's kind, name and subjects. The kind is a
// constant of the caller's, such as "lock". An absent namespace is an empty part.
func (s Space) Pattern(kind, name string, subjects ...string) Tag {
	var tag strings.Builder
	tag.Grow(len(kind) + len(s.namespace) + len(name) + 32)
	for _, part := range [...]string{"#", kind, ":{", Escape(s.namespace), ":", Escape(name)} {
		tag.WriteString(part)
	}
	for _, subject := range subjects {
		tag.WriteByte(':')
		tag.WriteString(Escape(subject))
	}
	tag.WriteByte('}')
	return Tag(tag.String())
}

// Key returns the key with the given parts after the tag.
func (t Tag) Key(parts ...string) string {
	key := string(t)
	for _, part := range parts {
		key += ":" + Escape(part)
	}
	return key
}

package draft

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/schema"
)

// pattern is the names that have any text between a prefix and a suffix.
type pattern struct{ prefix, suffix string }

func (p pattern) key(text string) string { return p.prefix + text + p.suffix }

func (p pattern) cut(name string) (text string, ok bool) {
	text, ok = strings.CutPrefix(name, p.prefix)
	if !ok {
		return "", false
	}
	return strings.CutSuffix(text, p.suffix)
}

// template writes the pattern with a column in its middle. Hand-made names hold text as it is.
func (p pattern) template(c schema.Column) string {
	if c.Type.IsInteger() {
		return p.key("<" + c.Name + ">")
	}
	return p.key("<" + c.Name + ":raw>")
}

// fitsTemplate reports whether a text may be the fixed part of a template.
func fitsTemplate(text string) bool {
	reserved := func(r rune) bool {
		return strings.ContainsRune("#{}<>", r) || unicode.IsSpace(r) || !unicode.IsPrint(r)
	}
	return text != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, reserved)
}

// family is the keys of one kind whose names differ in one segment.
type family struct {
	kinship
	keys []*key
	// numbered says that the segment is an integer.
	numbered bool
}

type kinship struct {
	pattern
	kind string
}

// kinships returns the families that a key may be of: that of its id if it has one, and else one for each segment.
func kinships(k *key) []kinship {
	var all, byID []kinship
	segments := strings.Split(k.name, ":")
	for i := len(segments) - 1; i > 0; i-- {
		prefix := strings.Join(segments[:i], ":") + ":"
		kin := kinship{pattern{prefix, k.name[len(prefix)+len(segments[i]):]}, k.kind}
		all = append(all, kin)
		if isID(segments[i]) {
			byID = append(byID, kin)
		}
	}
	switch len(byID) {
	case 0:
		return all
	case 1:
		return byID
	}
	return nil
}

// families puts each key in the largest family that it may be of.
func families(keys []*key) []*family {
	sizes := map[kinship]int{}
	for _, k := range keys {
		for _, kin := range kinships(k) {
			sizes[kin]++
		}
	}
	var all []*family
	found := map[kinship]*family{}
	for _, k := range keys {
		options := kinships(k)
		if options == nil {
			continue
		}
		kin := slices.MaxFunc(options, func(a, b kinship) int { return cmp.Compare(sizes[a], sizes[b]) })
		if found[kin] == nil {
			found[kin] = &family{kinship: kin}
			all = append(all, found[kin])
		}
		found[kin].keys = append(found[kin].keys, k)
	}
	return slices.DeleteFunc(all, func(f *family) bool { return !f.settle() })
}

// settle drops the few named keys among numbered ones, and reports whether the rest are a family.
func (f *family) settle() bool {
	numbered := slices.DeleteFunc(slices.Clone(f.keys), func(k *key) bool { return !integer.MatchString(f.id(k)) })
	if 2*len(numbered) > len(f.keys) {
		f.keys, f.numbered = numbered, true
	}
	return fitsTemplate(f.key("")) && (len(f.keys) > 1 || f.expires() || isID(f.id(f.keys[0])))
}

func (f *family) id(k *key) string {
	id, _ := f.cut(k.name)
	return id
}

func (f *family) expires() bool {
	return slices.ContainsFunc(f.keys, func(k *key) bool { return k.expires })
}

// has reports whether a key is of the family.
func (f *family) has(k *key) bool {
	id, ok := f.cut(k.name)
	return ok && k.kind == f.kind && (!f.numbered || integer.MatchString(id))
}

// claimed reports whether a table has taken the family's keys.
func (f *family) claimed() bool {
	return slices.ContainsFunc(f.keys, func(k *key) bool { return k.claimed })
}

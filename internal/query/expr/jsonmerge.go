package expr

import (
	"slices"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// jsonMergeFunctions put documents together.
var jsonMergeFunctions = map[string]function{
	"json_merge":          {2, many, jsonMerge(preserve)},
	"json_merge_preserve": {2, many, jsonMerge(preserve)},
	"json_merge_patch":    {2, many, jsonMerge(patch)},
	"json_array_append":   {3, many, jsonExtend(appendItem)},
	"json_array_insert":   {3, many, jsonExtend(insertItem)},
}

// jsonMerge builds a function that merges its arguments in turn. For SQL's NULL, merge is given nil.
func jsonMerge(merge func(into, other *document) *document) builder {
	return func(c *call) (*Compiled, error) {
		info, err := jsonInfo(c.args...)
		positions := make([]int, len(c.args))
		for i := range positions {
			positions[i] = i
		}
		return applyTo(info, func(a args) value.Value {
			if !a.parsable(positions...) {
				return null
			}
			merged, size := (*document)(nil), 0
			for i, v := range a.v {
				var next *document
				if !v.IsNull() {
					next = a.document(i)
				}
				if size += v.Size(); next == nil && !v.IsNull() || !a.spend(size) {
					return null
				}
				if i > 0 {
					next = merge(merged, next)
				}
				merged = next
			}
			if merged == nil {
				return null
			}
			return merged.value()
		}, c.args, true), err
	}
}

// places returns where an object first has each key.
func (d *document) places() map[string]int {
	places := make(map[string]int, len(d.keys))
	for i, key := range slices.Backward(d.keys) {
		places[exactjson.Unquote(key)] = i
	}
	return places
}

// asArray returns the items of an array, and any other value as the only one.
func (d *document) asArray() []*document {
	if d.isArray() {
		return d.items
	}
	return []*document{new(*d)}
}

func preserve(into, other *document) *document {
	switch {
	case into == nil || other == nil:
		return nil
	case !into.isObject() || !other.isObject():
		return &document{raw: "[", items: append(into.asArray(), other.asArray()...)}
	}
	places := into.places()
	for i, key := range other.keys {
		if at, found := places[exactjson.Unquote(key)]; found {
			into.items[at] = preserve(into.items[at], other.items[i])
		} else {
			into.keys, into.items = append(into.keys, key), append(into.items, other.items[i])
		}
	}
	return into
}

// patch merges as RFC 7396 says.
func patch(into, other *document) *document {
	switch {
	case other == nil || !other.isObject():
		return other
	case into == nil:
		return nil
	case !into.isObject():
		into = &document{raw: "{"}
	}
	places := into.places()
	for i, key := range other.keys {
		at, found := places[exactjson.Unquote(key)]
		if !found || into.items[at] == nil {
			at = len(into.keys)
			into.keys, into.items = append(into.keys, key), append(into.items, &document{raw: "null"})
		}
		into.items[at] = patch(into.items[at], other.items[i])
		if other.items[i].raw == "null" {
			into.items[at] = nil
		}
	}
	kept := &document{raw: "{"}
	for i, item := range into.items {
		if item != nil {
			kept.keys, kept.items = append(kept.keys, into.keys[i]), append(kept.items, item)
		}
	}
	return kept
}

// jsonEdit puts an item at a path. It reports false if that makes the result NULL.
type jsonEdit func(d *document, path []step, item *document) bool

// jsonExtend builds a function of a document and pairs of a path and a value.
func jsonExtend(edit jsonEdit) builder {
	return func(c *call) (*Compiled, error) {
		if len(c.args)%2 != 1 {
			return nil, fault.New(fault.ErrInvalid, "%s takes a document and then pairs of a path and a value", c.name)
		}
		info, err := jsonInfo(c.args[0])
		var documents []int
		for i, x := range c.args {
			if i == 0 || x.Type.Base == value.TypeJSON || x.Type.Base == value.TypeList {
				documents = append(documents, i)
			}
		}
		return applyTo(info, func(a args) value.Value {
			if a.v[0].IsNull() || !a.parsable(documents...) {
				return null
			}
			d := a.document(0)
			for i := 1; i < len(a.v); i += 2 {
				if d == nil || a.v[i].IsNull() {
					return null
				}
				path, ok := a.path(i, false)
				if !ok || !edit(d, path, toJSON(a.v[i+1], c.args[i+1].Info)) {
					return null
				}
			}
			return d.value()
		}, c.args, true), err
	}
}

func appendItem(d *document, path []step, item *document) bool {
	found := d.find(path)
	if len(found) > 0 {
		*found[0] = document{raw: "[", items: append(found[0].asArray(), item)}
	}
	return len(found) > 0
}

func insertItem(d *document, path []step, item *document) bool {
	last := len(path) - 1
	if last < 0 || !path[last].inArray {
		return false
	}
	if found := d.find(path[:last]); len(found) > 0 && found[0].isArray() {
		array, at := found[0], path[last].index
		if at < 0 {
			at += len(array.items)
		}
		array.items = slices.Insert(array.items, max(0, min(at, len(array.items))), item)
	}
	return true
}

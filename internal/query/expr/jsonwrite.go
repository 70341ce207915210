package expr

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// isDocument reports whether a value of the given type is JSON already.
func isDocument(v value.Value, info Info) bool {
	return v.Kind().IsString() && (info.Type.Base == value.TypeJSON || info.Type.Base == value.TypeList)
}

// memberText returns a value of the given type as JSON. Nested JSON keeps its spacing, as in MariaDB.
func memberText(v value.Value, info Info) string {
	switch {
	case v.IsNull():
		return "null"
	case info.boolean:
		return [...]string{"false", "true"}[v.Sign()&1]
	case v.Kind().IsNumber(), isDocument(v, info) && validJSON(v.String()):
		return v.String()
	}
	return quoteJSON(v.String())
}

// toJSON is memberText with nested JSON parsed.
func toJSON(v value.Value, info Info) *document {
	if isDocument(v, info) {
		if d := parseJSON(v.String()); d != nil {
			return d
		}
	}
	return &document{raw: memberText(v, info)}
}

// jsonInfo returns the type of JSON that is made from the given values.
func jsonInfo(from ...*Compiled) (Info, error) {
	info, err := mergeStrings(infosOf(from)...)
	info.Type.Base = value.TypeJSON
	return info, err
}

// jsonBuild builds JSON_ARRAY or JSON_OBJECT, by the opening bracket.
func jsonBuild(bracket string) builder {
	return func(c *call) (*Compiled, error) {
		if bracket == "{" && len(c.args)%2 != 0 {
			return nil, fault.New(fault.ErrInvalid, "JSON_OBJECT takes pairs of a key and a value")
		}
		info, err := jsonInfo(c.args...)
		return applyTo(info, func(a args) value.Value {
			d, size := &document{raw: bracket}, 0
			for i, v := range a.v {
				if size += len(v.String()); size > 2*value.MaxSize {
					return a.fail(tooLong())
				}
				if d.isObject() && i%2 == 0 {
					d.keys = append(d.keys, quoteJSON(keyword(!v.IsNull(), v.String())))
				} else {
					d.items = append(d.items, &document{raw: memberText(v, c.args[i].Info)})
				}
			}
			return d.value()
		}, c.args, true), err
	}
}

// jsonModify builds JSON_SET and its kin, which add missing values, replace present ones, or both.
func jsonModify(add, replace bool) builder {
	return jsonExtend(func(d *document, path []step, item *document) bool {
		d.set(path, item, add, replace)
		return true
	})
}

func (d *document) set(path []step, item *document, add, replace bool) {
	if found := d.find(path); len(found) > 0 {
		if replace {
			*found[0] = *item
		}
		return
	}
	parents, last := d.find(path[:len(path)-1]), path[len(path)-1]
	if !add || len(parents) == 0 {
		return
	}
	switch parent := parents[0]; {
	case !last.inArray && parent.isObject():
		parent.keys, parent.items = append(parent.keys, quoteJSON(last.key)), append(parent.items, item)
	case last.inArray && parent.isArray():
		parent.items = append(parent.items, item)
	case last.inArray:
		wrapped := *parent
		*parent = document{raw: "[", items: []*document{&wrapped, item}}
	}
}

func jsonRemove(d *document, a args) value.Value {
	for i := 1; i < len(a.v); i++ {
		path, ok := a.path(i, false)
		if !ok || len(path) == 0 {
			return null
		}
		for _, parent := range d.find(path[:len(path)-1]) {
			if at := path[len(path)-1].position(parent); at >= 0 {
				parent.items = slices.Delete(parent.items, at, at+1)
				if parent.isObject() {
					parent.keys = slices.Delete(parent.keys, at, at+1)
				}
			}
		}
	}
	return d.value()
}

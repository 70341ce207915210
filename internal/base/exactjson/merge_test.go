package exactjson

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestMerge(t *testing.T) {
	type (
		item struct {
			ID int `json:"id"`
			N  int `json:"n,omitempty"`
		}
		embedded struct {
			E int `json:"e,omitempty"`
		}
		document struct {
			embedded
			Name  string          `json:"name,omitempty"`
			Zero  item            `json:"zero,omitzero"`
			Ptr   *item           `json:"ptr,omitempty"`
			Map   map[string]item `json:"map,omitempty"`
			List  []item          `json:"list,omitempty"`
			Raw   json.RawMessage `json:"raw,omitempty"`
			Any   any             `json:"any,omitempty"`
			Local int             `json:"-"`
		}
	)
	const list = `{"list":[{"id":1,"x":"a"},{"id":2,"x":"b"}]}`
	const refused = ""
	for name, c := range map[string]struct{ stored, written, want string }{
		"unknown":       {`{"x": 1e400, "Local": 1, "name":"a"}`, `{"name":"<"}`, `{"name":"<","x":1e400,"Local":1}`},
		"cleared":       {`{"NAME":"a","e":1,"ptr":{"x":1},"zero":{"id":1}}`, `{}`, `{}`},
		"nested":        {`{"ptr":{"id":1,"n":2,"x":3}}`, `{"ptr":{"id":4}}`, `{"ptr":{"id":4,"x":3}}`},
		"zero struct":   {`{"zero":{"id":1,"x":2}}`, `{}`, `{"zero":{"x":2}}`},
		"map":           {`{"map":{"a":{"x":1},"b":{"x":2}}}`, `{"map":{"b":{"id":1}}}`, `{"map":{"b":{"id":1,"x":2}}}`},
		"opaque":        {`{"raw":{"x":1},"any":{"x":1}}`, `{"raw":{},"any":{}}`, `{"raw":{},"any":{}}`},
		"null":          {`{"x":1}`, `null`, `null`},
		"not JSON":      {`{"x":`, `{"e":1}`, `{"e":1}`},
		"removed":       {list, `{"list":[{"id":2}]}`, `{"list":[{"id":2,"x":"b"}]}`},
		"moved, edited": {list, `{"list":[{"id":2,"n":1},{"id":1}]}`, `{"list":[{"id":2,"n":1,"x":"b"},{"id":1,"x":"a"}]}`},
		"added": {
			`{"list":[{"id":1,"x":1}]}`, `{"list":[{"id":2},{"id":1}]}`, `{"list":[{"id":2},{"id":1,"x":1}]}`,
		},
		"all known":     {`{"list":[{"n":1, "id":1}]}`, `{"list":[{"id":2}]}`, `{"list":[{"id":2}]}`},
		"shifted":       {list, `{"list":[{"id":2},{"id":3}]}`, refused},
		"in place":      {list, `{"list":[{"id":1},{"id":9}]}`, refused},
		"written twice": {list, `{"list":[{"id":1,"n":1},{"id":1,"n":2},{"id":2}]}`, refused},
		"stored twice": {
			`{"list":[{"id":1,"x":1},{"id":1,"n":1}]}`, `{"list":[{"id":1,"n":2},{"id":1,"n":1}]}`, refused,
		},
	} {
		got, err := Merge(reflect.TypeFor[*document](), c.stored, c.written)
		if got != c.want || (err != nil) != (c.want == refused) {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, c.want)
		}
	}
	type tree []tree
	if HasStruct(reflect.TypeFor[tree]()) || !HasStruct(reflect.TypeFor[map[string][]*item]()) {
		t.Error("HasStruct does not follow elements")
	}
}

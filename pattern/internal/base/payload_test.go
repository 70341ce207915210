package base_test

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
)

func roundTrip[T any](t *testing.T, v T, stored string) {
	t.Helper()
	text, err := base.Encode(v)
	if err != nil || text != stored {
		t.Fatalf("%#v is stored as %q, %v; want %q", v, text, err, stored)
	}
	if back, err := base.Decode[T](text); err != nil || !reflect.DeepEqual(back, v) {
		t.Errorf("%#v comes back as %#v, %v", v, back, err)
	}
}

func TestValuesComeBackExactly(t *testing.T) {
	type id string
	type order struct {
		ID   int64
		Note string
	}
	roundTrip(t, "a\x00\xff\n", "a\x00\xff\n")
	roundTrip(t, id(""), "")
	roundTrip(t, []byte{0, 255}, "\x00\xff")
	roundTrip(t, order{math.MaxInt64, "<书>"}, `{"ID":9223372036854775807,"Note":"<书>"}`)
	roundTrip[any](t, json.Number("9007199254740993"), "9007199254740993")
	roundTrip[any](t, "text", `"text"`)
	roundTrip(t, order{Note: "\ufffd\\ufffd"}, "{\"ID\":0,\"Note\":\"\ufffd\\\\ufffd\"}")
	roundTrip(t, []json.RawMessage{[]byte(`"\ufffd"`)}, `["\ufffd"]`)
	roundTrip[*order](t, nil, "null")
}

func TestFailures(t *testing.T) {
	if _, err := base.Encode(math.NaN()); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("NaN: got %v", err)
	}
	if _, err := base.Encode([]string{"\xff"}); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("a string that JSON would change: got %v", err)
	}
	for _, text := range []string{"", "x", `"1"`, "1 2", "1}"} {
		if _, err := base.Decode[int](text); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

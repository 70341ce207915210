package paging

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/value"
)

var order = Order{"t", []value.Type{{Base: value.TypeBlob}, {Base: value.TypeDouble}, {Base: value.TypeBigInt}}}

func TestAPlaceComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Place{rapid.Bool().Draw(t, "backward"), []value.Value{
			value.Bytes(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))),
			value.Float(rapid.Float64Range(1e-300, 1e300).Draw(t, "float")),
			value.Int(rapid.Int64().Draw(t, "int")),
		}}
		p.Values[rapid.IntRange(0, 2).Draw(t, "null")] = value.Value{}
		if got, err := order.Decode(order.Encode(p)); err != nil || got.Backward != p.Backward || !slices.Equal(got.Values, p.Values) {
			t.Fatalf("got %v, %v; want %v", got, err, p)
		}
	})
}

// Cursors come from a service's clients, and the checksum is no secret.
func TestAnyContentIsRefusedOrWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := append([]byte{forward}, rapid.SliceOf(rapid.SampledFrom([]byte{0, 1, 2, 3, '1', 'x', 0xff})).Draw(t, "data")...)
		p, err := order.Decode(base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(data, order.checksum(data))))
		if err == nil && len(data) > 1 && len(p.Values) != len(order.Types) {
			t.Fatalf("%q gives %v", data, p)
		}
	})
}

package value_test

import (
	"testing"

	"github.com/relkey/relkey/internal/base/value"
)

func TestParseReadsADateTimeAsTemporalDoes(t *testing.T) {
	for _, whole := range []string{"2024-02-29 23:59:59.123456", "0000-00-00 00:00:00.000000", "0099-12-31 10:50:50.0000019"} {
		for end := 1; end <= len(whole); end++ {
			for at := range end {
				for _, b := range []byte("0139 .-:Tx") {
					text := whole[:at] + string(b) + whole[at+1:end]
					for _, scale := range []int{0, 3, 6} {
						typ := value.Type{Base: value.TypeDateTime, Scale: scale}
						want, clean := typ.Temporal(value.Text(text))
						if got, err := typ.Parse(text); clean != (err == nil) || clean && got != want {
							t.Fatalf("%q as %s: got %v and %v, want %v", text, typ, got, err, want)
						}
					}
				}
			}
		}
	}
}

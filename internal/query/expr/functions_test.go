package expr_test

import (
	"context"
	"errors"
	"testing"

	"github.com/relkey/relkey/internal/query/expr"
)

// MariaDB lacks these. The UUID and its bytes are the example in MySQL's manual.
func TestFunctionsOfMySQL(t *testing.T) {
	const id = "'6ccd780c-baba-1026-9564-5b8c656024db'"
	for sql, want := range map[string]string{
		"HEX(UUID_TO_BIN(" + id + "))":                       "6CCD780CBABA102695645B8C656024DB",
		"HEX(UUID_TO_BIN(" + id + ", 1))":                    "1026BABA6CCD780C95645B8C656024DB",
		"BIN_TO_UUID(UUID_TO_BIN(" + id + ", 1), 1) = " + id: "1",
		"SUBSTRING(UUID_v7(), 15, 1)":                        "7",
		"UUID_v7() < UUID_v7()":                              "1",
		"SLEEP(0.001)":                                       "0",
		"IS_UUID(CONCAT('{', " + id + ", '}'))":              "1",
		"IS_UUID('6ccd780cbaba-1026-9564-5b8c656024db')":     "0",
	} {
		if got, err := expr.Eval(must(parse(sql)), &expr.Env{}); err != nil || got.String() != want {
			t.Errorf("%s gives %v, %v; want %s", sql, got, err, want)
		}
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := expr.Eval(must(parse("SLEEP(1e9)")), &expr.Env{Context: ctx}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

package store_test

import (
	"testing"

	"github.com/relkey/relkey/internal/servertest"
	"github.com/relkey/relkey/internal/tabletest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t tabletest.Reporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

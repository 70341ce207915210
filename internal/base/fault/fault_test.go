package fault_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
)

func TestErrorNamesItsPlace(t *testing.T) {
	for want, err := range map[string]error{
		"taken":                          fault.New(fault.ErrDuplicate, "taken"),
		"table user: taken":              fault.New(fault.ErrDuplicate, "taken").InTable("user"),
		"table user, index name: taken":  fault.New(fault.ErrDuplicate, "taken").InIndex("user", "name"),
		"table user, column name: taken": fault.New(fault.ErrDuplicate, "taken").InColumn("user", "name"),
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
		wrapped := fmt.Errorf("line 3: %w", err)
		if !errors.Is(wrapped, fault.ErrDuplicate) || errors.Is(wrapped, fault.ErrConflict) {
			t.Errorf("%q matches the wrong kind", err)
		}
	}
}

package fault_test

import (
	"context"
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

func TestReportOf(t *testing.T) {
	missing := fault.New(fault.ErrSchema, "no such table").InTable("t").Numbered(fault.NoSuchTable).
		Worded("Table '%s.%s' doesn't exist", fault.Database, "t")
	for err, want := range map[error]fault.Report{
		missing:                                 {Number: 1146, SQLState: "42S02", Message: "Table 'shop.t' doesn't exist"},
		fault.New(fault.ErrConflict, "changed"): {Number: 1213, SQLState: "40001", Message: "changed"},
		fault.New(fault.ErrInvalid, "odd"):      {Number: 1105, SQLState: "HY000", Message: "odd"},
		context.Canceled:                        {Number: 1317, SQLState: "70100", Message: "Query execution was interrupted"},
		errors.New("closed"):                    {Number: 1105, SQLState: "HY000", Message: "line 3: closed"},
	} {
		if got := fault.ReportOf(fmt.Errorf("line 3: %w", err), "shop"); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

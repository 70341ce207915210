package sqltest

import (
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"

	"github.com/relkey/relkey/internal/base/fault"
)

// SameNumber returns an error if MariaDB has refused a statement, and relkey's error
// has another number or SQLSTATE.
func SameNumber(err, mariaDBErr error) error {
	want, refused := errors.AsType[*mysql.MySQLError](mariaDBErr)
	if !refused || err == nil {
		return nil
	}
	if got := fault.ReportOf(err, ""); got.Number != want.Number || got.SQLState != string(want.SQLState[:]) {
		return fmt.Errorf("error %d (%s): %w; MariaDB has %w", got.Number, got.SQLState, err, want)
	}
	return nil
}

package sqldriver_test

import (
	"database/sql"
	"errors"
	"testing"

	"github.com/relkey/relkey"
)

func TestReturningTakesArgumentsAndErrorsHaveNumbers(t *testing.T) {
	db, err := sql.Open("relkey", "mem:")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.ExecContext(t.Context(), "CREATE TABLE r (id INT AUTO_INCREMENT PRIMARY KEY, v INT UNIQUE)"); err != nil {
		t.Fatal(err)
	}
	const insert = "INSERT INTO r (v) VALUES (?) RETURNING id, v + ?"
	var id, sum int
	if err := db.QueryRowContext(t.Context(), insert, 5, 10).Scan(&id, &sum); err != nil || id != 1 || sum != 15 {
		t.Errorf("got %d, %d, %v; want 1, 15", id, sum, err)
	}
	_, err = db.ExecContext(t.Context(), insert, 5, 10)
	if e, ok := errors.AsType[*relkey.Error](err); !ok || e.Number != 1062 || e.SQLState != "23000" {
		t.Errorf("got %#v for a duplicate", err)
	}
}

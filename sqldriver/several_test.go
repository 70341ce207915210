package sqldriver_test

import (
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey"
)

func TestSeveralStatementsInOneCall(t *testing.T) {
	db, err := sql.Open("relkey", "mem:")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	result, err := db.Exec("CREATE TABLE t (id INT PRIMARY KEY, s TEXT); -- a; b\n"+
		"INSERT t VALUES (?, ';?');; INSERT t VALUES (?, ''), (3, '');", 1, 2)
	if err != nil {
		t.Fatal(err)
	}
	if n, _ := result.RowsAffected(); n != 2 {
		t.Errorf("%d rows affected, want the last statement's 2", n)
	}

	_, err = db.Exec("INSERT t VALUES (4, '');\nINSERT t VALUES (4, ''); INSERT t VALUES (5, '')")
	if !errors.Is(err, relkey.ErrDuplicate) || !strings.HasPrefix(err.Error(), "line 2") {
		t.Errorf("got %v, want a duplicate on line 2", err)
	}
	if _, err = db.Exec("DELETE FROM t; DELETE FROM t WHERE id = ?"); !errors.Is(err, relkey.ErrInvalid) {
		t.Errorf("a missing argument gives %v", err)
	}
	var first string
	err = db.QueryRow("SET @a = 1; SELECT s FROM t WHERE id = @a; DELETE FROM t WHERE id = 3").Scan(&first)
	if err != nil || first != ";?" {
		t.Errorf("got %q, %v", first, err)
	}

	rows, err := db.Query("SELECT id FROM t ORDER BY id; DELETE FROM t WHERE id > ?; SELECT COUNT(*) FROM t; SET @a = 2", 1)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	var got []int
	for more := true; more; more = rows.NextResultSet() {
		for n := 0; rows.Next() && rows.Scan(&n) == nil; {
			got = append(got, n)
		}
		got = append(got, -1)
	}
	if want := []int{1, 2, 4, -1, 1, -1}; rows.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, rows.Err(), want)
	}
}

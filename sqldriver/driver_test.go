package sqldriver_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/sqldriver"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t testing.TB, url string, statements ...string) *sql.DB {
	db := must(sql.Open("relkey", url+"?namespace="+servertest.Namespace(t)))
	t.Cleanup(func() { _ = db.Close() })
	for _, statement := range statements {
		must(db.Exec(statement))
	}
	return db
}

func one[T any](t *testing.T, row *sql.Row) T {
	t.Helper()
	var v T
	if err := row.Scan(&v); err != nil {
		t.Fatal(err)
	}
	return v
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func second[T any](_ T, err error) error { return err }

func TestValuesComeBackExactly(t *testing.T) {
	at := time.Date(2026, 3, 4, 5, 6, 7, 123456000, time.FixedZone("", 8*3600))
	cases := []struct {
		column   string
		in, want any
	}{
		{"BIGINT", int64(math.MinInt64), int64(math.MinInt64)},
		{"BIGINT UNSIGNED", uint64(math.MaxUint64), uint64(math.MaxUint64)},
		{"BIGINT UNSIGNED", new(uint(math.MaxUint64)), uint64(math.MaxUint64)},
		{"INT UNSIGNED", (*uint64)(nil), nil},
		{"BOOL", true, int64(1)},
		{"DECIMAL(30,10)", "12345678901234567890.0000000001", "12345678901234567890.0000000001"},
		{"DOUBLE", 0.30000000000000004, 0.30000000000000004},
		{"FLOAT", float32(1.1), 1.1},
		{"TEXT", "", ""},
		{"TEXT", sql.NullString{}, nil},
		{"TEXT", "'); DROP TABLE t; -- \\ ? \x00", "'); DROP TABLE t; -- \\ ? \x00"},
		{"BLOB", []byte{0, 0xff}, []byte{0, 0xff}},
		{"BLOB", []byte{}, []byte{}},
		{"BLOB", []byte(nil), nil},
		{"JSON", json.RawMessage(`{"a": 1.10}`), []byte(`{"a": 1.10}`)},
		{"DATETIME(6)", at, at.UTC()},
		{"DATETIME", time.Time{}, time.Time{}},
		{"DATE", "2026-03-04", time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)},
		{"DATE", "2026-00-00", "2026-00-00"},
		{"TIME", "-100:00:01", "-100:00:01"},
	}
	servertest.Each(t, func(t *testing.T, url string) {
		db := open(t, url)
		for i, c := range cases {
			must(db.Exec(fmt.Sprintf("CREATE TABLE t%d (v %s)", i, c.column)))
			must(db.Exec(fmt.Sprintf("INSERT INTO t%d VALUES (?)", i), c.in))
			if got := one[any](t, db.QueryRow(fmt.Sprintf("SELECT v FROM t%d", i))); !reflect.DeepEqual(got, c.want) {
				t.Errorf("%s: got %#v, want %#v", c.column, got, c.want)
			}
		}
	})
}

func TestAnArgumentIsData(t *testing.T) {
	db := open(t, "mem:", "CREATE TABLE t (id INT PRIMARY KEY, name TEXT)", "INSERT t VALUES (1, 'b'), (2, 'a')")
	for _, arg := range []string{"' OR '1'='1", "name", `\' OR 1 -- `, "%"} {
		if n := one[int](t, db.QueryRow("SELECT COUNT(*) FROM t WHERE name = ?", arg)); n != 0 {
			t.Errorf("%q matches %d rows", arg, n)
		}
	}
	if id := one[int](t, db.QueryRow("SELECT id FROM t ORDER BY ?, id DESC LIMIT 1", 1)); id != 2 {
		t.Errorf("an argument was taken for a column's position")
	}
	is(t, second(db.Exec("SELECT id FROM t LIMIT ?", "1; DROP TABLE t")), relkey.ErrInvalid)
	is(t, second(db.Exec("SELECT ?")), relkey.ErrInvalid)
	is(t, second(db.Exec("SELECT ?", math.NaN())), relkey.ErrInvalid)
	is(t, second(db.Exec("SELECT ?", time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))), relkey.ErrInvalid)
	is(t, second(db.Exec("SELECT ?", sql.Named("a", 1))), relkey.ErrUnsupported)
}

func TestColumnTypes(t *testing.T) {
	db := open(t, "mem:", "CREATE TABLE t (a INT NOT NULL, b BIGINT UNSIGNED, c DECIMAL(8,2), d VARCHAR(9) NOT NULL, e LONGBLOB, f DATETIME(3))")
	rows := must(db.Query("SELECT *, 1e0 AS g FROM t"))
	defer rows.Close()
	var got []string
	for _, c := range must(rows.ColumnTypes()) {
		nullable, _ := c.Nullable()
		length, _ := c.Length()
		precision, scale, _ := c.DecimalSize()
		got = append(got, fmt.Sprintln(c.Name(), c.DatabaseTypeName(), c.ScanType(), nullable, length, precision, scale))
	}
	const want = `a INT int64 false 0 0 0
b UNSIGNED BIGINT sql.Null[uint64] true 0 0 0
c DECIMAL sql.NullString true 0 8 2
d VARCHAR string false 9 0 0
e BLOB []uint8 true 9223372036854775807 0 0
f DATETIME sql.NullTime true 0 3 3
g DOUBLE float64 false 0 0 0
`
	if strings.Join(got, "") != want {
		t.Errorf("got\n%s", strings.Join(got, ""))
	}
}

func TestPreparedStatements(t *testing.T) {
	db := open(t, "mem:", "CREATE TABLE t (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, n INT)")
	insert := must(db.Prepare("INSERT INTO t (n) VALUES (?), (?)"))
	defer insert.Close()
	for i := range int64(3) {
		r := must(insert.Exec(i, nil))
		if id, n := must(r.LastInsertId()), must(r.RowsAffected()); id != 2*i+1 || n != 2 {
			t.Errorf("id %d, %d rows", id, n)
		}
		must(db.Exec(fmt.Sprintf("ALTER TABLE t ADD c%d INT FIRST", i)))
	}
	if sum := one[int](t, db.QueryRow("SELECT SUM(n) FROM t")); sum != 3 {
		t.Errorf("sum %d", sum)
	}
	is(t, second(db.Prepare("SELECT FROM")), relkey.ErrInvalid)
	is(t, db.QueryRow("SELECT n FROM t WHERE id = 0").Scan(), sql.ErrNoRows)
}

func TestTransactions(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		db := open(t, url, "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT t VALUES (1, 0)")
		const read = "SELECT SUM(n) FROM t"
		tx := must(db.Begin())
		must(tx.Exec("INSERT t VALUES (2, 5)"))
		if inside, outside := one[int](t, tx.QueryRow(read)), one[int](t, db.QueryRow(read)); inside != 5 || outside != 0 {
			t.Errorf("%d inside, %d outside", inside, outside)
		}
		is(t, tx.Rollback(), nil)

		tx = must(db.Begin())
		must(tx.Exec("SELECT n FROM t WHERE id = 1"))
		must(tx.Exec("INSERT t VALUES (2, 5)"))
		must(db.Exec("UPDATE t SET n = 1 WHERE id = 1"))
		is(t, tx.Commit(), relkey.ErrConflict)
		if sum := one[int](t, db.QueryRow(read)); sum != 1 {
			t.Errorf("sum %d", sum)
		}

		tx = must(db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true}))
		is(t, second(tx.Exec("DELETE FROM t")), relkey.ErrInvalid)
		is(t, tx.Commit(), nil)
		is(t, second(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSnapshot})), relkey.ErrUnsupported)
	})
}

func TestRacingTransactionsLoseNoUpdate(t *testing.T) {
	db := open(t, servertest.Redis(t), "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT t VALUES (1, 0)")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for done := 0; done < 20; {
				tx, n := must(db.Begin()), 0
				is(t, tx.QueryRow("SELECT n FROM t WHERE id = 1").Scan(&n), nil)
				_, err := tx.Exec("UPDATE t SET n = ? WHERE id = 1", n+1)
				if err == nil {
					err = tx.Commit()
				}
				if _ = tx.Rollback(); !errors.Is(err, relkey.ErrConflict) {
					is(t, err, nil)
					done++
				}
			}
		})
	}
	wg.Wait()
	if n := one[int](t, db.QueryRow("SELECT n FROM t")); n != 80 {
		t.Errorf("n = %d", n)
	}
}

func TestCancellation(t *testing.T) {
	db := open(t, servertest.Redis(t), "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)", "INSERT t VALUES ()"+strings.Repeat(",()", 999))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	is(t, second(db.ExecContext(ctx, "SELECT SUM(a.id * b.id % c.id + d.id) FROM t a, t b, t c, t d")), context.DeadlineExceeded)

	ctx, cancel = context.WithCancel(t.Context())
	tx := must(db.BeginTx(ctx, nil))
	must(tx.Exec("DELETE FROM t"))
	cancel()
	if err := tx.Commit(); err == nil || one[int](t, db.QueryRow("SELECT COUNT(*) FROM t")) != 1000 {
		t.Errorf("a cancelled transaction was committed: %v", err)
	}
}

func TestALostReplyIsNotSentAgain(t *testing.T) {
	proxy := servertest.StartProxy(t, servertest.Redis(t))
	db := open(t, proxy.URL, "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT t VALUES (1, 0)", "UPDATE t SET n = n + 1 WHERE id = 1")
	proxy.CutAfter("EVALSHA")
	is(t, second(db.Exec("UPDATE t SET n = n + 1 WHERE id = 1")), relkey.ErrOutcomeUnknown)
	if n := one[int](t, db.QueryRow("SELECT n FROM t WHERE id = 1")); n != 2 {
		t.Errorf("n = %d", n)
	}
}

func TestOwnership(t *testing.T) {
	url := "file:" + filepath.Join(t.TempDir(), "db.resp")
	db := must(sql.Open("relkey", url))
	db.SetMaxIdleConns(0)
	must(db.Exec("CREATE TABLE t (a INT)"))
	is(t, db.Close(), nil)

	// The file's lock is free again, and a borrowed database outlives its sql.DB.
	store := must(relkey.Open(t.Context(), url))
	for range 2 {
		db = sql.OpenDB(sqldriver.NewConnector(store))
		must(db.Exec("SELECT * FROM t"))
		is(t, db.Close(), nil)
	}
	is(t, store.Close(), nil)
	for range 2 {
		is(t, must(db.Driver().Open(url)).Close(), nil)
	}
}

func TestBadNames(t *testing.T) {
	is(t, second(sql.Open("relkey", "")), relkey.ErrInvalid)
	db := must(sql.Open("relkey", "user:secret@tcp(host)/db?parseTime=true"))
	defer db.Close()
	if err := db.Ping(); !errors.Is(err, relkey.ErrInvalid) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestPingNoticesALostServer(t *testing.T) {
	server := servertest.StartRedis(t)
	db := open(t, server.URL)
	is(t, db.Ping(), nil)
	server.Kill()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if db.PingContext(ctx) == nil {
		t.Error("no error")
	}
}

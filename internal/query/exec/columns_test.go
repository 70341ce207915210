package exec_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestAScanFetchesOnlyTheFieldsThatItNeeds(t *testing.T) {
	c := open(t, servertest.Redis(t))
	c.run("CREATE TABLE t (name VARCHAR(9), id INT, n INT NOT NULL, maybe INT, body TEXT, PRIMARY KEY (name, id), KEY (n))")
	c.run("INSERT t VALUES ('Ab', 1, 10, NULL, 'x'), ('cD', 2, 20, 5, 'y')")
	c.run("BEGIN")
	defer c.run("ROLLBACK")
	for _, each := range []struct{ sql, rows, fields string }{
		{"SELECT id + n FROM t WHERE name > '' ORDER BY name", "[11 22]", "name n"},
		{"SELECT name FROM t ORDER BY n", "[Ab cD]", "name n"},
		{"SELECT maybe FROM t ORDER BY n", "[NULL 5]", "n maybe"},
		{"SELECT COUNT(*) + COUNT(maybe) FROM t", "[3]", "maybe name"},
		{"SELECT id FROM t WHERE n > 0 ORDER BY n", "[1 2]", ""},
		{"SELECT id FROM t WHERE n > 0 ORDER BY n FOR UPDATE", "[1 2]", "name id n maybe body"},
	} {
		var rows []string
		trace := c.traced(func(ctx context.Context) (err error) {
			rows, err = c.try(ctx, each.sql)
			return err
		})
		fields := ""
		for _, words := range trace.Recorded() {
			if slices.Contains([]string{"HGET", "HMGET"}, words[0]) && !strings.Contains(words[1], "##") {
				fields = strings.Join(words[2:], " ")
			}
		}
		if fmt.Sprint(rows) != each.rows || fields != each.fields {
			t.Errorf("%s gave %v from the fields %q, want %s from %q", each.sql, rows, fields, each.rows, each.fields)
		}
	}
}

func TestARowThatHasLostTheFetchedFieldsIsStillARow(t *testing.T) {
	c := openLarge(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL)")
	c.run("INSERT t VALUES (1, 10), (2, 20)")
	conn := c.db.Conn()
	if _, err := conn.WriteMany(t.Context(), conn.B().Hdel().Key(c.db.Space().Prefix()+"t:1").Field("n").Build()); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(c.run("SELECT n FROM t ORDER BY id")); got != "[NULL 20]" {
		t.Errorf("got %s", got)
	}
}

func TestARepeatableReadByKeyTakesItsRowFromTheProcess(t *testing.T) {
	resident, plain := residentPair(t)
	plain.run("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	plain.run("INSERT t VALUES (1, 10), (2, 20), (3, 30)")
	resident.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	resident.run("BEGIN")
	defer resident.run("ROLLBACK")
	resident.run("SELECT n FROM t WHERE id = 1")
	plain.run("UPDATE t SET n = 0 WHERE id = 2")
	var rows []string
	trace := resident.traced(func(ctx context.Context) (err error) {
		rows, err = resident.try(ctx, "SELECT n FROM t WHERE id = 2")
		return err
	})
	if fmt.Sprint(rows) != "[20]" || trace.RoundTrips() > 0 {
		t.Errorf("got %v in %d round trips", rows, trace.RoundTrips())
	}
	resident.run("UPDATE t SET n = n + 1 WHERE id = 2")
	if got := fmt.Sprint(resident.run("SELECT n FROM t WHERE id = 2")); got != "[1]" {
		t.Errorf("after its own write, got %s", got)
	}
}

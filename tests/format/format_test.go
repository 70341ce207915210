package format_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// checkTables verifies the tables of fixtures, and runs statements against their answers.
func checkTables(t *testing.T, fixtures []string, namespace string, cases [][2]string) {
	eachFixture(t, fixtures, namespace, func(t *testing.T, db *core.DB) {
		if problems := must((*relkey.DB)(db).Verify(t.Context())); len(problems) > 0 {
			t.Fatal(problems)
		}
		for _, c := range cases {
			if got := sqlrun.Must(t, db, c[0]); got != c[1] {
				t.Errorf("%s\n got %q\nwant %q", c[0], got, c[1])
			}
		}
		tabletest.Audit(t, db)
	})
}

func TestTables(t *testing.T) {
	checkTables(t, plainFixtures(t), "", [][2]string{
		{"SELECT id, name, colour, price, weight, sold, opens, HEX(code), ST_X(place), tags FROM item WHERE name = 'CAFE: #1'",
			`1,Café: #1,Red,-12.50,0.0000001,2013-09-26 10:00:00.250,-01:02:03,00FF09,116.4,["a","b,c"]`},
		{"SELECT id FROM item WHERE colour IS NULL", "9007199254740993"},
		{"SELECT id FROM item WHERE price < 0", "1"},
		{"SELECT id FROM item WHERE sold > '2013-09-26'", "1"},
		{`SELECT id FROM item WHERE JSON_CONTAINS(tags, '"b,c"')`, "1"},
		{"SELECT id, body, HEX(data) FROM doc WHERE state = 'old'", `A/1,{"n": 1.10},00FF`},
		{"SELECT * FROM cell", "-2,2020-03-01,NULL 1,2020-02-29,two\nlines"},
		{"SELECT * FROM label WHERE name = 'php'", "PHP,1"},
		{"SELECT * FROM visit WHERE item = 2", "1,2 1,2"},
		{"SELECT id FROM event WHERE n > 5 ORDER BY n", "2 3 4"},
		{"SELECT n FROM event WHERE id IN (1, 4) ORDER BY id", "5 8"},
		{"SELECT * FROM apart", "1"},
		{"SELECT * FROM session", "abcd"},
		{"INSERT INTO log VALUES ('new'); SELECT message FROM log", "same same new"},
		{"INSERT INTO user (mail) VALUES ('bo'); SELECT id FROM user WHERE mail IN ('Ann@example.com', 'bo') ORDER BY id", "1 2"},
		{"INSERT INTO item (name) VALUES ('x'); DELETE FROM item WHERE id = 1; SELECT id, colour FROM item", "9007199254740993,NULL 9007199254740994,grey"},
		{"SELECT COUNT(*) FROM label", "0"},
	})
}

func TestTablesInANamespace(t *testing.T) {
	checkTables(t, shopFixtures(t), "shop", [][2]string{
		{"SELECT id, yes, small, medium, bits + 0, ratio, huge, HEX(pair), stamp, born, toppings, ST_X(shape), tag, HEX(exact), HEX(folded) FROM kinds WHERE yes = 1",
			"18446744073709551615,1,-3,70000,257,-0.5,-123456789012345678901234567890,FF00,2020-02-29 12:00:00,1999,a,c,1," +
				"123e4567-e89b-12d3-a456-426614174000,610920,61200162"},
		{"SELECT id FROM kinds WHERE opens < '00:00:00' AND born > 1990", "18446744073709551615"},
		{"INSERT INTO kinds (id) VALUES (2); SELECT HEX(pair), stamp IS NULL FROM kinds WHERE id = 2", "FF00,0"},
		{"SELECT book FROM shelf WHERE genre = 'SF'", "10001"},
		{`SELECT id FROM note WHERE JSON_CONTAINS(tags, '"x"')`, "1"},
		{"UPDATE owner SET id = 8; SELECT owner FROM pet", "8"},
		{"DELETE FROM owner; SELECT owner FROM pet", "NULL"},
		{"INSERT INTO orders (who) VALUES ('Ann'); SELECT id FROM orders WHERE who = 'ANN' ORDER BY id", "1 3"},
		{"SELECT * FROM renamed", "1"},
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	db := open(t, "mem:", plainFixture, "")
	tabletest.Do(t, db, "HSET", "##catalog", "format", "3")
	before := tabletest.Dump(t, db)
	failures := map[string]error{"repair": errOf((*relkey.DB)(db).Repair(t.Context()))}
	for _, sql := range []string{"SELECT * FROM log", "DELETE FROM log", "CREATE TABLE t (n INT)", "ALTER TABLE log ADD n INT", "DROP TABLE log"} {
		failures[sql] = errOf(sqlrun.Try(t.Context(), frontend.NewEngine(db), sql))
	}
	for what, err := range failures {
		if !errors.Is(err, relkey.ErrUnsupported) || !strings.Contains(err.Error(), "upgrade relkey") {
			t.Errorf("%s: got %v", what, err)
		}
	}
	if diff := before.Diff(tabletest.Dump(t, db)); diff != "" {
		t.Error(diff)
	}
}

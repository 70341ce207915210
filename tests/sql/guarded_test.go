package sql_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

const guardedTable = `CREATE TABLE g (
	id INT PRIMARY KEY, hits INT NOT NULL, n INT, m TINYINT NOT NULL, u INT UNSIGNED, big BIGINT,
	price DECIMAL(24, 2), share DECIMAL(5, 3) CHECK (share >= 0), ratio DOUBLE,
	state ENUM('new', 'paid', 'gone'), name VARCHAR(8), alias VARCHAR(8), word VARCHAR(8) COLLATE utf8mb4_unicode_ci,
	raw VARBINARY(8), day DATE, seen DATETIME(3), due DATETIME(3), span TIME, KEY (name), KEY (n))`

const guardedRows = `INSERT g VALUES
	(1, 0, 5, 127, 0, 9223372036854775807, 10.50, 0.5, 0.1, 'new', 'Ada', 'ada ', 'Straße', 'a', '2024-02-29',
		'2024-02-29 08:00:00.5', '2024-02-29 08:00:00', '-01:00:00'),
	(2, 0, -3, -2, 7, 9007199254740993, 9007199254740993.01, 0, -2.5, 'paid', 'émile', 'bob', 'strasse', 'A', '2023-12-31',
		'2023-01-01', '2025-01-01', '100:00:00'),
	(3, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`

// The script decides these for every row.
var (
	decidedGuards = []string{
		"n > 0", "0 >= n", "n <> 5", "n", "NOT n", "n IS NULL", "n IS NOT TRUE", "n <=> NULL", "n <=> u", "n = NULL", "n < m",
		"n > 4.5", "n = '5'", "n < 4.99e0", "n IN (5, NULL)", "n NOT IN (1, 5)", "n NOT IN (1, NULL)", "n NOT BETWEEN -2 AND m",
		"n > 0 OR name IS NULL", "NOT (n > 0 AND u = 1)", "n - 5 >= 0", "m + 1 > 127", "n * m < 100", "-n > 0",
		"big > 9007199254740992", "big = 9007199254740992", "big < 18446744073709551615", "big - 1 < price", "u > -1",
		"price >= 10.5", "price > 9007199254740993.009", "price - 10.5 = 0", "share * 3 = 1.5", "ratio = 0.1", "ratio < 0",
		"state = 'NEW'", "state <> 'lost'", "state IN ('paid', 'gone')", "name = 'ADA  '", "name < 'Emilf'", "name = alias",
		"name > alias", "name BETWEEN 'a' AND 'b'", "name <> 'longer than it holds'", "word = 'STRASSE'", "raw >= 'a'",
		"day = '2024-02-29'", "day < '2024-02-29 00:00:01'", "day >= 20240101", "seen > due", "due < NOW() + INTERVAL 1 DAY",
		"seen <= '2024-02-29 08:00:00.4999'", "span < '00:00:00'", "span > '99:00:00'", "COALESCE(n, 0) = 0",
	}
	decidedAssignments = []string{
		"n = m", "n = n + m", "n = m - n, u = n * n", "n = NOT n", "big = big - m * m", "price = n", "price = price - n * 0.25",
		"u = GREATEST(n, 0)", "n = LEAST(m, n)", "u = IF(u > 0, u - 1, 0)", "n = IFNULL(n, 0) + 1", "share = share * 2",
		"n = CASE WHEN n > 0 THEN 1 WHEN n < 0 THEN -1 END", "name = alias", "name = alias, alias = name", "due = seen",
		"state = IF(n > 0, 'gone', state)", "seen = COALESCE(seen, TIMESTAMP '2020-01-01 00:00:00')",
		"alias = COALESCE(name, 'nobody')",
	}
)

// These fail, are rounded or warn for some rows, or are beyond the script.
var (
	otherGuards = []string{
		"u - 1 >= 0", "big + 1 > 0", "big * 2 > 0", "u = '7x'", "name = 0", "name LIKE 'a%'", "state = 1", "state < 'o'",
		"name = BINARY 'ada'", "day < seen", "n / 2 > 2", "price * price > 0", "day = 'never'",
	}
	otherAssignments = []string{
		"m = m + n", "m = n", "u = n", "u = u - 1", "big = big + 1", "big = big + m", "share = share - n", "n = price",
		"price = share", "name = IF(n > 0, 'far too long a name', name)", "day = seen", "id = id + m",
	}
)

func TestGuardedWritesMatchMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite(guardedTable)
	try := func(statement, guard string, decided bool) {
		p.mustWrite("DELETE FROM g", guardedRows)
		for id := 1; id <= 4; id++ {
			_ = p.write(fmt.Sprintf("%s WHERE id = %d AND (%s)", statement, id, guard)) // both sides may refuse it
		}
		if !p.read(query{sql: "SELECT * FROM g"}, false) {
			t.Fatalf("after %s WHERE %s", statement, guard)
		}
		for id := 1; decided && id <= 3; id++ {
			p.takesOneRoundTrip(fmt.Sprintf("%s WHERE id = %d AND (%s)", statement, id, guard))
		}
	}
	for _, guard := range slices.Concat(decidedGuards, otherGuards) {
		try("UPDATE g SET hits = hits + 1", guard, slices.Contains(decidedGuards, guard))
	}
	for _, set := range slices.Concat(decidedAssignments, otherAssignments) {
		try("UPDATE g SET "+set, "hits = 0", false)
		if slices.Contains(decidedAssignments, set) {
			p.mustWrite("DELETE FROM g", guardedRows)
			p.takesOneRoundTrip("UPDATE g SET " + set + " WHERE id = 2")
		}
	}
	try("DELETE FROM g", "n > 0 OR state = 'gone'", true)
	try("UPDATE IGNORE g SET m = m + n", "n > 0", false)
}

// takesOneRoundTrip runs a write on relkey alone. Its script must have been used before.
func (p *pair) takesOneRoundTrip(statement string) {
	ctx, trace := conn.WithRecording(p.Context(), 10)
	result, err := p.relkey.Run(ctx, script.Text(statement))
	if err != nil {
		p.Fatalf("%s: %v", statement, err)
	}
	result.Close()
	if trace.RoundTrips() != 1 {
		p.Errorf("%s takes %d round trips: %.60q", statement, trace.RoundTrips(), trace.Recorded())
	}
}

// guardedWrite returns an UPDATE or a DELETE of one row, by its key and a random condition.
func (g *generator) guardedWrite(t *table) string {
	g.aliases, g.reading, g.updated = 0, false, t
	defer func() { g.updated = nil }()
	var conditions []string
	for _, c := range t.columns {
		if slices.Contains(t.key, c.name) {
			conditions = append(conditions, c.name+" = "+g.value(c))
		}
	}
	rest := where(append(conditions, "("+opaque(g.test(t.scope(t.name)))+")"))
	if g.chance(5) {
		return "DELETE FROM " + t.name + rest
	}
	return "UPDATE " + t.name + " SET " + g.assignment(t) + rest
}

func TestRandomGuardsMatchMariaDB(t *testing.T) {
	const writesPerSchema = 150
	grammar := sqltest.ReadGrammar(t, "testdata/statements.txt")
	seed := sqltest.Setting(t, "RELKEY_TEST_SEED", 1)
	for round := range max(sqltest.Setting(t, "RELKEY_TEST_QUERIES", 300)/writesPerSchema, 1) {
		t.Run(fmt.Sprint("schema", round), func(t *testing.T) {
			g, p := newGenerator(grammar, uint64(seed), uint64(round)), newPair(t, servertest.Redis(t))
			p.tables = tableNames[:]
			p.mustWrite("SET time_zone = '" + g.zone + "'")
			p.mustWrite(g.setUp()...)
			for range writesPerSchema {
				if table := pick(g, g.tables...); table.key != nil {
					_ = p.write(g.guardedWrite(table)) // both sides may refuse it
				}
			}
			p.compareTables(g)
		})
	}
}

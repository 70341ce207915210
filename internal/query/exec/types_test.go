package exec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// typed lists column types with values at their edges. Those with a star take a score index.
var typed = [][2]string{
	{"*TINYINT", "-128, -1, 0, 5, 127"},
	{"BIGINT UNSIGNED", "0, 5, 9007199254740993, 18446744073709551615"},
	{"*DECIMAL(6,2)", "-12.5, -12, 0, 0.1, 5, 9999.99"},
	{"*FLOAT", "-1e30, 0, 0.1, 5, 5.5"},
	{"*DOUBLE", "-5e-324, 0, 5e-324, 0.1, 5, 1e300"},
	{"*YEAR", "0, 1999, 2005, 2155"},
	{"BIT(8)", "0, 5, 255"},
	{"*DATE", "'1000-01-01', '1969-12-31', '2005-01-01', '2005-01-02'"},
	{"*DATETIME(3)", "'1969-12-31 23:59:59.5', '2005-01-01', '2005-01-01 00:00:00.001'"},
	{"*TIME(1)", "'-10:00:00.5', '-00:00:01', '00:00:00', '00:00:05', '100:00:00'"},
	{"VARCHAR(9)", `'', ' ', '5', '5x', 'a', 'A ', 'a\t', 'a_', 'ab', 'é', '😀'`},
	{"VARCHAR(9) COLLATE utf8mb4_bin", `'', '5', 'a', 'A', 'a ', 'a\t', 'é'`},
	{"VARBINARY(9)", `'', '5', 'a', 'a ', 'a\0', x'ff', x'61ff'`},
	{"BINARY(2)", `'', 'a', 'ab', x'ffff'`},
	{"ENUM('z', 'a', '5')", "'z', 'a', '5'"},
	{"SET('z', 'a')", "'', 'z', 'a', 'z,a'"},
	{"UUID", "'00000000-0000-1000-8000-000000000009', '10000000-0000-1000-8000-000000000001', 'a0000000-0000-4000-8000-000000000000'"},
}

var probes = strings.Split(`0|1|5|-12.25|0.1|1e-1|99|128|18446744073709551615|NULL|''|'5'|'a'|'A '|'a%'|x'61'|x'ff'|'a' COLLATE utf8mb4_bin|`+
	`'2005-01-01'|'2005-01-01 00:00:00.0005'|20050101|DATE '2005-01-01'|'00:00:05'|'10000000-0000-1000-8000-000000000001'|1/3*15`, "|")

// TestEveryTypeAgreesWithItsIndexes compares each index with a scan, for constants and
// for joins with every other type.
func TestEveryTypeAgreesWithItsIndexes(t *testing.T) {
	url := servertest.Redis(t)
	for i, each := range typed {
		t.Run(each[0], func(t *testing.T) {
			t.Parallel()
			c := openLarge(t, url)
			queries := typedQueries(c, i)
			tables := fillTyped(c, i)
			answered := 0
			for _, sql := range queries {
				want, refused := c.try(t.Context(), strings.ReplaceAll(sql, "$", "plain"))
				answered += min(len(want), 1)
				for _, table := range tables {
					sql := strings.ReplaceAll(sql, "$", table)
					if got, err := c.try(t.Context(), sql); !slices.Equal(got, want) || (err == nil) != (refused == nil) {
						t.Errorf("%s gives %q and %v, want %q and %v", sql, got, err, want, refused)
					}
				}
			}
			if answered < len(queries)/2 {
				t.Errorf("only %d of %d queries gave rows", answered, len(queries))
			}
		})
	}
}

func createTyped(c *client, name string, i int, key string) {
	c.run(fmt.Sprintf("CREATE TABLE %s (id INT AUTO_INCREMENT PRIMARY KEY, v %s%s)", name, strings.TrimPrefix(typed[i][0], "*"), key))
	c.run(fmt.Sprintf("INSERT INTO %s (v) VALUES (NULL), (%s)", name, strings.ReplaceAll(typed[i][1], ", ", "), (")))
}

// fillTyped makes the table "plain", and returns the names of its indexed copies.
func fillTyped(c *client, i int) []string {
	tables := []string{"sorted", "hashed", "bits"}
	createTyped(c, "plain", i, "")
	createTyped(c, "sorted", i, ", KEY (v)")
	createTyped(c, "hashed", i, ", KEY (v) USING HASH")
	createTyped(c, "bits", i, ", KEY (v) COMMENT 'relkey: kind=bitmap'")
	if strings.HasPrefix(typed[i][0], "*") {
		createTyped(c, "scored", i, ", KEY (v) COMMENT 'relkey: kind=score'")
		tables = append(tables, "scored")
	}
	if !strings.HasPrefix(typed[i][0], "VARCHAR") {
		createTyped(c, "keyed", i, ", UNIQUE (v)")
		tables = append(tables, "keyed")
	}
	return tables
}

func typedQueries(c *client, i int) []string {
	queries := []string{"SELECT * FROM $ ORDER BY v, id LIMIT 9", "SELECT * FROM $ ORDER BY v DESC, id LIMIT 9", "SELECT MIN(v) = MIN(v), MAX(v) FROM $"}
	for _, probe := range slices.Concat(probes, strings.Split(typed[i][1], ", ")) {
		queries = append(queries,
			"SELECT * FROM $ WHERE v = "+probe+" ORDER BY id",
			"SELECT COUNT(*) FROM $ WHERE v > "+probe,
			"SELECT id FROM $ WHERE v BETWEEN 0 AND "+probe+" OR v LIKE "+probe+" ORDER BY id",
			"SELECT id FROM $ WHERE v <= "+probe+" ORDER BY v DESC, id DESC")
	}
	for other := range typed {
		name := fmt.Sprint("other", other)
		createTyped(c, name, other, "")
		queries = append(queries,
			"SELECT o.id, x.id FROM "+name+" o LEFT JOIN $ x ON x.v = o.v WHERE o.id < 99 ORDER BY 1, 2",
			"SELECT (SELECT COUNT(*) FROM $ x WHERE x.v < o.v), (SELECT COUNT(*) FROM $ x WHERE x.v <=> o.v) FROM "+name+" o")
	}
	return queries
}

package value_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/base/weights"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

func TestWeightTablesMatchMariaDB(t *testing.T) {
	for _, c := range []value.Collation{value.UnicodeCI, value.Unicode520CI, value.UCA1400CI, value.GBKChineseCI} {
		checkWeights(t, servertest.MariaDB(t), c)
	}
}

func TestWeightTablesMatchMySQL(t *testing.T) {
	checkWeights(t, servertest.StartSource(t, "mysql").Database(t), value.UCA0900CI)
}

// checkWeights has the server sort characters by their weights, and compares each with the next.
// It takes the alphabets and, unless RELKEY_TEST_STRIDE is 1, a sample of the rest.
func checkWeights(t *testing.T, server servertest.Database, c value.Collation) {
	known := map[value.Collation]string{value.UnicodeCI: "n < 65536", value.GBKChineseCI: "HEX(CONVERT(c USING gbk)) <> '3F'"}[c]
	rows := must(sqltest.Ask(t.Context(), server.Open(t), fmt.Sprintf(`
		WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n < 399),
		points AS (SELECT a.n * 400 + b.n AS n FROM d a, d b),
		characters AS (SELECT n, CONVERT(CONVERT(UNHEX(LPAD(HEX(n), 8, '0')) USING utf32) USING utf8mb4) AS c
			FROM points WHERE n NOT BETWEEN 55296 AND 57343 AND (n < 1500 OR n %% %d = 0))
		SELECT n, HEX(WEIGHT_STRING(CONVERT(c USING %s) COLLATE %s)) FROM characters WHERE %s ORDER BY 2`,
		sqltest.Setting(t, "RELKEY_TEST_STRIDE", 23), c.Charset(), c, cmp.Or(known, "TRUE"))))
	if len(rows) < 1000 {
		t.Fatalf("%s: only %d characters", c, len(rows))
	}
	table := c.Table()
	character := func(i int) string { return string(rune(value.Text(strings.Trim(rows[i][0], `"`)).Int64())) }
	for i := 1; i < len(rows); i++ {
		a, b := character(i-1), character(i)
		want := strings.Compare(strings.Trim(rows[i-1][1], `"`), strings.Trim(rows[i][1], `"`))
		key := table.SortKey(table.Spell(b))
		switch {
		case table.Compare(a, b, false) != want, strings.Compare(table.SortKey(table.Spell(a)), key) != want:
			t.Fatalf("%s: %+q against %+q should give %d", c, a, b, want)
		case table.Spell(weights.FromSortKey(key)) != table.Spell(b):
			t.Fatalf("%s: the sort key of %+q gives %+q back", c, b, weights.FromSortKey(key))
		}
	}
}

package transfer_test

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// sameAnswers compares the rows of some views with MariaDB's, in any order.
func (f *fixture) sameAnswers(conn *sql.Conn, normalize func(string) string, views ...string) {
	f.Helper()
	for _, view := range views {
		text := "SELECT * FROM " + view
		var got, want []string
		for _, row := range must(sqltest.Ask(f.Context(), conn, text)) {
			want = append(want, normalize(fmt.Sprint(row)))
		}
		result := must(frontend.NewEngine(f.db).Session().Run(f.Context(), script.Text(text)))
		for row, err := result.Next(); err == nil; row, err = result.Next() {
			cells := make([]string, len(row))
			for i, v := range row {
				cells[i] = sqltest.Cell(v)
			}
			got = append(got, normalize(fmt.Sprint(cells)))
		}
		result.Close()
		slices.Sort(got)
		slices.Sort(want)
		if len(want) == 0 || !slices.Equal(got, want) {
			f.Errorf("%s gives %.500s\nwant %.500s", view, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

func (m mariaDB) conn() *sql.Conn {
	conn := must(m.Open(m.t).Conn(m.t.Context()))
	m.t.Cleanup(func() { conn.Close() })
	return conn
}

func TestViewsSurviveImportAndExport(t *testing.T) {
	source := newMariaDB(t, strings.NewReader(`
		CREATE TABLE t (id INT PRIMARY KEY, g INT, s VARCHAR(9));
		INSERT t VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 2, NULL);
		CREATE VIEW z AS SELECT * FROM t WHERE id > 1 WITH CHECK OPTION;
		CREATE VIEW a (g, n) AS SELECT z.g, COUNT(*) FROM z LEFT JOIN t ON t.id = z.g GROUP BY 1;
		CREATE FUNCTION one() RETURNS INT DETERMINISTIC RETURN 1;
		CREATE VIEW calls AS SELECT one() n;
		CREATE VIEW abroad AS SELECT user FROM mysql.db`))
	f, dump := newFixture(t), source.dump()
	for _, from := range []string{source.URL, f.file("dump.sql", dump), f.file("again.sql", dump)} {
		summary := f.load(transfer.Options{}, from)
		equal(t, summary.Views, []string{"a", "z"})
		contains(t, remarks(summary), "calls (the function ONE is not supported)", "abroad (it reads the database mysql)")
		f.sameAnswers(source.conn(), strings.Clone, "a", "z")
	}
	exported := f.export()
	contains(t, exported, "WITH CASCADED CHECK OPTION")
	f.sameAnswers(newMariaDB(t, strings.NewReader(exported)).conn(), strings.Clone, "a", "z")
	f.refuses(transfer.Options{}, f.file("view.sql", "CREATE VIEW z AS SELECT 1;"), "already exists")

	// Older releases of mysqldump let a table stand in for a view.
	f.load(transfer.Options{}, f.file("old.sql", "/*!50001 CREATE TABLE `old` (`id` tinyint NOT NULL) ENGINE=MyISAM */;\n"+
		"/*!50001 DROP TABLE IF EXISTS `old`*/;\n/*!50001 CREATE ALGORITHM=UNDEFINED */\n"+
		"/*!50013 DEFINER=`a`@`%` SQL SECURITY DEFINER */\n/*!50001 VIEW `old` AS select * from z */;\n"))
	contains(t, f.export("old"), "VIEW `old` AS select `z`.`id`, `z`.`g`, `z`.`s` from z;")

	summary := newFixture(t).load(transfer.Options{Filter: stage.Filter{Exclude: []string{"z"}}}, source.URL)
	contains(t, remarks(summary), "a (table z: no such table)")
}

func (f *fixture) sameSakilaViews(source mariaDB) {
	// Two of them join names in no given order.
	sortWords := func(row string) string {
		return fmt.Sprint(slices.Sorted(strings.FieldsFuncSeq(row, func(r rune) bool { return strings.ContainsRune(` ,"[]`, r) })))
	}
	f.sameAnswers(source.conn(), sortWords, "film_list", "nicer_but_slower_film_list")
	f.sameAnswers(source.conn(), strings.Clone, "actor_info", "customer_list", "staff_list")
	f.sameAnswers(source.conn(), strings.Clone, "sales_by_store", "sales_by_film_category")
}

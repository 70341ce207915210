package format_test

import (
	"os"
	"testing"

	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

const viewsFixture = "testdata/format2-views.txt"

// Two views, and the temporary table of a process that has died.
func TestViewsAndTemporaryTables(t *testing.T) {
	if *write {
		db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
		sqlrun.Must(t, db, `CREATE TABLE item (id INT PRIMARY KEY, stock INT); INSERT item VALUES (1, 0), (2, 5);
			CREATE VIEW stocked (n, stock) AS SELECT * FROM item WHERE stock > 0 WITH CHECK OPTION;
			CREATE ALGORITHM=TEMPTABLE VIEW total AS SELECT SUM(stock) FROM stocked; ALTER TABLE item ADD later INT`)
		session := frontend.NewEngine(db).Session()
		defer session.Close()
		must(session.Run(t.Context(), script.Text("CREATE TEMPORARY TABLE scratch SELECT 1 n"))).Close()
		owner := must(db.Catalog().Refresh(t.Context())).Tables()[1].Def.Owner
		tabletest.Do(t, db, "SET", db.Space().Owner(owner), "token 1")
		must(0, os.WriteFile(viewsFixture, []byte(record(t, db)), 0o644))
	}
	checkTables(t, viewsFixture, "", [][2]string{
		{"SELECT * FROM stocked", "2,5"},
		{"INSERT IGNORE stocked VALUES (3, 2), (4, -1); SELECT * FROM total", "7"},
		{"CREATE TEMPORARY TABLE scratch SELECT 2 n; SELECT n FROM scratch", "2"},
	})
}

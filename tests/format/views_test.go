package format_test

import (
	"testing"

	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// Two views, the temporary table of a process that has died, and the list of databases.
func TestViewsAndTemporaryTables(t *testing.T) {
	fixture := recorded("-views", func() string {
		db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
		sqlrun.Must(t, db, `CREATE TABLE item (id INT PRIMARY KEY, stock INT); INSERT item VALUES (1, 0), (2, 5);
			CREATE VIEW stocked (n, stock) AS SELECT * FROM item WHERE stock > 0 WITH CHECK OPTION;
			CREATE ALGORITHM=TEMPTABLE VIEW total AS SELECT SUM(stock) FROM stocked; ALTER TABLE item ADD later INT`)
		session := frontend.NewEngine(db).Session()
		defer session.Close()
		must(session.Run(t.Context(), script.Text("CREATE TEMPORARY TABLE scratch SELECT 1 n"))).Close()
		owner := must(db.Catalog().Refresh(t.Context())).Tables()[1].Def.Owner
		tabletest.Do(t, db, "SET", db.Space().Owner(owner), "token 1")
		must(0, db.Catalog().Registry().Set(t.Context(), "blog", "utf8mb4_bin"))
		return record(t, db)
	})
	checkTables(t, []string{fixture}, "", [][2]string{
		{"SELECT * FROM stocked", "2,5"},
		{"INSERT IGNORE stocked VALUES (3, 2), (4, -1); SELECT * FROM total", "7"},
		{"CREATE TEMPORARY TABLE scratch SELECT 2 n; SELECT n FROM scratch", "2"},
	})
	registry := open(t, "mem:", fixture, "").Catalog().Registry()
	if collation, listed, err := registry.Get(t.Context(), "blog"); collation != "utf8mb4_bin" || !listed {
		t.Errorf("the database has the collation %q: %v", collation, err)
	}
}

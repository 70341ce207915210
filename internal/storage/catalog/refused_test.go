package catalog_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/export"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestATableListsTheFeaturesThatItNeeds(t *testing.T) {
	db := tabletest.Open(t, "mem:")
	sqlrun.Must(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n INT, UNIQUE (n)) COMMENT='relkey: layout=json ttl=1h'")
	const want = `"needs":["expiry","index unique","layout json"]`
	if got := tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:t")[0]; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATableOfALaterReleaseIsRefusedAlone(t *testing.T) {
	url := servertest.Redis(t)
	for words, edit := range map[string][2]string{
		`"check constraints"`:               {`"layout hash"`, `"layout hash","check constraints"`},
		`"index vector"`:                    {`"kind":"sorted"`, `"kind":"vector"`},
		`"action set default"`:              {`"on_delete":"cascade"`, `"on_delete":"set default"`},
		`"INET6"`:                           {`"base":"smallint"`, `"base":"INET6"`},
		"table.definition.triggers":         {`"columns":[{`, `"triggers":["n > 0"],"columns":[{`},
		"table.definition.columns.0.derive": {`"stored":"id"`, `"stored":"id","derive":false`},
		"field log":                         {`"table":`, `"log":{},"table":`},
	} {
		t.Run(words, func(t *testing.T) {
			db := tabletest.Connect(t, url, servertest.Namespace(t))
			sqlrun.Must(t, db, `CREATE TABLE parent (id INT PRIMARY KEY); CREATE TABLE apart (id INT PRIMARY KEY);
				CREATE TABLE later (id INT PRIMARY KEY, n SMALLINT, up INT, KEY (n), FOREIGN KEY (up) REFERENCES parent (id) ON DELETE CASCADE);
				INSERT INTO parent VALUES (1); INSERT INTO later VALUES (1, 1, 1)`)
			stored := func() string {
				return tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:later")[0] +
					tabletest.Do(t, db, "HGET", db.Space().Version(), "later")[0]
			}
			entry := tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:later")[0]
			tabletest.Do(t, db, "HSET", db.Space().Catalog(), "table:later", strings.Replace(entry, edit[0], edit[1], 1))
			before := stored()

			db = other(t, url, db)
			for _, sql := range []string{
				"SELECT * FROM later", "INSERT INTO later VALUES (2, 2, 1)", "ALTER TABLE later ADD c INT", "DROP TABLE later",
				"DROP TABLE IF EXISTS later", "TRUNCATE later", "CREATE TABLE later (id INT)", "CREATE OR REPLACE TABLE later (id INT)",
				"ALTER TABLE apart RENAME TO later", "DELETE FROM parent", "DROP TABLE parent", "ALTER TABLE parent RENAME TO p",
			} {
				_, err := sqlrun.Try(t.Context(), frontend.NewEngine(db), sql)
				if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), words) || !strings.Contains(err.Error(), "upgrade relkey") {
					t.Errorf("%s: got %v", sql, err)
				}
			}
			got := sqlrun.Must(t, db, "INSERT INTO apart VALUES (7); ALTER TABLE apart ADD n INT DEFAULT 8; SELECT * FROM apart, parent")
			if got != "7,8,1" {
				t.Errorf("the other tables have %s", got)
			}
			summaries, err := verify.Tables(t.Context(), db.Catalog(), nil, verify.Options{})
			if len(summaries) != 2 || !errors.Is(err, fault.ErrUnsupported) {
				t.Errorf("verify gives %v and %v", summaries, err)
			}
			if _, err := export.Open(t.Context(), db.Catalog(), nil); !errors.Is(err, fault.ErrUnsupported) {
				t.Errorf("an export of all tables gives %v", err)
			}
			if got := sqlrun.Must(t, db, "DROP TABLE apart; SHOW TABLES"); got != "later parent" {
				t.Errorf("the tables are %s", got)
			}
			if after := stored(); after != before {
				t.Errorf("the entry has changed from\n%s\nto\n%s", before, after)
			}
		})
	}
}

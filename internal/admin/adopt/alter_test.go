package adopt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// refused runs a statement that must fail with some words, and leave every key as it was.
func (s site) refused(sql, words string) {
	s.Helper()
	before := tabletest.Dump(s, s.db)
	if _, err := sqlrun.Try(s.Context(), frontend.NewEngine(s.db), sql); err == nil || !strings.Contains(err.Error(), words) {
		s.Fatalf("%s: got %v, want %q", sql, err, words)
	}
	after := tabletest.Dump(s, s.db)
	delete(before, "##version")
	delete(after, "##version")
	s.equal(before.Diff(after), "")
}

func TestChangesLoseNoFieldOfAnotherProgram(t *testing.T) {
	for layout, commands := range map[string]string{
		"hash":    "HSET u:1 n 1; HSET u:2 n 2 city Rome; HSET u:3 n 3 city Rome",
		"json":    `SET u:1 {"n":1}; SET u:2 {"n":2,"city":"Rome"}; SET u:3 {"city":"Rome","n":3}`,
		"columns": "MSET u:1:n 1 u:2:n 2 u:2:city Rome u:3:n 3 u:3:city Rome",
	} {
		t.Run(layout, func(t *testing.T) {
			onSites(t, commands+"; ZADD top 5 99", func(s site) {
				if _, err := s.try("CREATE TABLE u (id INT PRIMARY KEY, n INT) COMMENT='relkey: layout="+layout+"'", adopt.Options{}); err != nil {
					s.Fatal(err)
				}
				if layout != "columns" {
					s.refused("ALTER TABLE u MODIFY n TINYINT", `would lose field "city" of key "u:2"`)
				}
				s.refused("ALTER TABLE u ADD city VARCHAR(9) DEFAULT 'x'", "would be overwritten")
				s.refused("ALTER TABLE u ADD city INT", "'Rome' is not a")
				s.refused("ALTER TABLE u ADD city VARCHAR(9) UNIQUE", "duplicate entry 'Rome'")
				s.refused("ALTER TABLE u ADD KEY (n) COMMENT 'relkey: kind=score key=top'", `key "top" exists`)
				s.sql("ALTER TABLE u ADD city VARCHAR(9), ADD KEY (city); ALTER TABLE u MODIFY n TINYINT; SELECT id FROM u WHERE city = 'rome'", "2 3")
				s.clean()
			})
		})
	}
}

func TestAnEmptyTableTakesNoSortedSetOfAnotherProgram(t *testing.T) {
	onSites(t, "ZADD top 5 99", func(s site) {
		s.sql("CREATE TABLE u (id INT PRIMARY KEY, n INT)", "")
		s.refused("ALTER TABLE u ADD KEY (n) COMMENT 'relkey: kind=score key=top'", `key "top" exists`)
	})
}

func TestTheWayIntoPartitions(t *testing.T) {
	const plain = "CREATE TABLE u (id INT PRIMARY KEY, n INT)"
	for _, c := range []struct{ clause, advice string }{
		{" PARTITION BY KEY (id) PARTITIONS 2", "ALTER TABLE ... PARTITION BY KEY"},
		{" COMMENT='relkey: group=g'", "ALTER TABLE ... COMMENT='relkey: group=g'"},
	} {
		onSites(t, "HSET u:1 n 1; HSET u:2 n 2", func(s site) {
			if _, err := s.try(plain+c.clause, adopt.Options{}); err == nil || !strings.Contains(err.Error(), c.advice) {
				s.Fatal(err)
			}
			s.adopt(plain, "")
			s.sql("ALTER TABLE u"+c.clause+"; SELECT n FROM u ORDER BY id", "1 2")
			s.clean()
		})
	}
}

func TestRenamesAndRemarksKeepTheKeys(t *testing.T) {
	onSites(t, "SET u:1:mail a@b; SET by:a@b 1", func(s site) {
		s.adopt(`CREATE TABLE u (id INT PRIMARY KEY, mail VARCHAR(9), UNIQUE (mail) COMMENT 'relkey: key=by:<mail:raw>')
			COMMENT='relkey: layout=columns row=u:<id>:<column>'`, "")
		s.sql(`ALTER TABLE u RENAME COLUMN id TO n, RENAME COLUMN mail TO email; ALTER TABLE u COMMENT='people';
			ALTER TABLE u ADD KEY (n) COMMENT 'relkey: kind=score key=all member=u:<n>'; INSERT u VALUES (2, 'c@d')`, "")
		s.equal(s.do("MGET u:1:mail u:2:mail by:c@d; ZRANGE all 0 -1"), "a@b c@d 2; u:1 u:2")

		_, shown, _ := strings.Cut(sqlrun.Must(s, s.db, "SHOW CREATE TABLE u"), ",")
		s.sql("DROP TABLE u; "+shown+"; INSERT u VALUES (3, 'e@f')", "")
		s.equal(s.do("MGET u:3:email by:e@f; ZRANGE all 0 -1"), "e@f 3; u:3")
	})
}

func TestATablesPastIsNoOtherDefinition(t *testing.T) {
	onSites(t, "HSET u:1 n 1", func(s site) {
		s.sql("CREATE TABLE u (id INT PRIMARY KEY, n INT, gone INT); ALTER TABLE u DROP gone", "")
		s.adopt("CREATE TABLE u (id INT PRIMARY KEY, n INT)", "")
		s.sql("SELECT n FROM u", "1")
	})
}

func TestDryRunCountsTheSetsOfTheOtherSide(t *testing.T) {
	onSites(t, "SADD tag:a 1 2; SADD tag:b 2", func(s site) {
		defs := s.schema("CREATE TABLE tag (name VARCHAR(9) NOT NULL, id INT NOT NULL, KEY (name) COMMENT 'relkey: key=tag:<name>', KEY (id))")
		tables, err := adopt.Run(s.Context(), s.db.Catalog(), defs, adopt.Options{DryRun: true})
		if err != nil {
			s.Fatal(err)
		}
		found := tables[0]
		s.equal(fmt.Sprint(found.Rows, found.Missing, found.Mendable, found.Left, found.Obstacles, found.Fields, found.Empty), "3 3 0 0 0 map[] []")
	})
}

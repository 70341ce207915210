package verify_test

import (
	"fmt"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestPartitionsAndGroups(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		db := tabletest.Connect(t, url, servertest.Namespace(t))
		sql := `CREATE TABLE a (id INT AUTO_INCREMENT PRIMARY KEY, s INT, KEY (s) USING HASH, KEY (s) COMMENT 'relkey: kind=bitmap') PARTITION BY KEY () PARTITIONS 6;
			CREATE TABLE b (a INT, n INT, u INT, PRIMARY KEY (a, n), UNIQUE (a, u), FOREIGN KEY (a) REFERENCES a (id)) PARTITION BY KEY (a) PARTITIONS 6;
			CREATE TABLE g (id INT PRIMARY KEY, u INT UNIQUE) COMMENT='relkey: group=g'; INSERT g VALUES (1, 1);`
		for id := 1; id <= 20; id++ {
			sql += fmt.Sprintf("INSERT a (s) VALUES (0); INSERT b VALUES (%d, 1, 1);", id)
		}
		sqlrun.Must(t, db, sql)
		summaries, err := verify.Tables(t.Context(), db.Catalog(), nil, verify.Options{})
		if err != nil || len(summaries) != 3 || summaries[0].Rows != 20 || summaries[1].Rows != 20 {
			t.Fatal(summaries, err)
		}
		wantClean(t, db)

		v, _ := db.Catalog().Refresh(t.Context())
		a, _ := v.Table("a")
		prefix := func(id int64) string { return v.Keys(v.PartOf(a, schema.Row{value.Int(id), {}})).Space().Prefix() }
		// Only a SCAN finds these, on whichever primary they are.
		for _, part := range v.Keys(a).Parts() {
			tabletest.Do(t, db, "SADD", part.Space().Prefix()+"a:s:7:id", "99")
		}
		tabletest.Do(t, db, "SET", "{"+db.Space().Namespace()+":g}:g:u:5:id", "5")
		tabletest.Do(t, db, "SET", v.Keys(a).Seq(), "3")
		tabletest.Do(t, db, "ZREM", prefix(4)+"a:##rows", "a4\t")
		problems := check(t, db, true)
		for _, p := range problems {
			if !p.Repaired {
				t.Errorf("not repaired: %v", p)
			}
		}
		if len(problems) != 9 {
			t.Errorf("found %s", kinds(problems))
		}
		wantClean(t, db)
		tabletest.Audit(t, db)

		sqlrun.Must(t, db, "SET foreign_key_checks = 0; DELETE FROM a WHERE id = 5")
		other := int64(6)
		for prefix(other) == prefix(5) {
			other++
		}
		tabletest.Do(t, db, "HSET", prefix(other)+"a:5", "id", "5", "s", "0")
		check(t, db, true)
		if got, want := kinds(check(t, db, false)), kinds([]verify.Problem{{Kind: verify.BadName}, {Kind: verify.Orphan}}); got != want {
			t.Errorf("found %s, want %s", got, want)
		}
	})
}

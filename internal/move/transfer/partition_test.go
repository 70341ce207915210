package transfer_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// idsAndName returns a CSV file's text with the ids from first to last.
func idsAndName(first, last int, name string) string {
	text := "id,name\n"
	for id := first; id <= last; id++ {
		text += fmt.Sprintf("%d,%s\n", id, name)
	}
	return text
}

func TestPartitionedTablesOnCluster(t *testing.T) {
	f := fixtureAt(t, servertest.Cluster(t))
	summary := f.load(transfer.Options{}, f.file("dump.sql", `
		CREATE TABLE member (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(5), KEY (name)) /*!50100 PARTITION BY HASH (id) PARTITIONS 6 */;
		CREATE TABLE login (name VARCHAR(5) PRIMARY KEY) COMMENT='relkey: group=auth';
		CREATE TABLE keyless (a INT) PARTITION BY KEY (a) PARTITIONS 2;
		CREATE TABLE ranged (a INT PRIMARY KEY) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN MAXVALUE);
		INSERT INTO member VALUES (1, 'a'), (2, 'a'), (3, 'a'), (NULL, 'a');
		INSERT INTO login VALUES ('a'), ('b');`))
	contains(t, remarks(summary), "keyless: PARTITION BY is left out: a partitioned table needs a primary key", "ranged: PARTITION BY RANGE is left out")
	// Its parent is already there.
	f.load(transfer.Options{}, f.file("more.sql", `
		CREATE TABLE post (member INT, n INT, PRIMARY KEY (member, n), FOREIGN KEY (member) REFERENCES member (id)) PARTITION BY KEY (member) PARTITIONS 6;
		INSERT INTO post VALUES (1, 1), (2, 1), (3, 1), (3, 2);`))
	equal(t, len(f.table("post").Def.ForeignKeys), 1)

	names := func(f *fixture) string {
		return sqlrun.Must(t, f.db, "SELECT name, COUNT(*) FROM member GROUP BY name")
	}
	f.load(transfer.Options{Existing: transfer.Append}, f.file("member.csv", idsAndName(5, 20, "b")))
	f.refuses(transfer.Options{Existing: transfer.Append}, f.file("member.csv", idsAndName(20, 40, "c")), "20")
	equal(t, names(f), "a,4 b,16")
	f.load(transfer.Options{Existing: transfer.Upsert}, f.file("member.csv", idsAndName(11, 30, "c")))
	equal(t, names(f), "a,4 b,6 c,20")
	skipping := transfer.Options{Existing: transfer.Append, SkipBad: filepath.Join(t.TempDir(), "bad.csv")}
	f.load(skipping, f.file("member.csv", idsAndName(26, 40, "d")+"41,too long\n"))
	equal(t, names(f), "a,4 b,6 c,20 d,10")
	f.load(transfer.Options{Existing: transfer.Append}, f.file("login.csv", "name\nc\n"))

	dump, again := f.export(), fixtureAt(t, servertest.Cluster(t))
	again.load(transfer.Options{}, again.file("export.sql", dump))
	equal(t, again.export(), dump)
	equal(t, again.table("post").Def.PartitionColumns(), []string{"member"})
	equal(t, again.table("login").Def.Options.Group, "auth")
	equal(t, strings.Count(dump, "PARTITION BY"), 2)
	contains(t, newMariaDB(t, strings.NewReader(dump)).dump(), "CREATE TABLE `post`", "(40,'d')")
}

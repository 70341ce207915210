package keyspace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestScanListsEachKeyOnce(t *testing.T) {
	test := func(t *testing.T, url string) {
		db := tabletest.Connect(t, url, "")
		var want []string
		for i := range 25 {
			want = append(want, fmt.Sprintf("scan:%02d", i))
			tabletest.Do(t, db, "HSET", want[i], "a", "b")
		}
		tabletest.Do(t, db, "SET", "scan:text", "x", "EX", "1000")
		tabletest.Do(t, db, "HSET", "other", "a", "b")
		var got []string
		for name, err := range (*relkey.DB)(db).Scan(t.Context(), "scan:*", "hash") {
			if got = append(got, name); err != nil {
				t.Fatal(err)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		var tree keyspace.Tree
		for key, err := range keyspace.Measure(t.Context(), db.Conn(), keyspace.Filter{Pattern: "scan:*"}, nil) {
			if tree.Add(key); err != nil || (key.Bytes == 0) != db.Conn().Embedded() {
				t.Fatal(key, err)
			}
		}
		if got := spell(&tree); got != "scan:<n> hash 25 0, scan:text string 1 1" {
			t.Errorf("got %s", got)
		}
	}
	servertest.Each(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, servertest.Cluster(t)) })
}

func spell(tree *keyspace.Tree) string {
	var lines []string
	for _, b := range tree.Branches() {
		lines = append(lines, fmt.Sprint(b.Pattern, " ", b.Type, " ", b.Keys, " ", b.Expiring))
	}
	return strings.Join(lines, ", ")
}

func TestTreeFoldsValues(t *testing.T) {
	for _, n := range []int{3, 10_000} {
		var tree keyspace.Tree
		for i := range n {
			for _, format := range []string{"user:%d:name", "user:%d:mail", "user:u%d@example.com:id", "session:%032x"} {
				tree.Add(keyspace.Key{Name: fmt.Sprintf(format, i+0xa0), Type: "string"})
			}
		}
		got := strings.ReplaceAll(spell(&tree), "session:<n>", "session:<id>")
		if want := fmt.Sprintf("user:<n>:mail string %[1]d 0, user:<n>:name string %[1]d 0, user:<s>:id string %[1]d 0", n); !strings.HasPrefix(got, "session:<id>") || !strings.HasSuffix(got, want) {
			t.Errorf("got %s", got)
		}
	}
}

func TestTreeFoldsPartitions(t *testing.T) {
	var tree keyspace.Tree
	for _, name := range []string{"{a::0/2.x}:t:1", "{a::1/2.1y}:t:2", "{a:g}:t:3"} {
		tree.Add(keyspace.Key{Name: name, Type: "hash"})
	}
	if got := spell(&tree); got != "{a::<partition>}:t:<n> hash 2 0, {a:g}:t:<n> hash 1 0" {
		t.Errorf("got %s", got)
	}
}

func TestTallyCountsOnlyTheTablesKeys(t *testing.T) {
	db := tabletest.Connect(t, servertest.Redis(t), servertest.Namespace(t))
	sqlrun.Must(t, db, `CREATE TABLE u (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT, n INT UNIQUE, KEY (n));
		INSERT INTO u (name, n) VALUES ('a', 1), (REPEAT('b', 9000), 2), ('c', NULL)`)
	tabletest.Do(t, db, "SET", db.Space().Prefix()+"u:other", "x")
	v, _ := db.Catalog().Refresh(t.Context())
	usages, err := keyspace.Tally(t.Context(), v, db.Space(), v.Tables())
	if err != nil {
		t.Fatal(err)
	}
	var counts []int64
	for _, part := range usages[0].Parts {
		counts = append(counts, part.Keys)
	}
	rows := usages[0].Parts[0]
	if !slices.Equal(counts, []int64{3, 2, 1, 1, 1}) || usages[0].Rows != 3 || rows.Encodings["listpack"] != 2 ||
		!strings.HasSuffix(rows.Largest.Name, "u:2") || rows.Bytes < 9000 {
		t.Errorf("got %v keys, and rows %+v", counts, rows)
	}
}

func TestTallyAddsUpPartitions(t *testing.T) {
	db := tabletest.Connect(t, servertest.Cluster(t), servertest.Namespace(t))
	sqlrun.Must(t, db, `CREATE TABLE g (id INT PRIMARY KEY) COMMENT='relkey: group=g'; INSERT g VALUES (1), (2);
		CREATE TABLE p (id INT AUTO_INCREMENT PRIMARY KEY, n INT, KEY (n)) PARTITION BY KEY () PARTITIONS 3;`+strings.Repeat("INSERT p (n) VALUES (0);", 25))
	v, _ := db.Catalog().Refresh(t.Context())
	usages, err := keyspace.Tally(t.Context(), v, db.Space(), v.Tables())
	var counts []int64
	for _, usage := range usages {
		counts = append(counts, usage.Rows)
		for _, part := range usage.Parts {
			counts = append(counts, part.Keys)
		}
	}
	if err != nil || !slices.Equal(counts, []int64{2, 2, 1, 25, 25, 3, 3, 1}) {
		t.Errorf("got %v rows and keys, and %v", counts, err)
	}
}

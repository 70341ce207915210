package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

var keyed = sheet.Options{PrimaryKey: []string{"id"}, Unique: [][]string{{"name"}}, Indexes: [][]string{{"n", "name"}}}

// numbered returns a CSV file's text with the ids from to to.
func numbered(from, to int) string {
	var text strings.Builder
	text.WriteString("id,name,n\n")
	for id := from; id <= to; id++ {
		fmt.Fprintf(&text, "%d,name%d,%d\n", id, id, id%7)
	}
	return text.String()
}

func eachServer(t *testing.T, test func(f *fixture)) {
	servertest.Each(t, func(t *testing.T, url string) { test(fixtureAt(t, url)) })
	t.Run("cluster", func(t *testing.T) { test(fixtureAt(t, servertest.Cluster(t))) })
}

func TestTableThatExists(t *testing.T) {
	eachServer(t, func(f *fixture) {
		f.load(transfer.Options{Sheet: keyed}, f.file("t.csv", numbered(1, 2)))
		more := f.file("t.csv", numbered(3, 3))
		f.refuses(transfer.Options{}, more, "table t", "--append, --upsert or --replace")
		f.load(transfer.Options{Existing: transfer.Append}, more)
		f.refuses(transfer.Options{Existing: transfer.Append}, more, "line 2, column 1", "duplicate")
		f.refuses(transfer.Options{Existing: transfer.Append, Layout: schema.JSON}, more, "--layout")

		summary := f.load(transfer.Options{Existing: transfer.Upsert, Sheet: keyed}, f.file("t.csv", "id,name\n2,two\n4,four"))
		equal(f, f.rows("t"), "1,'name1',1 2,'two',2 3,'name3',3 4,'four',NULL")
		equal(f, [2]int64{summary.Tables[0].Rows, summary.Tables[0].Updated}, [2]int64{2, 1})

		f.refuses(transfer.Options{Existing: transfer.Replace}, f.file("t.csv", numbered(1, 700)+"701,name5,0"), "duplicate entry 'name5'")
		f.load(transfer.Options{Existing: transfer.Replace, Layout: schema.Columns, Named: new(true)}, f.file("t.csv", numbered(8, 9)))
		equal(f, f.rows("t"), "8,'name8',1 9,'name9',2")
		equal(f, tabletest.Do(f, f.db, "GET", f.db.Space().Prefix()+"t:id:8:name"), []string{"name8"})
		equal(f, len(f.table("t").Indexes), 2)
		f.refuses(transfer.Options{Existing: transfer.Append, Named: new(false)}, f.file("t.csv", numbered(7, 7)), "--keys")
		f.load(transfer.Options{Existing: transfer.Replace, Named: new(false)}, f.file("t.csv", numbered(8, 8)))
		equal(f, tabletest.Do(f, f.db, "GET", f.db.Space().Prefix()+"t:8:name"), []string{"name8"})

		other := f.file("t.csv", "other\nx")
		f.load(transfer.Options{Existing: transfer.Replace}, other)
		equal(f, f.columns("t"), "other VARCHAR(255)")
		f.refuses(transfer.Options{Existing: transfer.Upsert}, other, "--upsert needs a primary or unique key")
		f.load(transfer.Options{Existing: transfer.Append}, other, other)
		equal(f, f.rows("t"), "'x' 'x' 'x'")
	})
}

func TestLargeAppendIsAllOrNothing(t *testing.T) {
	f := unaudited(t)
	f.load(transfer.Options{Sheet: keyed}, f.file("t.csv", numbered(1, 2)))
	many := numbered(3, store.MaxRows+10)
	f.refuses(transfer.Options{Existing: transfer.Append}, f.file("t.csv", many+"1,again,0"), "line 10010", "duplicate")
	f.load(transfer.Options{Existing: transfer.Upsert}, f.file("t.csv", many+"1,again,0"))
	equal(t, f.counts()["t"], store.MaxRows+10)
	contains(t, f.rows("t"), "1,'again',0 2,'name2',2 3,")
}

func TestSkipBad(t *testing.T) {
	const table = "DROP TABLE IF EXISTS t; CREATE TABLE t (id INT PRIMARY KEY, n INT);\n"
	for name, c := range map[string]struct{ content, bad string }{
		"t.csv":   {"id;n\n1;1\n2;2;2\n3;\"x;y\"\n1;4\n5;5", "id;n\n2;2;2\n3;\"x;y\"\n1;4\n"},
		"t.jsonl": {`{"id":1,"n":1}` + "\n{\"id\":2,\n" + `{"id":3,"n":"x"}` + "\n" + `{"id":1}` + "\n" + `{"id":5,"n":5}`, "{\"id\":2,\n{\"id\":3,\"n\":\"x\"}\n{\"id\":1}\n"},
		"u.sql":   {"INSERT INTO t VALUES (1,1),(2,'x'),(1,4),(5,5); CALL tidy();", "INSERT INTO `t` VALUES (2,'x');\nCALL tidy();\nINSERT INTO `t` VALUES (1,4);\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			opts := transfer.Options{SkipBad: filepath.Join(f.dir, "bad")}
			for _, opts.Existing = range []transfer.Mode{transfer.Refuse, transfer.Append} {
				sources := []string{f.file("s.sql", table), f.file(name, c.content)}
				if opts.Existing == transfer.Append {
					f.load(transfer.Options{}, sources[0])
					sources = sources[1:]
				}
				summary := f.load(opts, sources...)
				equal(t, f.rows("t"), "1,1 5,5")
				equal(t, [2]int64{summary.Tables[0].Rows, summary.BadRows}, [2]int64{2, 3})
				equal(t, string(must(os.ReadFile(opts.SkipBad))), c.bad)
			}
			f.refuses(opts, opts.SkipBad, "would overwrite the source")
		})
	}
}

func TestInterruptedImport(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{Sheet: keyed}, f.file("t.csv", numbered(1, 2)))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := transfer.Import(ctx, f.db, []string{f.file("u.csv", numbered(1, 9)), f.file("t.csv", numbered(1, 1200))}, transfer.Options{
		Existing: transfer.Replace,
		Progress: func(p transfer.Progress) {
			if p.Step == "writing t" && p.Done > 500 {
				equal(t, f.counts(), map[string]int{"t": 2})
				cancel()
			}
		},
	})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, f.counts(), map[string]int{"t": 2})
}

// Closing its connection leaves an import no more chance to clean up than a kill does.
func TestKilledImportCanRunAgain(t *testing.T) {
	url := servertest.Redis(t)
	f := fixtureAt(t, url)
	f.load(transfer.Options{Sheet: keyed}, f.file("t.csv", numbered(1, 2)))
	sources := []string{f.file("u.csv", numbered(1, 9)), f.file("t.csv", numbered(1, 1200))}
	for _, step := range []string{"writing u", "writing t", "checking foreign keys", "publishing"} {
		victim := must(core.Open(t.Context(), url, core.Options{Namespace: f.db.Space().Namespace()}))
		_, err := transfer.Import(t.Context(), victim, sources, transfer.Options{Existing: transfer.Replace, Progress: func(p transfer.Progress) {
			if p.Step == step && (step != "writing t" || p.Done > 1000) {
				_ = victim.Close()
			}
		}})
		equal(t, err != nil, true)
		equal(t, f.counts(), map[string]int{"t": 2})
	}
	f.load(transfer.Options{Existing: transfer.Replace}, sources...)
	equal(t, f.counts(), map[string]int{"t": 1200, "u": 9})
}

func TestFullServer(t *testing.T) {
	f := fixtureAt(t, servertest.StartRedis(t, "--maxmemory", "4mb").URL)
	f.load(transfer.Options{Sheet: keyed}, f.file("t.csv", numbered(1, 2)))
	f.refuses(transfer.Options{Existing: transfer.Replace}, f.file("t.csv", numbered(1, 20000)), "out of memory")
}

func TestDryRunEstimatesMemory(t *testing.T) {
	f := unaudited(t)
	used := func() float64 {
		info := strings.Join(tabletest.Do(t, f.db, "MEMORY", "STATS"), " ")
		total := 0.0
		for _, part := range regexp.MustCompile(`(?:dataset\.bytes|hashtable\.main) (\d+)`).FindAllStringSubmatch(info, -1) {
			total += must(strconv.ParseFloat(part[1], 64))
		}
		return total
	}
	for _, layout := range []schema.Layout{schema.Hash, schema.JSON, schema.Columns} {
		path, keys := f.file(string(layout)+".csv", numbered(1, 8000)), tabletest.Do(t, f.db, "DBSIZE")
		planned := f.load(transfer.Options{Sheet: keyed, Layout: layout, DryRun: true}, path).Tables[0]
		equal(t, tabletest.Do(t, f.db, "DBSIZE"), keys)
		contains(t, fmt.Sprint(planned.Rows, planned.Keys), "8000", string(layout)+":name:<name>:id")
		before := used()
		f.load(transfer.Options{Sheet: keyed, Layout: layout}, path)
		ratio := float64(planned.Memory) / (used() - before)
		if t.Logf("%s: estimate/actual = %.2f", layout, ratio); ratio < 0.5 || ratio > 2 {
			t.Fail()
		}
	}
}

func TestTheKeysThatADumpAddsGoWithItsFailure(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("first.sql", "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1);"))
	const adds = "ALTER TABLE t ADD UNIQUE (n); INSERT INTO t VALUES (2, 2), "
	f.refuses(transfer.Options{Existing: transfer.Append}, f.file("bad.sql", adds+"(3, 1);"), "duplicate entry 1")
	f.load(transfer.Options{Existing: transfer.Append}, f.file("good.sql", adds+"(3, 3);"))
	contains(f, f.export(), "UNIQUE KEY `n`", "(3,3)")
}

package catalog_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestAServerThatEvictsAnyKeyTakesNoNewData(t *testing.T) {
	server := servertest.StartRedis(t, "--maxmemory", "1gb")
	ctx, db := t.Context(), tabletest.Connect(t, server.URL, "")
	sqlrun.Must(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY (n)); INSERT INTO t VALUES (1, 1), (2, 2)")
	def := schema.Definition{Name: "u", Columns: []schema.Column{{Name: "n", Type: value.Type{Base: value.TypeInt}}}}
	begun := must(db.Catalog().Load(ctx, def))
	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")

	db = tabletest.Connect(t, server.URL, "")
	refused := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "maxmemory-policy allkeys-lru") {
			t.Errorf("%s: got %v", what, err)
		}
	}
	for _, statement := range []string{
		"CREATE TABLE v (id INT PRIMARY KEY)", "INSERT INTO t VALUES (3, 3)", "REPLACE INTO t VALUES (1, 3)",
		"INSERT IGNORE INTO t VALUES (3, 3)", "ALTER TABLE t COMMENT='relkey: layout=json'",
	} {
		_, err := sqlrun.Try(ctx, frontend.NewEngine(db), statement)
		refused(statement, err)
	}
	refused("the end of an import", db.Catalog().Publish(ctx, begun))
	def.Name = "w"
	_, err := db.Catalog().Load(ctx, def)
	refused("an import", err)
	def.Name = "x"
	refused("an adoption", must(db.Catalog().Adopt(ctx, []schema.Definition{def})).Begin(ctx))

	must(verify.Tables(ctx, db.Catalog(), nil, verify.Options{Repair: true}))
	got := sqlrun.Must(t, db, "UPDATE t SET n = 5 WHERE id = 2; DELETE FROM t WHERE id = 1; SELECT * FROM t")
	if got != "2,5" {
		t.Errorf("the table has %q", got)
	}
	sqlrun.Must(t, db, "ALTER TABLE t DROP KEY n; TRUNCATE t; DROP TABLE t")
}

func TestACopyOutlastsTheEvictionOfEveryKeyWithATTL(t *testing.T) {
	server := servertest.StartRedis(t, "--maxmemory-policy", "volatile-ttl", "--maxmemory", "1gb")
	ctx, db := t.Context(), tabletest.Connect(t, server.URL, "")
	sqlrun.Must(t, db, "CREATE TABLE t (id INT PRIMARY KEY) COMMENT='relkey: ttl=1h'; INSERT INTO t VALUES (1)")
	load := must(db.Catalog().Extend(ctx, "t"))
	server.Do(t, "SET", "cached", "x", "EX", "1000")
	before := server.Do(t, "DBSIZE")
	server.Do(t, "CONFIG", "SET", "maxmemory", "1")
	server.Await(t, "expires=0", "INFO", "keyspace")
	server.Do(t, "CONFIG", "SET", "maxmemory", "1gb")
	server.Do(t, "SET", "cached", "x")
	after := server.Do(t, "DBSIZE")
	if after != before {
		t.Errorf("of %s keys, %s are left", before, after)
	}
	written := make(chan error)
	go func() {
		_, err := sqlrun.Try(ctx, frontend.NewEngine(db), "INSERT INTO t VALUES (2)")
		written <- err
	}()
	err := errors.Join(db.Catalog().Publish(ctx, load), <-written)
	got := sqlrun.Must(t, db, "SELECT id FROM t")
	if err != nil || got != "1 2" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestALeaseThatHasRunOutIsTakenOverOrDropped(t *testing.T) {
	db := tabletest.Open(t, servertest.Redis(t))
	sqlrun.Must(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
	for _, statement := range []string{"ALTER TABLE t ADD KEY (n)", "DROP TABLE t"} {
		tabletest.Do(t, db, "SET", db.Space().Prefix()+"t:##lease", "DEADHOLDER 1000")
		sqlrun.Must(t, db, statement)
		if tabletest.Do(t, db, "EXISTS", db.Space().Prefix()+"t:##lease")[0] != "0" {
			t.Errorf("the lease is left after %s", statement)
		}
	}
}

func TestNoDefinitionTakesAnotherProgramsKeys(t *testing.T) {
	const columns = "(id INT AUTO_INCREMENT PRIMARY KEY, n INT"
	servertest.Each(t, func(t *testing.T, url string) {
		db := tabletest.Connect(t, url, servertest.Namespace(t))
		prefix := db.Space().Prefix()
		tabletest.Do(t, db, "ZADD", prefix+"ranks", "1", "ann")
		tabletest.Do(t, db, "SADD", prefix+"level:1", "ann")
		tabletest.Do(t, db, "SET", prefix+"visits", "7")
		sqlrun.Must(t, db, "CREATE TABLE old "+columns+"); INSERT INTO old VALUES (1, 1)")
		before := tabletest.Dump(t, db)
		for statement, key := range map[string]string{
			"CREATE TABLE t " + columns + ", KEY (n) COMMENT 'relkey: kind=score key=ranks')":       "ranks",
			"CREATE TABLE IF NOT EXISTS t " + columns + ", KEY (n) COMMENT 'relkey: key=ranks')":    "ranks",
			"CREATE TABLE t " + columns + ", KEY (n) COMMENT 'relkey: kind=set key=level:<n>')":     "level:1",
			"CREATE TABLE t " + columns + ") COMMENT='relkey: seq=visits'":                          "visits",
			"ALTER TABLE old COMMENT='relkey: seq=visits'":                                          "visits",
			"ALTER TABLE old MODIFY n SMALLINT, ADD KEY (n) COMMENT 'relkey: kind=score key=ranks'": "ranks",
		} {
			_, err := sqlrun.Try(t.Context(), frontend.NewEngine(db), statement)
			named := prefix + key + `" exists`
			if err == nil || !strings.Contains(err.Error(), named) || !strings.Contains(err.Error(), "adopt") {
				t.Errorf("%s: got %v", statement, err)
			}
			_ = db.Catalog().Drop(t.Context(), []string{"t"}, catalog.Options{})
		}
		after := tabletest.Dump(t, db)
		for _, key := range []string{db.Space().Version(), db.Space().Catalog()} {
			after[key] = before[key]
		}
		diff := before.Diff(after)
		if diff != "" {
			t.Error(diff)
		}
	})
}

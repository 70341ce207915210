package relkey_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestRowsCanBeRescuedFromAnEvictingServer(t *testing.T) {
	server := servertest.StartRedis(t, "--maxmemory", "1gb")
	ok(t, define[User](t, connect(t, server.URL), "user").Insert(ctx, &User{Name: "ann"}))
	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")

	db := connect(t, server.URL)
	for _, name := range []string{"user", "other"} {
		fails(t, errOf(relkey.Define[User](ctx, db, name)), relkey.ErrUnsupported, "maxmemory-policy allkeys-lru")
	}
	users := must(relkey.Bind[User](ctx, db, "user"))
	fails(t, users.Insert(ctx, &User{Name: "bob"}), relkey.ErrUnsupported, "maxmemory-policy allkeys-lru")
	equal(t, must(users.Get(ctx, 1)).Name, "ann")
	equal(t, must(users.Query().EveryRow().Delete(ctx)), 1)
}

func TestRowsWithARedisTTLAreRefusedWhereSuchKeysAreEvicted(t *testing.T) {
	const session = " (id INT PRIMARY KEY) COMMENT 'relkey: ttl=1h expiry=redis'"
	server := servertest.StartRedis(t, "--maxmemory", "1gb")
	sqlrun.Must(t, (*core.DB)(connect(t, server.URL)), "CREATE TABLE session"+session)
	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "volatile-lru")

	engine := frontend.NewEngine((*core.DB)(connect(t, server.URL)))
	for _, sql := range []string{"INSERT INTO session VALUES (1)", "CREATE TABLE other" + session} {
		fails(t, errOf(sqlrun.Try(ctx, engine, sql)), relkey.ErrUnsupported, "volatile-lru", "expiry=redis")
	}
}

func TestTablesStayWholeWhileKeysWithATTLAreEvicted(t *testing.T) {
	const rows = 60
	server := servertest.StartRedis(t, "--maxmemory", "4mb", "--maxmemory-policy", "volatile-lru")
	db := open(t, server.URL)
	users := define[User](t, db, "user", relkey.WithTTL(time.Hour))
	for i := range rows {
		redis(t, db, "SET", "cache:"+strconv.Itoa(i), strings.Repeat("x", 100_000), "EX", "1000")
		ok(t, users.Insert(ctx, &User{Name: strconv.Itoa(i), Tags: []string{"a"}}))
	}
	if strings.Contains(server.Do(t, "INFO", "stats"), "evicted_keys:0") {
		t.Fatal("nothing was evicted")
	}
	equal(t, len(must(users.Query().All(ctx))), rows)
}

package format_test

import (
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// Mirrors, spellings, single values and rows with a Redis TTL.
func TestHandMadeShapes(t *testing.T) {
	fixture := recorded("-handmade", func() string {
		db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
		flag := value.Type{Base: value.TypeTinyInt, Length: 1}
		must(0, db.Catalog().Create(t.Context(), schema.Definition{
			Name: "flag", Columns: []schema.Column{{Name: "up", Type: flag}},
			Spellings: map[string]schema.Spelling{"up": {True: "True", False: "False", Empty: true}},
		}, catalog.Options{}))
		must(0, db.Catalog().Create(t.Context(), schema.Definition{
			Name: "object", Columns: []schema.Column{{Name: "up", Type: flag}}, Options: schema.Options{Layout: schema.JSON},
			Spellings: map[string]schema.Spelling{"up": {True: "True", False: "False", Quoted: true}},
		}, catalog.Options{}))
		sqlrun.Must(t, db, `INSERT object VALUES (1); CREATE TABLE post (id INT PRIMARY KEY, slug VARCHAR(20), author INT, at INT,
				UNIQUE (slug) COMMENT 'relkey: hash=slugs', KEY (id) COMMENT 'relkey: set=posts',
				KEY (author, at) COMMENT 'relkey: zset=posts:<author>');
			CREATE TABLE token (id VARCHAR(20) PRIMARY KEY, user INT NOT NULL)
				COMMENT 'relkey: layout=columns row=token:<id:raw> ttl=876000h expiry=redis';
			INSERT flag VALUES (1), (0), (NULL); INSERT post VALUES (1, 'A:b', 7, 5); INSERT token VALUES ('aB', 7)`)
		// The key's TTL must go on agreeing with its deadline.
		return record(t, db) + `"PEXPIREAT"	"token:aB"	"` + tabletest.Do(t, db, "PEXPIRETIME", "token:aB")[0] + "\"\n"
	})
	checkTables(t, []string{fixture}, "", [][2]string{
		{"SELECT up FROM flag ORDER BY up", "NULL 0 1"},
		{"UPDATE post SET slug = 'c', author = 8; SELECT * FROM post", "1,c,8,5"},
		{"INSERT object VALUES (0); SELECT up FROM object", "1 0"},
		{"SELECT * FROM token", "aB,7"},
	})
}

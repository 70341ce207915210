package transfer_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func newSQLite(t *testing.T, script string) string {
	path := filepath.Join(t.TempDir(), "a b#.db")
	db := must(sql.Open("sqlite", path))
	must(db.Exec(script))
	check(t, db.Close())
	return path
}

func TestSQLite(t *testing.T) {
	path := newSQLite(t, `
		CREATE TABLE Item (
			id INTEGER PRIMARY KEY AUTOINCREMENT, name NVARCHAR(3) UNIQUE, price NUMERIC(10,2) DEFAULT 1.5, ratio REAL, made DATETIME DEFAULT CURRENT_TIMESTAMP,
			ok BOOLEAN CHECK (ok IN (0, 1)), raw BLOB, loose INT, fine DECIMAL(4,1), day DATE, untyped);
		CREATE TABLE part (item INT REFERENCES item ON DELETE CASCADE, n INT, PRIMARY KEY (n, item)) WITHOUT ROWID;
		CREATE INDEX by_made ON Item (made, ok); CREATE INDEX some ON Item (ok) WHERE ok; CREATE INDEX computed ON Item (lower(name));
		CREATE VIEW items AS SELECT * FROM Item; CREATE VIRTUAL TABLE words USING fts5(body);
		INSERT INTO Item VALUES
			(1, 'too long', 0.99, 0.1, '2025-01-31 10:00:00', 1, x'00ff', 9007199254740993, 1.25, '31/01/2025', 1),
			(2, '', 3, 1e300, '2025-02-01T00:00:00.5', 0, x'', 'n/a', 2, NULL, 2.5), (50, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
		DELETE FROM Item WHERE id = 50; INSERT INTO part VALUES (1, 7);`)
	before := must(os.ReadFile(path))
	f := newFixture(t)
	contains(t, remarks(f.load(transfer.Options{}, "sqlite:"+path)), "items", "words", "Item.loose", "'n/a'")
	equal(t, f.columns("Item"), "id BIGINT, name LONGTEXT, price DECIMAL(10,2), ratio DOUBLE, made DATETIME(6), ok TINYINT(1), raw LONGBLOB, "+
		"loose LONGTEXT, fine DOUBLE, day LONGTEXT, untyped DOUBLE")
	equal(t, f.rows("Item"), "1,'too long',0.99,0.1e0,'2025-01-31 10:00:00.000000',1,x'00ff','9007199254740993',1.25e0,'31/01/2025',1e0 "+
		"2,'',3.00,1e300,'2025-02-01 00:00:00.500000',0,x'','n/a',2e0,NULL,2.5e0")
	contains(t, f.export(), "AUTO_INCREMENT=51", "PRIMARY KEY (`n`,`item`)", "REFERENCES `Item` (`id`) ON DELETE CASCADE", "KEY `by_made` (`made`,`ok`)", "DEFAULT 1.50",
		"KEY `some` (`ok`)", "KEY `computed` ((lower(`name`)))", "CHECK (`ok` in (0,1))")
	equal(t, len(f.counts()), 2)
	f.load(transfer.Options{Existing: transfer.Replace}, path)
	equal(t, must(os.ReadFile(path)), before)
	f.refuses(transfer.Options{}, "sqlite:"+path+"x", "no such file")
	f.refuses(transfer.Options{}, "sqlite:"+f.file("text.db", "this is not a database at all"), "not a database")
}

func TestSQLiteSnapshot(t *testing.T) {
	path := newSQLite(t, `PRAGMA journal_mode = WAL;
		CREATE TABLE a AS WITH RECURSIVE n (id) AS (SELECT 1 UNION SELECT id + 1 FROM n WHERE id < 2000) SELECT id FROM n; CREATE TABLE b AS SELECT 1 AS id`)
	testSnapshot(t, servertest.Database{Driver: "sqlite", DSN: path, URL: "sqlite:" + path})
}

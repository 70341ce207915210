package format_test

import (
	"errors"
	"os"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/storage/watch"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

const retentionFixture = "testdata/format2-retention.txt"

func TestRetention(t *testing.T) {
	if *write {
		db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
		sqlrun.Must(t, db, `CREATE TABLE kept (id INT PRIMARY KEY) COMMENT 'relkey: retention=24h retention_mb=64';
			INSERT kept VALUES (1); ALTER TABLE kept ADD n INT DEFAULT 5`)
		must(0, os.WriteFile(retentionFixture, []byte(record(t, db)), 0o644))
	}
	checkTables(t, retentionFixture, "", [][2]string{{"INSERT kept VALUES (2, 6); SELECT * FROM kept ORDER BY id", "1,5 2,6"}})
}

func TestFormat1TablesAreWatchedOnceTheyAreUpgraded(t *testing.T) {
	ctx, db := t.Context(), open(t, "mem:", plainFixture, "")
	if _, err := watch.Position(ctx, db.Catalog(), "log"); !errors.Is(err, relkey.ErrSchema) {
		t.Fatalf("got %v, although older clients log nothing", err)
	}
	sqlrun.Must(t, db, "INSERT INTO log VALUES ('first')")
	from := must(watch.Position(ctx, db.Catalog(), "log"))
	sqlrun.Must(t, db, "INSERT INTO log VALUES ('second')")
	for change, err := range watch.Changes(ctx, db.Catalog(), "log", from) {
		if got := must(change, err).New[0].String(); got != "second" {
			t.Errorf("got %q", got)
		}
		break
	}
}

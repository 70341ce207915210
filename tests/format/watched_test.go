package format_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/watch"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// history has a change of each kind, before and after changes of the columns.
const history = `INSERT kept VALUES (1, 'a', 0), (2, NULL, 0), (3, REPEAT('x', 300), 0); UPDATE kept SET s = 'b' WHERE id = 1;
	ALTER TABLE kept DROP gone; ALTER TABLE kept ADD n INT DEFAULT 5; UPDATE kept SET n = 6 WHERE id = 3; DELETE FROM kept WHERE id = 2;
	INSERT parted VALUES (1), (2), (3)`

// changesAfter returns some changes of a table as text, and the position after the last.
func changesAfter(t *testing.T, db *core.DB, table, from string, count int) (texts []string, position string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	brief := strings.NewReplacer(strings.Repeat("x", 300), "long")
	for change, err := range watch.Changes(ctx, db.Catalog(), table, from) {
		texts = append(texts, brief.Replace(fmt.Sprint(must(change, err).Old, change.New)))
		if position = change.Position; len(texts) == count {
			break
		}
	}
	return texts, position
}

// The fixture has the positions of two watchers, as an application would keep them. One lies within a commit.
func TestWatchersGoOnFromTheirPositions(t *testing.T) {
	fixture := recorded("-watched", func() string {
		db := newServer(t, "", `CREATE TABLE kept (id INT PRIMARY KEY, s TEXT, gone INT) COMMENT 'relkey: ttl=876000h retention=876000h retention_mb=64';
			CREATE TABLE parted (id INT PRIMARY KEY) COMMENT 'relkey: retention=876000h' PARTITION BY KEY (id) PARTITIONS 2`)
		position := func(table string) string { return must(watch.Position(t.Context(), db.Catalog(), table)) }
		kept, parted := position("kept"), position("parted")
		sqlrun.Must(t, db, history)
		_, kept = changesAfter(t, db, "kept", kept, 1)
		tabletest.Do(t, db, "HSET", "positions", "kept", kept, "parted", parted)
		return record(t, db)
	})
	eachFixture(t, []string{fixture}, "", func(t *testing.T, db *core.DB) {
		sqlrun.Must(t, db, "INSERT kept VALUES (4, 'new', 7); INSERT parted VALUES (4)")
		for table, want := range map[string][]string{
			"kept": {
				"[] [2 NULL 5]", "[] [3 long 5]", "[1 a 5] [1 b 5]", "[3 long 5] [3 long 6]", "[2 NULL 5] []", "[] [4 new 7]",
			},
			"parted": {"[] [1]", "[] [2]", "[] [3]", "[] [4]"},
		} {
			got, _ := changesAfter(t, db, table, tabletest.Do(t, db, "HGET", "positions", table)[0], len(want))
			if table == "parted" {
				slices.Sort(got)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", table, got, want)
			}
		}
		tabletest.Do(t, db, "DEL", "positions")
		tabletest.Audit(t, db)
	})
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

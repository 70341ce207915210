package exec_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestChinookQueriesGiveMariaDBsRows(t *testing.T) {
	dump := servertest.Shared(t, "data/chinook/mariadb-dump.sql.gz")
	recorded, err := os.ReadFile(servertest.Shared(t, "data/chinook/queries.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	run := func(t *testing.T, url string, partitions int) {
		c := openLarge(t, url)
		if _, err := transfer.Import(t.Context(), c.db, []string{dump}, transfer.Options{}); err != nil {
			t.Fatal(err)
		}
		if partitions > 0 && tabletest.Partition(t, c.db, partitions) != 11 {
			t.Fatal("some tables are not partitioned")
		}
		count := 0
		for line := range bytes.Lines(recorded) {
			var q struct {
				Name, SQL string
				Rows      [][]*string
			}
			if err := json.Unmarshal(line, &q); err != nil {
				t.Fatal(err)
			}
			count++
			if got, want := c.run(q.SQL), joinCells(q.Rows); !slices.Equal(got, want) {
				t.Errorf("%s: %s\ngot  %q\nwant %q\n%s", q.Name, q.SQL, got, want, c.explain(q.SQL))
			}
		}
		if count != 60 {
			t.Errorf("ran %d queries, want 60", count)
		}
	}
	t.Run("redis", func(t *testing.T) { run(t, servertest.Redis(t), 0) })
	if servertest.Long() {
		t.Run("embedded", func(t *testing.T) { run(t, "mem:", 0) })
		t.Run("cluster", func(t *testing.T) { run(t, servertest.Cluster(t), 0) })
		t.Run("partitioned", func(t *testing.T) { run(t, servertest.Cluster(t), 6) })
	}
}

func joinCells(rows [][]*string) (joined []string) {
	for _, row := range rows {
		texts := make([]string, len(row))
		for i, cell := range row {
			if texts[i] = "NULL"; cell != nil {
				texts[i] = *cell
			}
		}
		joined = append(joined, strings.Join(texts, " | "))
	}
	return joined
}

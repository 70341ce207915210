package concurrency

import (
	"database/sql"
	"testing"

	"github.com/relkey/relkey/internal/testkit/history"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// With RELKEY_RESIDENT=always, all the other tests run on resident rows too.
func TestHistoriesOfResidentRowsAreSerializable(t *testing.T) {
	t.Parallel()
	c, j := open(t, servertest.Resident(servertest.Redis(t))), new(history.Journal)
	tables := must(history.Define(t.Context(), c.db, c.sql))(t)
	extend(t, tables, j, sql.LevelDefault, 1, sized(100, 2000))
	must(0, checkHistory(t, tables, j))(t)
	if c.db.ResidentMemory() == 0 {
		t.Error("no table is resident")
	}
}

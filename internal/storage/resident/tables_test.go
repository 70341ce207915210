package resident_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// view returns the catalog as the client has it, without keeping that in memory.
func (c client) view() (view weak.Pointer[store.View]) {
	c.Helper()
	err := c.db.Catalog().Do(c.Context(), func(v *store.View) error {
		view = weak.Make(v)
		return nil
	})
	if err != nil {
		c.Fatal(err)
	}
	return view
}

func TestNoTableKeepsAnOldCatalogInMemory(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always")
	writer.create("t", 20, "")
	writer.create("u", 20, "")
	c.expect(sum, "20")
	alone := c.used()
	c.expect("SELECT SUM(n) FROM u", "20")
	old := c.view()

	c.run("TRUNCATE u")
	if c.used() != alone {
		t.Errorf("%d bytes are in use, and the table that has not changed takes %d", c.used(), alone)
	}
	writer.run("UPDATE t SET n = 2 WHERE id = 1")
	c.expect(sum, "21")
	servertest.Eventually(t, "the old catalog to be collected", func() bool {
		runtime.GC()
		return old.Value() == nil
	})
}

func TestARepairShowsAChangeByHandThatDidNoDamage(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always")
	writer.create("t", 20, "")
	c.expect(sum, "20")
	tabletest.Do(t, writer.db, "HSET", writer.db.Space().Prefix()+"t:7", "n", "101")
	c.expect("SELECT n FROM t WHERE id = 7", "101")

	summaries, err := verify.Tables(t.Context(), writer.db.Catalog(), nil, verify.Options{Repair: true})
	if err != nil || summaries[0].Problems != 0 {
		t.Fatal(summaries, err)
	}
	c.expect(sum, "120")
	c.pass(5)
	c.expectResident(sum, true)
	c.expect(sum, "120")
}

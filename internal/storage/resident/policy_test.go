package resident_test

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

const sum = "SELECT SUM(n) FROM t"

func TestATableThatIsReadOftenBecomesResidentAndIsLetGo(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=auto")
	writer.create("t", 1500, "")
	c.expect(sum, "1500")
	c.expectResident(sum, false)
	for range 200 {
		c.expect("SELECT n FROM t WHERE id = 7", "1")
	}
	if c.used() != 0 {
		t.Fatal("one scan and reads by key have loaded the table")
	}

	const topTen = "SELECT n FROM t ORDER BY note DESC LIMIT 10"
	servertest.Eventually(t, "top tens to load the table", func() bool {
		c.run(topTen)
		return c.explains(topTen, "from resident rows")
	})
	c.expect("SHOW STATUS LIKE 'Relkey_resident_bytes'", "Relkey_resident_bytes,"+strconv.FormatInt(c.used(), 10))
	c.expectResident("SELECT n FROM t WHERE id = 7", false)

	c.pass(200)
	c.expectResident(sum, true)
	c.pass(301)
	if c.used() != 0 {
		t.Errorf("a table that nobody reads takes %d bytes", c.used())
	}
}

func TestTheBudgetIsKept(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always&resident_memory=100kB")
	writer.create("t", 300, "")
	writer.create("u", 300, "")
	c.expectResident(sum, true)
	const other, noRoom = "SELECT SUM(n) FROM u", "not resident: it does not fit"
	c.expect(other, "300")
	if !c.explains(other, noRoom) {
		t.Fatal(c.run("EXPLAIN " + other))
	}

	// A table that is not read gives way, and one that outgrows the budget goes.
	c.pass(31)
	c.expectResident(other, true)
	c.expectResident(sum, false)
	writer.insert("u", 301, 600)
	c.expect(other, "600")
	if !c.explains(other, noRoom) || c.used() != 0 {
		t.Errorf("%d bytes are used, and the plan is: %s", c.used(), c.run("EXPLAIN "+other))
	}
}

func TestNamespacesShareOneBudget(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always")
	writer.create("t", 10, "")
	guest := client{t, c.db.In(c.db.Space())}
	guest.expect(sum, "10")
	if c.used() == 0 {
		t.Error("the guest's table does not count")
	}
	if err := guest.db.Close(); err != nil || c.used() != 0 {
		t.Errorf("Close gives %v, and leaves %d bytes", err, c.used())
	}
}

func TestATableThatChangesTooFastIsReadFromRedis(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=auto")
	writer.create("t", 400, "")
	servertest.Eventually(t, "the table to be loaded", func() bool {
		c.run(sum)
		return c.explains(sum, "from resident rows")
	})
	writer.run("UPDATE t SET n = n + 1")
	c.pass(1)
	c.expectResident(sum, true)
	servertest.Eventually(t, "the table to be dropped", func() bool {
		writer.run("UPDATE t SET n = n + 1")
		c.pass(1)
		return c.used() == 0
	})
	if !c.explains(sum, "not resident: it changes too fast") {
		t.Error(c.run("EXPLAIN " + sum))
	}
}

func TestRowsThatChangeUnloggedAreNotResident(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always")
	writer.create("e", 3, "COMMENT='relkey: ttl=1h'")
	if !c.explains("SELECT SUM(n) FROM e", "not resident: its rows expire") {
		t.Error(c.run("EXPLAIN SELECT SUM(n) FROM e"))
	}

	writer.create("t", 3, "")
	c.expectResident(sum, true)
	key := c.db.Space().Prefix() + "t:2"
	tabletest.Do(t, writer.db, "HSET", key, "n", "5")
	c.expect("SELECT n FROM t WHERE id = 2", "5")

	adoptInPlace(writer, "t")
	c.expect(sum, "7")
	tabletest.Do(t, writer.db, "HSET", key, "n", "6")
	c.expect(sum, "8")
	if !c.explains(sum, "not resident: it is adopted") {
		t.Error(c.run("EXPLAIN " + sum))
	}
	asking := servertest.With(servertest.Redis(t), "resident=always&resident_adopted=true")
	client{t, tabletest.Connect(t, asking, c.db.Space().Namespace())}.expectResident(sum, true)
}

func adoptInPlace(c client, name string) {
	c.Helper()
	view, err := c.db.Catalog().Refresh(c.Context())
	if err != nil {
		c.Fatal(err)
	}
	table, err := view.Table(name)
	if err != nil {
		c.Fatal(err)
	}
	adoption, err := c.db.Catalog().Adopt(c.Context(), []schema.Definition{table.Def})
	if err == nil {
		err = adoption.Publish(c.Context())
	}
	if err != nil {
		c.Fatal(err)
	}
}

func TestSettings(t *testing.T) {
	t.Setenv("RELKEY_RESIDENT", "")
	for url, want := range map[string]string{
		"mem:": "auto 0", "mem:?resident_memory=2MiB": "auto 2097152", "mem:?resident_memory=0": "off 0",
		"mem:?resident=always&time_zone=UTC": "always 0",
		"mem:?resident=yes":                  "", "mem:?resident_memory=-1": "", "mem:?resident_adopted=maybe": "",
	} {
		got := ""
		if db, err := core.Open(t.Context(), url, core.Options{}); err == nil {
			o := db.Options().Resident
			got = string(o.Mode) + " " + strconv.FormatInt(o.Memory, 10)
			_ = db.Close()
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", url, got, want)
		}
	}
}

// It is not parallel, since it measures the whole heap.
func TestTheBytesThatAreCountedAreThoseOfTheHeap(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		// The second collection empties the pools.
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	c, writer := pair(t, "resident=always")
	writer.create("t", 3000, "")
	for _, grown := range []bool{false, true} {
		guest := client{t, c.db.In(c.db.Space())}
		guest.run(sum)
		if grown {
			writer.insert("t", 3001, 6000)
			guest.pass(1)
		}
		counted, with := c.used(), heap()
		guest.db.Resident().Close()
		freed := with - heap()
		t.Logf("%d bytes are counted, and %d freed", counted, freed)
		if freed < counted*85/100 || freed > counted*115/100 {
			t.Errorf("%d bytes are counted, and letting go frees %d", counted, freed)
		}
		_ = guest.db.Close()
	}
}

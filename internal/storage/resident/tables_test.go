package resident_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/storage/read"
	"github.com/relkey/relkey/internal/storage/resident"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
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

// table returns the client's view, and its table t.
func (c client) table() (*store.View, *schema.Table) {
	c.Helper()
	view, err := c.db.Catalog().Refresh(c.Context())
	if err != nil {
		c.Fatal(err)
	}
	table, err := view.Table("t")
	if err != nil {
		c.Fatal(err)
	}
	return view, table
}

// interrupted is a load that lets something happen once it has read the rows.
type interrupted struct {
	resident.Snapshot
	meanwhile func()
}

func (s interrupted) Walk(ctx context.Context, t *schema.Table, visit func([]schema.Row, []store.Deadline) error) error {
	defer s.meanwhile()
	return s.Snapshot.Walk(ctx, t, visit)
}

func TestALoadDoesNotOutlastARepair(t *testing.T) {
	t.Parallel()
	c, _ := pair(t, "resident=off")
	c.create("t", 20, "")
	repair := sync.OnceFunc(func() {
		tabletest.Do(t, c.db, "HSET", c.db.Space().Prefix()+"t:7", "n", "101")
		if _, err := verify.Tables(t.Context(), c.db.Catalog(), nil, verify.Options{Repair: true}); err != nil {
			t.Fatal(err)
		}
	})
	open := func(ctx context.Context, v *store.View, table *schema.Table) (resident.Snapshot, error) {
		snapshot, err := read.OpenForLoad(ctx, v, table)
		return interrupted{snapshot, repair}, err
	}
	all := resident.New(resident.NewBudget(resident.Options{Mode: resident.Always}), open)
	defer all.Close()
	known := all.Of(c.table())

	known.Expect(t.Context())
	if known.Latest() != nil || all.Budget().Used() != 0 {
		t.Fatal("the rows from before the repair are resident")
	}
	servertest.Eventually(t, "the table to be loaded anew", func() bool {
		all.Tend(t.Context())
		known.Expect(t.Context())
		return known.Latest() != nil
	})
}

func TestAReloadWaitsForALargeWrite(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t)
	proxy := servertest.StartProxy(t, server.URL)
	c := client{t, tabletest.Connect(t, servertest.With(server.URL, "resident=always"), "")}
	writer := frontend.NewEngine(tabletest.Connect(t, proxy.URL, ""))
	c.create("t", 1200, "")
	c.expect(sum, "1200")
	server.Do(t, "HSET", "t:7", "n", "101")
	view, table := c.table()

	// The writer's requests stop at the proxy while its steps are under way.
	stopped, written := make(chan struct{}), make(chan error, 1)
	brief, resume := context.WithCancel(t.Context())
	stop := sync.OnceFunc(func() { close(stopped) })
	proxy.Watch(func() {
		if brief.Err() == nil && server.Do(t, "HEXISTS", "t:##undo", "1") == "1" {
			stop()
			<-brief.Done()
		}
	})
	go func() {
		_, err := sqlrun.Try(t.Context(), writer, "UPDATE t SET note = '' WHERE id > 7")
		written <- err
	}()
	<-stopped
	time.AfterFunc(50*time.Millisecond, resume)
	if err := errors.Join(view.Upkeep().ReloadCopies(t.Context(), table), <-written); err != nil {
		t.Fatal(err)
	}
	c.expect(sum, "1300")
}

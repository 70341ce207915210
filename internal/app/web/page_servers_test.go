package web

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// TestThePageOnEveryServer runs on Valkey too, where RELKEY_TEST_SERVER names it.
func TestThePageOnEveryServer(t *testing.T) {
	if !servertest.Long() {
		t.Skip("RELKEY_TEST_LONG is not set")
	}
	browser := startBrowser(t)
	tour := func(t *testing.T, url string) *tab {
		db := tabletest.Connect(t, url, servertest.Namespace(t))
		p := visit(t, browser, newSite(db, true, generous).handler, withToken)
		checkEverythingWrites(p, db)
		sqlrun.Must(t, db, shopSQL)
		checkStructure(p)
		p.open("#/keyspace?match=*:author:name:*")
		p.mentions("main tbody", "author:name:<s>:id")
		return p
	}
	t.Run("cluster", func(t *testing.T) { tour(t, servertest.Cluster(t)) })
	t.Run("file", func(t *testing.T) { tour(t, "file:"+filepath.Join(t.TempDir(), "data.resp")) })
	t.Run("sentinel", func(t *testing.T) {
		watched := servertest.StartSentinel(t)
		p := tour(t, watched.URL)
		watched.FailOver(t)
		p.open("#/rows?table=author")
		p.holds("document.querySelector('main:not([aria-busy]) [role=alert] button')?.click() ?? !!document.querySelector('.rows td')")
		p.shows(ids, "1|2|3")
	})
}

func TestThePageWithAFollower(t *testing.T) {
	if !servertest.Long() {
		t.Skip("RELKEY_TEST_LONG is not set")
	}
	browser := startBrowser(t)
	for _, kind := range []string{"mariadb", "mysql", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			source := servertest.StartSource(t, kind).Database(t)
			pool, link := source.Open(t), servertest.StartProxy(t, source.URL)
			must(pool.ExecContext(t.Context(), "CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(9))"))
			db := tabletest.Connect(t, servertest.Redis(t), servertest.Namespace(t))
			follower := must(follow.New(db, link.URL, follow.Options{}))
			ctx, stop := context.WithCancel(t.Context())
			var running sync.WaitGroup
			defer running.Wait()
			defer stop()
			running.Go(func() {
				if err := follower.Run(ctx); err != nil {
					t.Error(err)
				}
			})

			p := visit(t, browser, newSite(db, true, generous).handler, withToken)
			p.shows("h1", "Diagram")
			p.press("gf")
			p.shows(".card .badge[data-tone=good]", "streaming")
			p.open("#/changes?table=item")
			p.shows(".empty h2", "Watching")
			must(pool.ExecContext(t.Context(), "INSERT INTO item VALUES (1, 'first')"))
			p.shows("tbody td:not(:first-child)", "insert|1|first")
			p.open("#/rows?table=item")
			p.click(".rows td")
			p.shows(".detail h2", "item 1")
			p.shows("#add, #edit", "")

			p.press("gf")
			thaw := link.Freeze(t)
			defer thaw()
			p.mentions(".notice", "s behind: the source sends nothing.")
			thaw()
			p.shows(".card .badge[data-tone=good]", "streaming")
			p.shows(".notice", "")

			// The source is idle, so no transaction's age tells of this.
			link.Delay(5 * time.Second)
			p.mentions(".notice", "s behind: changes arrive late")
			link.Delay(0)
			p.shows(".notice", "")
		})
	}
}

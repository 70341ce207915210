package store_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/storage/bulk"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestAMoveLeavesAKeyThatAppearsAfterItsCheck(t *testing.T) {
	server := servertest.StartRedis(t)
	proxy := servertest.StartProxy(t, server.URL)
	target := logins()
	target.Name = "target"
	for _, key := range []string{"target:1", "target:name:a:user_id"} {
		f := create(t, tabletest.Connect(t, proxy.URL, servertest.Namespace(t)), logins(), target)
		f.apply(f.insert("1", "a"))
		rows := tabletest.Rows(t, f.db, "login")
		mover := must(bulk.NewMover(t.Context(), f.view, f.table, f.on("target").table))
		server.Do(t, "CONFIG", "RESETSTAT")
		var planted atomic.Bool
		proxy.Watch(func() {
			if !planted.Load() && strings.Contains(server.Do(t, "INFO", "commandstats"), "cmdstat_exists") {
				server.Do(t, "SET", f.db.Space().Prefix()+key, "mine")
				planted.Store(true)
			}
		})
		if must(mover.Move(t.Context(), rows)) {
			t.Errorf("the row was moved over %s", key)
		}
		f.answers("mine", "GETDEL", key)
		if !must(mover.Move(t.Context(), rows)) {
			t.Errorf("the row was not moved once %s was gone", key)
		}
		f.on("target").has("1 a NULL NULL")
	}
}

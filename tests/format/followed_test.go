package format_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestAFollowedTableStaysItsFollowers(t *testing.T) {
	db := open(t, "mem:", recorded("-followed", func() string {
		db := newServer(t, "", "CREATE TABLE t (id INT PRIMARY KEY); INSERT t VALUES (1)")
		must(0, db.Catalog().Alter(t.Context(), "t", catalog.Options{Follower: true}, func(def *schema.Definition) error {
			def.Options.Follow = "shop"
			return nil
		}))
		return record(t, db)
	}), "")
	if _, err := sqlrun.Try(t.Context(), frontend.NewEngine(db), "DELETE FROM t"); err == nil || !strings.Contains(err.Error(), "shop") {
		t.Errorf("another's write gives %v", err)
	}
	if got := sqlrun.Must(t, db, "SELECT * FROM t"); got != "1" {
		t.Errorf("got %s", got)
	}
	tabletest.Audit(t, db)
}

package catalog_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// cutWhen is a context that has ended once a condition holds.
type cutWhen struct {
	context.Context
	ended func() bool
}

func (c cutWhen) Err() error {
	if c.ended() {
		return context.Canceled
	}
	return nil
}

// buildUntilSaved starts a sorted index on city, and stops once its place is in the catalog.
func buildUntilSaved(t *testing.T, url string, db *core.DB) {
	t.Helper()
	saved := cutWhen{t.Context(), func() bool {
		return strings.Contains(tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:user")[0], `"built"`)
	}}
	err := other(t, url, db).Catalog().Alter(saved, "user", none, func(def *schema.Definition) error {
		addIndex(schema.Sorted, "city")(def)
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the build ended with %v", err)
	}
}

func TestABuildResumesWhereItWas(t *testing.T) {
	url := servertest.Redis(t)
	db := tabletest.Open(t, url)
	ok(t, errors.Join(db.Catalog().Create(t.Context(), users(schema.Hash), none), insert(db, "user", manyUsers(600)...)))
	key := db.Space().Prefix() + "user:#by:city"

	// A build that is given up must not leave its place to the next.
	buildUntilSaved(t, url, db)
	sqlrun.Must(t, db, "ALTER TABLE user FORCE")
	buildUntilSaved(t, url, db)

	// Only a build that started over would put back the first row's entry.
	first := "C0\ta1\t"
	if got := tabletest.Do(t, db, "ZREM", key, first)[0]; got != "1" {
		t.Fatal("the build has passed over the first row")
	}
	ok(t, alter(db, "user", addIndex(schema.Sorted, "city")))
	if entries := must(strconv.Atoi(tabletest.Do(t, db, "ZCARD", key)[0])); entries != 599 {
		t.Errorf("the index has %d entries, want 599", entries)
	}
	tabletest.Do(t, db, "ZADD", key, "0", first)
}

func TestAUniqueBuildNamesItsDuplicates(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		db, rows := tabletest.Open(t, url), make([]string, 120)
		rows[0], rows[1], rows[2], rows[119] = "city=a", "city=b", "city=A", "city=b"
		ok(t, errors.Join(db.Catalog().Create(t.Context(), users(schema.Hash), none), insert(db, "user", rows...)))
		fails(t, alter(db, "user", addIndex(schema.Unique, "city")), fault.ErrDuplicate, "duplicate entry 'A' in rows (1) and (3), 'b' in rows (2) and (120)")
		sqlrun.Must(t, db, "UPDATE user SET city = 'c' WHERE id < 20")
		fails(t, alter(db, "user", addIndex(schema.Unique, "city")), fault.ErrDuplicate, "'c' in rows (1) and (11), and more")
	})
}

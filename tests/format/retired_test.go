package format_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// recordRetired returns the keys of a table that has lost one thing of each kind.
func recordRetired(t *testing.T) string {
	db := newServer(t, "", `CREATE TABLE p (id INT PRIMARY KEY);
		CREATE TABLE t (id INT PRIMARY KEY, gone INT, old INT, narrow BIGINT, needed INT, n INT DEFAULT 1, parent INT,
			KEY n (n), CONSTRAINT fk FOREIGN KEY (parent) REFERENCES p (id)) COMMENT 'relkey: ttl=1h';
		ALTER TABLE t DROP gone, RENAME COLUMN old TO new, MODIFY narrow INT, MODIFY needed INT NOT NULL,
			ALTER n SET DEFAULT 2, DROP KEY n, DROP FOREIGN KEY fk, COMMENT 'relkey: ttl=2h'`)
	return record(t, db)
}

func TestATableRemembersWhatItHasRetired(t *testing.T) {
	db := open(t, "redis:", recorded("-retired", func() string { return recordRetired(t) }), "")
	before := sqlrun.Must(t, db, "SHOW CREATE TABLE t")
	store := (*relkey.DB)(db)
	for i, err := range []error{
		migrate[struct{ Gone *int }](t, store),
		migrate[struct{ Old *int }](t, store),
		migrate[struct{ Needed *int }](t, store),
		migrate[struct {
			Narrow int `relkey:",type=bigint"`
		}](t, store),
		migrate[struct {
			Parent int `relkey:",ref=p"`
		}](t, store),
	} {
		if !errors.Is(err, relkey.ErrSchema) || !strings.Contains(err.Error(), "no migration undoes") {
			t.Errorf("struct %d: %v", i, err)
		}
	}
	must(0, migrate[struct {
		N int `relkey:",index,default=1"`
	}](t, store))
	if after := sqlrun.Must(t, db, "SHOW CREATE TABLE t"); after != before {
		t.Errorf("the table has become %s", after)
	}
}

func migrate[T any](t *testing.T, db *relkey.DB) error {
	_, err := relkey.Define[T](t.Context(), db, "t", relkey.WithTTL(time.Hour), relkey.WithMigration())
	return err
}

package format_test

import (
	"os"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

const blankEnumFixture = "testdata/format2-blank-enum.txt"

// An ENUM as an import leaves it if its rows hold MySQL's blank value.
func TestBlankEnum(t *testing.T) {
	if *write {
		db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
		size := schema.Column{Name: "size", Type: value.Type{Base: value.TypeEnum, Members: []string{"small", ""}, Blank: true}}
		must(0, db.Catalog().Create(t.Context(), schema.Definition{Name: "shirt", Columns: []schema.Column{size}}, catalog.Options{}))
		sqlrun.Must(t, db, "INSERT shirt VALUES ('small'), ('')")
		must(0, os.WriteFile(blankEnumFixture, []byte(record(t, db)), 0o644))
	}
	checkTables(t, blankEnumFixture, "", [][2]string{{"SELECT size, size + 0 FROM shirt ORDER BY size", ",0 small,1"}})
}

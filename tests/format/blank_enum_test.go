package format_test

import (
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// An ENUM as an import leaves it if its rows hold MySQL's blank value.
func TestBlankEnum(t *testing.T) {
	fixture := recorded("-blank-enum", func() string {
		db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
		size := schema.Column{Name: "size", Type: value.Type{Base: value.TypeEnum, Members: []string{"small", ""}, Blank: true}}
		must(0, db.Catalog().Create(t.Context(), schema.Definition{Name: "shirt", Columns: []schema.Column{size}}, catalog.Options{}))
		sqlrun.Must(t, db, "INSERT shirt VALUES ('small'), ('')")
		return record(t, db)
	})
	checkTables(t, []string{fixture}, "", [][2]string{{"SELECT size, size + 0 FROM shirt ORDER BY size", ",0 small,1"}})
}

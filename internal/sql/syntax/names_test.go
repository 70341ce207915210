package syntax

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/sql/script"
)

// A name that the bridge knows as a keyword must reach the grammar as it was written.
func TestNamesAreNotTakenForKeywords(t *testing.T) {
	const names = `ascii charset compressed full generated ignored inet4 invisible latin1 modify names nocopy
		online period persistent point ref_system_id srid uuid value vector columnar visible work`
	statements := []string{
		"CREATE TABLE $1 ($1 INT, $2 INT, PRIMARY KEY ($1, $2), KEY $2 ($2))",
		"CREATE TABLE t (a INT, CONSTRAINT $1 FOREIGN KEY (a) REFERENCES d.$1 ($2)) PARTITION BY KEY (a, $1, $2)",
		"ALTER TABLE t CHANGE $1 $2 INT",
		"ALTER TABLE $1 CHANGE COLUMN IF EXISTS $1 $2 INT AFTER $2",
		"ALTER TABLE t ADD $1 INT AFTER $2, MODIFY $1 INT FIRST",
		"ALTER TABLE t RENAME COLUMN $1 TO $2",
		"ALTER TABLE t ADD INDEX $1 ($1, $2), ADD UNIQUE ($2), DROP $1",
		"ALTER TABLE t ADD a INT REFERENCES d.$1 ($2)",
		"SELECT offset, row, $1 FROM $1 JOIN $2",
	}
	for _, statement := range statements {
		for first := range strings.FieldsSeq(names) {
			for second := range strings.FieldsSeq(names) {
				text := strings.NewReplacer("$1", first, "$2", second).Replace(statement)
				tree, err := Parse(script.Text(text), Mode{})
				if err != nil {
					t.Fatalf("%s: %v", text, err)
				}
				if source, _ := tree.rewriter.source(); strings.ReplaceAll(source, "`", "") != text {
					t.Fatalf("%s\nbecomes %s", text, source)
				}
			}
		}
	}
}

package transfer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
)

func TestAnAppendThatIsTooMuchForOneWriteIsStaged(t *testing.T) {
	const rows = 40
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("t.sql", "CREATE TABLE t (id INT PRIMARY KEY, body TEXT, KEY (body));"))
	var dump strings.Builder
	for id := range rows {
		fmt.Fprintf(&dump, "INSERT INTO t VALUES (%d, '%s');\n", id, strings.Repeat("Éa", 21_000))
	}
	f.load(transfer.Options{Existing: transfer.Append}, f.file("rows.sql", dump.String()))
	equal(t, f.counts()["t"], rows)
}

package format_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// The catalog keeps what a table declares to no effect, so that tools read it back.
func TestWhatIsOnlyShownIsKept(t *testing.T) {
	const key, actions = "KEY `k` (`s`(3),`p` DESC)", "ON DELETE NO ACTION ON UPDATE NO ACTION"
	db := open(t, "mem:", recorded("-declared", func() string {
		return record(t, newServer(t, "", "CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9), p INT, "+key+
			", FOREIGN KEY (p) REFERENCES t (id) "+actions+"); INSERT t VALUES (1, 'whole', NULL)"))
	}), "")
	if shown := sqlrun.Must(t, db, "SHOW CREATE TABLE t"); !strings.Contains(shown, key) || !strings.Contains(shown, actions) {
		t.Errorf("the table is %s", shown)
	}
	if got := sqlrun.Must(t, db, "INSERT t VALUES (2, 'who', 1); SELECT id FROM t WHERE s = 'whole'"); got != "1" {
		t.Errorf("got %s", got)
	}
	tabletest.Audit(t, db)
}

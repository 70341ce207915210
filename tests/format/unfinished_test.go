package format_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// crash is a change whose process died once the catalog had a certain word, which is also its namespace.
type crash struct {
	word, change string
	// remedy finishes it, and want is the table afterwards.
	remedy, want string
}

const crashTable = "CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(3,1), s CHAR(1), KEY (s)); INSERT INTO t VALUES (1, 1.5, 'a')"

const (
	force = "ALTER TABLE t FORCE"
	rekey = "ALTER TABLE t MODIFY id VARCHAR(9)"
)

var crashes = []crash{
	{"building", "CREATE INDEX n ON t (n)", "CREATE INDEX n ON t (n)", "1,1.5,a"},
	{"dropping", "DROP INDEX s ON t", force, "1,1.5,a"},
	{"riders", "ALTER TABLE t ADD c INT DEFAULT 7", "ALTER TABLE t ADD c INT DEFAULT 7", "1,1.5,a,7"},
	{"unpadded", "ALTER TABLE t MODIFY n DECIMAL(5,3)", force, "1,1.500,a"},
	{"frozen", rekey, rekey, "1,1.5,a"},
	{"source", rekey, "SELECT * FROM t", "1,1.5,a"},
}

// laterCrashes are those that format 1 cannot show.
var laterCrashes = []crash{
	{"pending_structures", "ALTER TABLE t ADD c INT, ADD KEY (c)", "ALTER TABLE t ADD c INT, ADD KEY (c)", "1,1.5,a,NULL"},
}

// isDue reports whether the change has come as far as the crash.
func (c crash) isDue(t *testing.T, db *core.DB) bool { return entryHas(t, db, c.word) }

// entryHas reports whether the catalog's entry of table t has a word.
func entryHas(t *testing.T, db *core.DB, word string) bool {
	entry := tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:t")
	return len(entry) > 0 && strings.Contains(entry[0], `"`+word+`"`)
}

// record returns the keys as the crash leaves them.
func (c crash) record(t *testing.T) string {
	change := func(db *core.DB) { sqlrun.Must(t, db, c.change) }
	return recordDuring(t, c.word, crashTable, change, func(db *core.DB) bool { return c.isDue(t, db) })
}

// recordDuring returns the keys at the first moment of some work that is due.
func recordDuring(t *testing.T, namespace, setup string, work func(*core.DB), isDue func(*core.DB) bool) string {
	url := servertest.StartRedis(t).URL
	db, proxy := tabletest.Connect(t, url, namespace), servertest.StartProxy(t, url)
	sqlrun.Must(t, db, setup)
	var (
		mu   sync.Mutex
		keys string
	)
	proxy.Watch(func() {
		mu.Lock()
		defer mu.Unlock()
		if keys == "" && isDue(db) {
			keys = record(t, db)
		}
	})
	work(tabletest.Connect(t, proxy.URL, namespace))
	proxy.Watch(func() {})
	mu.Lock()
	defer mu.Unlock()
	if keys == "" {
		t.Fatalf("the moment of %q never came", namespace)
	}
	return keys
}

func TestFormat1UnfinishedChanges(t *testing.T) { checkCrashes(t, unfinishedFixture, crashes) }

func TestFormat2UnfinishedChanges(t *testing.T) {
	all := slices.Concat(crashes, laterCrashes)
	checkCrashes(t, recorded("-unfinished", func() (keys string) {
		for _, c := range all {
			keys += c.record(t)
		}
		return keys
	}), all)
}

func checkCrashes(t *testing.T, fixture string, crashes []crash) {
	for _, c := range crashes {
		t.Run(c.word, func(t *testing.T) {
			t.Parallel()
			c.finish(t, open(t, "redis:", fixture, c.word))
		})
	}
}

// finish applies the remedy, and checks the table.
func (c crash) finish(t *testing.T, db *core.DB) {
	if len(must(db.Catalog().Jobs(t.Context()))) == 0 {
		t.Error("the change is not seen as unfinished")
	}
	sqlrun.Must(t, db, c.remedy)
	if got, jobs := sqlrun.Must(t, db, "SELECT * FROM t"), must(db.Catalog().Jobs(t.Context())); got != c.want || len(jobs) > 0 {
		t.Errorf("got %s with the jobs %v, want %s", got, jobs, c.want)
	}
	tabletest.Audit(t, db)
}

package web

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
	"github.com/relkey/relkey/pattern/queue"
)

// The checks of this file hold the page to losing no work, and to being readable.

// hold runs statements in a session that stays open until the returned function is called.
func hold(t *testing.T, db *core.DB, statements ...string) (release func()) {
	session := frontend.NewEngine(db).Session()
	t.Cleanup(session.Close)
	for _, sql := range statements {
		must(take(must(session.Run(t.Context(), script.Text(sql))), 1, func([]value.Value) bool { return true }))
	}
	return session.Close
}

func checkKeptWork(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	p, db := visitEmpty(t, browser, true)
	sqlrun.Must(t, db, `CREATE TABLE n (id INT PRIMARY KEY, hits INT);
		INSERT INTO n WITH RECURSIVE c (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 50) SELECT i, 0 FROM c`)
	hits := func() string { return sqlrun.Must(t, db, "SELECT hits FROM n WHERE id <= 3") }
	draftIs := func(want string) {
		p.await(want, equal, "document.querySelector('main:not([aria-busy]) textarea')?.value")
	}

	p.open("#/rows?table=n")
	p.mentions(ids, "|50")
	p.eval("document.querySelector('.rows .scroll').scrollTop = 300")
	p.press("gs")
	p.fill("textarea", "UPDATE n SET hits = hits + 1 WHERE id = 1")
	p.doubleClick("#run", func() { p.shows(".result .badge", "1 row affected") })
	p.shows(".result .badge", "1 row affected")
	same(t, hits(), "1 0 0")

	p.fill("textarea", "-- a draft")
	p.do(chromedp.Reload())
	draftIs("-- a draft")
	p.click("#table-n")
	p.holds("document.querySelector('.rows .scroll')?.scrollTop === 300")
	p.press("gs")
	draftIs("-- a draft")
	const fromHistory = "(e => (e.selectedIndex = 1, e.dispatchEvent(new Event('change'))))(document.getElementById('history'))"
	p.eval(fromHistory)
	draftIs("UPDATE n SET hits = hits + 1 WHERE id = 1")
	p.eval(fromHistory)
	draftIs("-- a draft")

	// The script waits at its second statement, while the page goes elsewhere.
	const three = "UPDATE n SET hits = 5 WHERE id = 1;\nUPDATE n SET hits = hits + 1 WHERE id = 2;\nUPDATE n SET hits = hits + 1 WHERE id = 3"
	release := hold(t, db, "BEGIN", "SELECT * FROM n WHERE id = 2 FOR UPDATE")
	runSQL(p, three)
	p.open("#/locks")
	p.mentions("tbody", "heldnrow2exclusive")
	p.mentions("tbody", "waitsnrow2exclusive")
	p.do(chromedp.Reload())
	release()
	servertest.Eventually(t, "the script to end", func() bool { return hits() == "5 1 1" })
	p.shows(".empty h2", "No lock is held")
	p.press("gs")
	p.shows(".result .badge", "1 row affected|1 row affected|1 row affected")

	release = hold(t, db, "BEGIN", "SELECT * FROM n WHERE id = 2 FOR UPDATE")
	runSQL(p, strings.Replace(three, "5", "6", 1))
	servertest.Eventually(t, "the first statement", func() bool { return hits() == "6 1 1" })
	p.click(".loading button")
	p.mentions("[role=alert]", "The first statement ran, of 3.")
	release()
	same(t, hits(), "6 1 1")

	checkConsoleMessages(p)
}

func checkConsoleMessages(p *tab) {
	for sql, want := range map[string]string{
		"BEGIN; DELETE FROM n":                      "A transaction does not outlast its run, so 1 write was rolled back.",
		"BEGIN; DELETE FROM n; SELECT nope; COMMIT": "The run ended inside a transaction, so 1 write was rolled back.",
		"COMMIT": "No transaction was open",
	} {
		runSQL(p, sql)
		p.mentions(".notice[data-tone=warning]", want)
		p.shows(".result .badge[data-tone=error]", map[bool]string{true: "rolled back"}[sql != "COMMIT"])
	}
	p.fill("textarea", "DROP TABLE n;\nSELECT id,\n  nope FROM n")
	p.eval("document.querySelector('textarea').setSelectionRange(14, 99)")
	p.click("#run")
	p.mentions("[role=alert]", "line 3, column 3: table n: unknown column")
	p.shows(".excerpt mark", "nope")
	p.click("#go-to-error")
	same(p.T, p.eval("document.activeElement.value.slice(document.activeElement.selectionStart)"), "nope FROM n")

	p.fill("textarea", "SELECT n.")
	p.press("h")
	p.shows("#choices:not([hidden]) li", "hits")
	p.press(kb.Tab)
	same(p.T, p.eval("document.activeElement.value"), "SELECT n.hits")
}

func checkReading(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	p, db := visitEmpty(t, browser, false)
	const long = "customer_order_item_archive_of_the_northern_region_202"
	sqlrun.Must(t, db, strings.ReplaceAll(`CREATE TABLE $4 (id VARCHAR(300) PRIMARY KEY, code INT UNIQUE, body MEDIUMTEXT);
		CREATE TABLE $5 (id INT PRIMARY KEY, code INT, twice INT AS (id * 2), CONSTRAINT positive CHECK (id > 0),
			CONSTRAINT has_code FOREIGN KEY (code) REFERENCES $4 (code) ON UPDATE CASCADE);
		CREATE VIEW codes AS SELECT code FROM $4;
		INSERT INTO $4 VALUES (REPEAT('a', 300), 1, CONCAT(REPEAT('曹', 30000), 'end')), ('b', 2, NULL)`, "$", long))
	sqlrun.Must(t, db, fmt.Sprintf("UPDATE %s4 SET body = 'x\u3000y\u200c\nz\n' WHERE code = 2", long))

	p.press("r")
	p.mentions(".diagram .name", long+"4")
	p.mentions(".diagram .name", long+"5")
	p.mentions(".diagram .role", "=|CK")
	p.mentions(".diagram .edge.view title", "codes reads "+long+"4")
	same(t, p.eval(overlaps), "0")
	p.holds("[...document.querySelectorAll('#sidebar a > :first-child')].every(e => e.scrollWidth <= e.clientWidth)")

	p.open("#/structure?table=" + long + "5")
	p.mentions("main tr", "has_code"+long+"5 (code)"+long+"4 (code)restrictcascade")
	p.mentions("main tr", "positive")
	p.mentions("main tr", "twiceINTgenerated")
	p.open("#/structure?table=" + long + "4")
	p.mentions("main tr", "codeINTuniqueindexed for =")
	p.click(`main a[href$="table=codes"]`)
	p.mentions("main pre", "VIEW `codes`")

	p.open("#/rows?size=1&table=" + long + "4")
	p.mentions(".rows th", "codeint · unique")
	p.click(".rows td:last-child .opener")
	p.mentions("dialog[open] .pager", "bytes 1–65,536 of 90,003")
	p.click("#value-next")
	p.mentions("dialog[open] code", "曹曹end")
	p.eval("document.querySelector('dialog[open]').close()")
	p.click("#next")
	p.shows(ids, "b")
	p.do(chromedp.Reload(), chromedp.EmulateViewport(400, 700))
	p.shows(ids, "b")
	same(t, p.eval("location.hash.length < 120"), "true")
	p.click(".rows td")
	p.shows(".detail dd .mark", `\u3000|\u200c|\n`)
	p.holds("(b => b.top >= 0 && b.bottom <= innerHeight && b.right <= innerWidth)(document.querySelector('.detail').getBoundingClientRect())")
	p.do(chromedp.EmulateViewport(1440, 900))

	checkLongJobs(p, db)
	checkOddKeys(p, db)
}

func checkLongJobs(p *tab, db *core.DB) {
	q := must(queue.New[string]((*relkey.DB)(db), "mail", queue.Options{}))
	must(q.Push(p.Context(), strings.Repeat("p", 900)+"payload's end"))
	must(0, q.Fail(p.Context(), must(q.TryTake(p.Context())), fmt.Errorf("%s error's end: %w", strings.Repeat("e", 500), queue.ErrNoRetry)))
	p.open("#/queues")
	for column, want := range map[int]string{5: "payload's end", 6: "error's end"} {
		p.click(fmt.Sprintf("td:nth-child(%d) .opener", column))
		p.mentions("dialog[open] code", want)
		p.eval("document.querySelector('dialog[open]').close()")
	}
	p.shows(".revive, #pause", "")
}

func checkOddKeys(p *tab, db *core.DB) {
	name := db.Space().Prefix() + `cart[1]*\n`
	tabletest.Do(p.T, db, "SET", name, "found")
	p.open("#/keyspace?match=" + url.QueryEscape(name))
	p.click(".notice a")
	p.shows(".padded code", "found")
	p.open("#/keyspace?match=" + url.QueryEscape(db.Space().Prefix()+"cart[1]"))
	p.click("#literal")
	p.mentions(".card:last-child td", `cart[1]*\\n`)
}

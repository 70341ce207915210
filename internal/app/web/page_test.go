package web

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

const (
	withToken = "#token=" + token
	ids       = ".rows td:first-child"
)

// TestThePage drives the page in one browser, since starting it costs the most.
func TestThePage(t *testing.T) {
	browser := startBrowser(t)
	t.Run("read-only", func(t *testing.T) {
		db, l := tabletest.Connect(t, servertest.Redis(t), servertest.Namespace(t)), generous
		sqlrun.Must(t, db, shopSQL)
		usePatterns(t, db)
		addFollower(t, db, 1500*time.Millisecond)
		l.rows = 5
		p := visit(t, browser, newSite(db, false, l).handler, withToken)
		for _, part := range []func(*tab){checkDiagram, checkRows, checkRow, checkValues, checkStructure, checkConsole, checkKeyspace, checkPatternViews} {
			part(p)
		}
		// The order can be chosen only for a board that has none stored.
		tabletest.Do(t, db, "DEL", db.Space().Pattern("leaderboard", "sales", "2020-W53").Key("options"))
		p.press("gl")
		p.click("#tab-Order-1")
		p.shows("td:nth-child(2)", "d|b|c|a")
	})
	for name, check := range map[string]func(*testing.T, context.Context){
		"truth": checkTruth, "restart": checkRestart, "outage": checkOutage, "lists": checkLists, "work": checkKeptWork,
		"reading": checkReading, "writing": checkWriting, "time zone": checkTimeZone,
	} {
		t.Run(name, func(t *testing.T) { check(t, browser) })
	}
	t.Run("empty and writable", func(t *testing.T) { checkEmptyAndWritable(t, browser) })
}

// overlaps counts the tables that cover another, and the points of lines that lie behind one.
const overlaps = `(() => {
	const boxes = [...document.querySelectorAll('.diagram .body')].map(e => e.getBoundingClientRect());
	const inside = (x, y, b) => x > b.left + 2 && x < b.right - 2 && y > b.top + 2 && y < b.bottom - 2;
	let count = boxes.filter(a => boxes.some(b => a !== b && inside(a.x + 9, a.y + 9, b))).length;
	for (const path of document.querySelectorAll('.edge path:not(.tip)')) {
		for (let at = 0; at < path.getTotalLength(); at += 10) {
			const {x, y} = path.getPointAtLength(at).matrixTransform(path.getScreenCTM());
			count += boxes.filter(b => inside(x, y, b)).length;
		}
	}
	return count;
})()`

func checkDiagram(p *tab) {
	p.mentions("header", "5 tables · 3 foreign keys · 17 rows")
	same(p.T, p.eval("location.hash"), "#/")
	same(p.T, p.eval("document.querySelectorAll('.edge').length"), "3")
	same(p.T, p.eval(overlaps), "0")
	background := func() string { return p.eval("getComputedStyle(document.body).backgroundColor") }
	p.click("#theme")
	light := background()
	p.click("#theme")
	same(p.T, background() != light, "true")
}

func checkRows(p *tab) {
	p.click(`.diagram a[href$="table=book"]`)
	p.shows(ids, "1|2|3|4|5|6|10|11|12")
	p.open("#/rows?table=book&size=4&sort=id&desc=1")
	p.shows(ids, "12|11|10|6")
	p.press("n")
	p.shows(ids, "5|4|3|2")
	p.do(chromedp.Reload())
	p.shows(ids, "5|4|3|2")
	p.click("#last")
	p.shows(ids, "4|3|2|1")
	p.click("#sort-4")
	p.shows(ids, "5|10|11|12")

	p.open("#/rows?table=book")
	p.shows(ids, "1|2|3|4|5|6|10|11|12")
	p.press("/weight=1" + kb.Enter)
	p.mentions(".notice", "Each page could read all of book, which is large, so it was not run.")
	p.click("#scan")
	p.shows(ids, "11|12")
	p.open("#/rows?table=book&where=id%3D%3D")
	p.mentions("[role=alert]", "line 1, column")
	p.open("#/rows?table=book&where=id%3D99")
	p.shows(".empty h2", "No row matches the filter")
	p.open("#/rows?table=gone")
	p.shows(".empty h2", "There is no table gone")
}

func checkRow(p *tab) {
	p.press("tauth" + kb.Enter)
	p.shows(ids, "1|2|3")
	p.press(kb.ArrowDown + kb.ArrowDown + kb.Enter)
	p.shows(".detail h2", "author 2")
	p.mentions(".places", "author:name:mary shelley:id")
	p.press(kb.Escape)
	p.shows(".detail h2", "")
	p.focuses(".rows tbody tr:nth-child(2)")
	p.eval("history.back()")
	p.shows(".detail td:nth-child(2)", "Frankenstein")
	p.do(chromedp.Click(chromedp.CSS(".detail td")))
	p.shows(".detail h2", "book 3")
	p.shows(".detail h3", "Redis keys and index entries|Values|Refers to author|Referred to by book|Referred to by tag")
	p.click(".places a")
	p.mentions("main table", "titleFrankenstein")
	p.eval("history.back()")
	p.click(`.places [data-tone=bitmap] a[href$="%3A0"]`)
	p.shows("main .padded > *", "2 set bits, as GETBIT counts|3 10")
}

func checkValues(p *tab) {
	p.click(`#sidebar a[title="` + oddTable + `"]`)
	p.shows("h1", oddTable)
	const values = `0x00ff|18446744073709551615|12345678901234567890.0123456789|<img src=x onerror=alert(1)>|NULL|''|NULL|a\tb`
	p.shows(".rows td", values)
	p.shows(".rows .mark", `NULL|''|\t`)
	p.click(".rows td")
	p.shows(".detail dd", values)
	p.shows("main img, main b", "")
	p.open("#/sql?sql=" + url.QueryEscape("SELECT ' a  b\u00a0c  '"))
	p.shows("td .mark", ` |\u00a0|  `)
}

func checkStructure(p *tab) {
	p.open("#/structure?table=book")
	p.mentions("main .key", "book:<id>")
	p.mentions("main h2", "Indexes and Redis keys|Memory|Foreign keys|Columns")
	p.do(chromedp.EmulateViewport(400, 800))
	p.await("true", equal, "document.querySelector('td.wrap').offsetWidth > 150 && document.documentElement.scrollWidth <= 400")
	p.do(chromedp.EmulateViewport(1440, 900))
	p.press("gm")
	p.mentions("main tbody a", "book|")
	p.mentions(".legend", "bitmap index")
}

func runSQL(p *tab, sql string) {
	p.focuses("textarea")
	p.fill("textarea", sql)
	p.pressWith(chromedp.ModifierCtrl, kb.Enter)
}

func checkConsole(p *tab) {
	p.press("gs")
	p.shows(".empty h2", "Run a statement")
	runSQL(p, "SELECT title FROM book WHERE id = 4")
	p.shows(".result td", "红楼梦")
	p.mentions(".plan", "Look up book by primary key")
	p.mentions(".commands", "book:4")
	p.mentions(".result header", "1 round trip")
	p.do(chromedp.Reload())
	p.shows(".result td", "红楼梦")
	runSQL(p, "DELETE FROM tag")
	p.mentions("[role=alert]", "--write")
}

func checkKeyspace(p *tab) {
	p.open("#/keyspace?match=*:author:name:*")
	p.mentions("main tbody", "author:name:<s>:id")
	p.press("gk")
	p.shows("#clear", "")
	p.click(".fold[aria-expanded=true]")
	p.focuses(".fold[aria-expanded=false]")
}

func checkPatternViews(p *tab) {
	p.press("gq")
	p.shows("td .badge", "taken|waiting|ready|dead")
	p.mentions("tbody", "<b>new</b>")
	p.press("gt")
	p.shows(".figure strong", "1|2|0|0")
	p.press("gl")
	p.shows("td.number", "1|9007199254740991|2|2.5|2|2.5|3|-1")
	p.mentions("main", "highest first")
	p.press("ga")
	p.mentions("main", "2021-01-033 ids in 2 keys")
	p.click(".plot button:nth-child(2)")
	p.mentions("main", "2021-01-020 ids")
	p.press("gf")
	p.mentions("main", "Lag1.5 s")
}

func checkEmptyAndWritable(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	s, hungUp := newSite(tabletest.Open(t, "mem:"), true, generous), make(chan struct{})
	arrived := make(chan struct{})
	p := visit(t, browser, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/rows" {
			s.handler.ServeHTTP(w, r)
			return
		}
		// It stands for a scan that goes on until the browser hangs up.
		_, _ = io.Copy(io.Discard, r.Body)
		close(arrived)
		<-r.Context().Done()
		close(hungUp)
	}), "")
	p.shows(".empty h2", "This page needs its token")
	p.press("/" + token + kb.Enter)
	for _, c := range [][2]string{
		{"", "No tables yet"}, {"memory", "No tables to measure"}, {"keyspace", "The server has no keys"}, {"queues", "No queues found"},
		{"followers", "No table follows a database"}, {"nowhere", "There is no such view"},
		{"sql?sql=CREATE+TABLE+unasked+(id+INT)", "Run a statement"},
	} {
		p.open("#/" + c[0])
		p.shows(".empty h2", c[1])
	}

	// Sixteen tables, with a cycle, and with more links than can all be short.
	sql := "SET foreign_key_checks = 0;"
	const names = "abcdefghijklmnop"
	for i := range names {
		sql += strings.NewReplacer("$0", names[i:][:1], "$1", names[(i+1)%16:][:1], "$2", names[i*5%16:][:1]).Replace(
			"CREATE TABLE $0 (id INT PRIMARY KEY, x INT, y INT, FOREIGN KEY (x) REFERENCES $1 (id), FOREIGN KEY (y) REFERENCES $2 (id));")
	}
	runSQL(p, sql)
	p.mentions("#table-p", "p0")
	p.open("#/")
	p.mentions("header", "16 tables · 32 foreign keys")
	same(t, p.eval(overlaps), "0")

	p.click("#table-a")
	await := func(event chan struct{}) {
		select {
		case <-event:
		case <-time.After(patience):
			t.Fatal("the request neither came nor went")
		}
	}
	await(arrived)
	p.click(".loading button")
	p.mentions(".notice", "Cancelled.")
	await(hungUp)
}

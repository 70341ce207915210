package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
	"github.com/relkey/relkey/pattern/activity"
	"github.com/relkey/relkey/pattern/leaderboard"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/timer"
)

// The checks of this file hold the page to saying only what is so.

// visitEmpty opens a new namespace of the shared server.
func visitEmpty(t *testing.T, browser context.Context, write bool) (*tab, *core.DB) { //nolint:revive // A test's T comes first.
	db := tabletest.Connect(t, servertest.Redis(t), servertest.Namespace(t))
	options := Options{Token: token, Write: write, Command: "relkey --url redis://app:PASSWORD@db --namespace shop"}
	p := visit(t, browser, newServer(db, options, generous).handler(), withToken)
	p.shows(".empty h2", "No tables yet")
	return p, db
}

func checkTruth(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	p, db := visitEmpty(t, browser, false)
	p.mentions(".empty", "relkey --url redis://app:PASSWORD@db --namespace shop import dump.sql")
	p.mentions(".empty", "Put the password in the place of PASSWORD")
	sqlrun.Must(t, db, `CREATE TABLE pay (id INT PRIMARY KEY, d DATE, amount DECIMAL(5,2), note TEXT, KEY (d));
		INSERT INTO pay VALUES (1, '2005-07-01', 0, 'x')`)
	for where, want := range map[string]string{
		"d = '2005-07-O1'":          "Column d is DATE, but '2005-07-O1' is not a date.",
		"d > 2005-07-01":            "Column d is DATE, but without quotes the date is a subtraction, which gives 1997.",
		"id = 9 AND amount = 'abc'": "Column amount is DECIMAL, but 'abc' is not a number, and counts as 0.",
		"id = 1 AND note + 0 = 0":   "'x' is not a valid DOUBLE",
		"d = '2005-07-01'":          "",
	} {
		p.open("#/rows?table=pay&where=" + url.QueryEscape(where))
		p.holds("document.getElementById('search')?.value === %q", where)
		p.shows(".notice[data-tone=warning]", want)
	}
	p.open("#/sql?sql=" + url.QueryEscape("SELECT id FROM pay WHERE amount = 'abc'"))
	p.mentions(".result .notice", "'abc' is not a valid DECIMAL")

	p.open("#/rows?table=pay")
	p.shows(ids, "1")
	sqlrun.Must(t, db, "ALTER TABLE pay DROP COLUMN d, ADD a INT DEFAULT 7, ADD b INT DEFAULT 8")
	p.click(".rows td")
	p.shows(".detail dt, .detail dd", "id|1|amount|0.00|note|x|a|7|b|8")
	p.shows(".rows td", "1|0.00|x|7|8")

	addFollower(t, db, time.Minute)
	tabletest.Do(t, db, "HSET", db.Space().Follower("shop"), "lag_reason", "the source sends nothing")
	p.open("#/followers")
	p.shows(".notice", "It is 1 min behind: the source sends nothing.")

	checkSizes(p, db)
	checkActivityTotals(p, db)
}

func checkSizes(p *tab, db *core.DB) {
	// The first members of the index are its smallest.
	sqlrun.Must(p.T, db, `CREATE TABLE word (id INT PRIMARY KEY, text VARCHAR(700), KEY by_text (text));
		INSERT INTO word WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150)
		SELECT i, IF(i < 10, 'a', REPEAT('b', 700)) FROM n`)
	p.open("#/memory")
	p.mentions("main h2", "Indexes, largest first")
	const largest = ".card:last-child tbody tr:first-child "
	p.mentions(largest+"td:nth-child(2)", "by_text")
	p.holds(`/^1\d\d kB$/.test(document.querySelector(%q).textContent)`, largest+"td:nth-child(4)")

	many := []string{"SADD", db.Space().Prefix() + "many"}
	for i := range 10_001 {
		many = append(many, fmt.Sprint("m", i))
	}
	tabletest.Do(p.T, db, many...)
	p.open("#/keyspace?match=" + url.QueryEscape(many[1]))
	p.mentions(".figure", "Their memory≈ ")
}

func checkActivityTotals(p *tab, db *core.DB) {
	logins := must(activity.New((*relkey.DB)(db), "logins", activity.Options{}))
	for _, id := range []int64{3, 5, 600_000} {
		must(logins.At(newYear).Mark(p.Context(), id))
	}
	must(logins.At(newYear.AddDate(0, 0, 399)).Mark(p.Context(), 1))
	const totals = "Latest, 2022-02-041|Highest, 2021-01-013|Mean of 400 days0.01|Days with activity2"
	p.open("#/activity")
	p.shows(".figure", totals)
	p.click("#next")
	p.mentions(".pager", "367–400 of 400")
	p.shows(".figure", totals)
	p.click(".plot button")
	p.shows(".ids code", "3 5 600000")
}

func checkRestart(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	db := openShop(t, "mem:")
	var running atomic.Pointer[server]
	start := func(o Options) { running.Store(newServer(db, o, generous)) }
	start(Options{Token: token})
	p := visit(t, browser, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { running.Load().handler().ServeHTTP(w, r) }), withToken)
	p.shows(".brand .badge", "read-only")
	p.press("gs")
	p.shows(".empty h2", "Run a statement")

	// The tab has the new token before it knows of the new mode.
	start(Options{Token: "SECOND", Write: true})
	p.eval("localStorage.setItem('token', 'SECOND')")
	runSQL(p, "DELETE FROM tag")
	p.shows(".brand .badge", "writes allowed")
	p.mentions("main header", "Statements may change")
	same(t, sqlrun.Must(t, db, "SELECT COUNT(*) FROM tag"), "4")

	start(Options{Token: "THIRD"})
	runSQL(p, "SELECT 'kept'")
	p.mentions("[role=alert]", "That token is not the one")
	p.eval("localStorage.setItem('token', 'THIRD'), dispatchEvent(new StorageEvent('storage', {key: 'token'}))")
	p.shows(".brand .badge", "read-only")
	p.shows(".result td", "kept")
}

func checkOutage(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	redis := servertest.StartRedis(t)
	p := visit(t, browser, newSite(tabletest.Connect(t, redis.URL, ""), false, generous).handler, "#token=WRONG")
	p.mentions("[role=alert]", "That token is not the one")
	p.press("/" + token + kb.Enter)
	p.shows(".empty h2", "No tables yet")
	redis.Kill()
	p.press("r")
	p.mentions("[role=alert]", "the database at "+redis.Addr+" does not answer, though relkey ui is running")
	redis.Restart()
	p.holds("document.querySelector('main:not([aria-busy]) [role=alert] button')?.click() ?? !!document.querySelector('.empty')")
	p.eval("window.fetch = () => Promise.reject(new TypeError('Failed to fetch'))")
	p.press("r")
	p.mentions("[role=alert]", "relkey ui does not answer at 127.0.0.1:")
}

// turnThrough goes to the last page of a list and back, and checks that it has all the items once.
func turnThrough(p *tab, address, selector string, want int) {
	p.Helper()
	const place = "document.querySelector('[aria-busy]') ? '' : document.querySelector('.pager')?.textContent ?? ''"
	differs := func(got, before string) bool { return got != "" && got != before }
	p.open(address)
	p.mentions(".pager > .muted", "1–")
	seen, count := map[string]bool{}, 0
	for {
		for item := range strings.SplitSeq(p.eval(textsOf, selector), "|") {
			seen[item] = true
			count++
		}
		before, last := p.eval(place), p.eval("document.querySelector('.pager [id$=next]').disabled") == "true"
		p.click(map[bool]string{false: ".pager [id$=next]", true: ".pager [id$=previous]"}[last])
		if p.await(before, differs, place); last {
			break
		}
	}
	same(p.T, []any{address, len(seen), count}, fmt.Sprint([]any{address, want, want}))
	p.open("#/followers")
	p.mentions("h1", "Followers")
}

func checkLists(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	p, db := visitEmpty(t, browser, false)
	prefix := db.Space().Prefix()
	q := must(queue.New[int]((*relkey.DB)(db), "mail", queue.Options{}))
	timers := must(timer.New[int]((*relkey.DB)(db), "unpaid", timer.Options{Shards: 3}))
	board := must(leaderboard.New((*relkey.DB)(db), "sales", leaderboard.Options{}))
	members, pairs, strs := []string{}, []string{}, []string{"MSET"}
	for i := range 250 {
		members, pairs = append(members, fmt.Sprint("m", i)), append(pairs, fmt.Sprint(i), fmt.Sprint("m", i))
		if i < 150 {
			strs = append(strs, fmt.Sprint(prefix, "s:", i), "x")
			tabletest.Do(t, db, "XADD", prefix+"stream", "*", "n", fmt.Sprint(i))
		}
		if i < 60 {
			must(q.Push(t.Context(), i))
			must(board.Set(t.Context(), fmt.Sprint(i), 1))
			must(0, timers.At(t.Context(), fmt.Sprint(i), newYear, i))
		}
	}
	for _, words := range [][]string{{"RPUSH", prefix + "list"}, {"SADD", prefix + "set"}} {
		tabletest.Do(t, db, append(words, members...)...)
	}
	for _, words := range [][]string{{"ZADD", prefix + "zset"}, {"HSET", prefix + "hash"}} {
		tabletest.Do(t, db, append(words, pairs...)...)
	}
	tabletest.Do(t, db, strs...)
	for name, items := range map[string]int{"stream": 150, "list": 250, "set": 250, "zset": 250, "hash": 250} {
		turnThrough(p, "#/key?name="+url.QueryEscape(prefix+name), "td:first-child", items)
	}
	turnThrough(p, "#/keyspace?match="+url.QueryEscape(prefix+"s:*"), ".card:last-child td:first-child", 150)
	turnThrough(p, "#/queues", "td:nth-child(2)", 60)
	turnThrough(p, "#/leaderboards", "td:nth-child(2)", 60)
	turnThrough(p, "#/timers", "td:nth-child(2)", 60)

	bitmap := db.Space().Pattern("flags", "coupons", "0").Key("new")
	tabletest.Do(t, db, "SET", bitmap, strings.Repeat("\xff", 126))
	const lastBits = "1000 1001 1002 1003 1004 1005 1006 1007"
	p.open("#/activity")
	p.click("#ids-next")
	p.shows(".ids code", lastBits)
	p.open("#/key?name=" + url.QueryEscape(bitmap))
	p.click("#next")
	p.shows(".padded code", lastBits)

	names := []string{"MSET"}
	for i := range listedNames {
		names = append(names, db.Space().Pattern("queue", fmt.Sprint("a", i)).Key("x"), "")
	}
	tabletest.Do(t, db, names...)
	p.open("#/queues")
	p.click("#names-next")
	p.shows("[aria-label=Name] a", "mail")
}

package web

import (
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/xuri/excelize/v2"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
	"github.com/relkey/relkey/pattern/lock"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/timer"
)

func checkWriting(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	p, db := visitEmpty(t, browser, true)
	checkEverythingWrites(p, db)
}

// checkEverythingWrites tries, in an empty namespace, all that must work on any kind of server.
func checkEverythingWrites(p *tab, db *core.DB) {
	sqlrun.Must(p.T, db, `CREATE TABLE member (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE, karma INT DEFAULT 3);
		CREATE TABLE post (id INT PRIMARY KEY, member_id INT, FOREIGN KEY (member_id) REFERENCES member (id) ON DELETE CASCADE)`)
	for _, check := range []func(*tab, *core.DB){checkEditing, checkDownloads, checkChanges, checkLocks, checkJobActions} {
		check(p, db)
	}
}

func checkEditing(p *tab, db *core.DB) {
	members := func() string { return sqlrun.Must(p.T, db, "SELECT * FROM member") }
	const previewed = ".review .line > code, .review .badge"
	prefix := db.Space().Prefix()
	p.open("#/rows?table=member")
	p.click("#add")
	p.fill("#field-1", "<i>'Ada")
	p.click("#review")
	p.mentions(previewed, prefix+"member:1|added")
	same(p.T, members(), "")
	p.doubleClick("#commit", func() { p.shows(".rows td", "1|<i>'Ada|3") })
	p.shows(".detail h2", "member 1")

	p.click("#edit")
	p.fill("#field-1", "Bob")
	p.eval("document.getElementById('null-2').click()")
	p.do(chromedp.Reload())
	p.click("#review")
	p.mentions(previewed, prefix+"member:1|changed|"+prefix+"member:name:bob:id|added|"+prefix+"member:name:<i>'ada:id|removed")
	sqlrun.Must(p.T, db, "UPDATE member SET karma = 4; INSERT INTO post VALUES (7, 1)")
	p.click("#commit")
	p.mentions("[role=alert]", "the row has changed since it was read")
	same(p.T, members(), "1,<i>'Ada,4")
	p.click("#reread")
	p.mentions(".field", "was 4")
	p.click("#review")
	p.click("#commit")
	p.shows(".rows td", "1|Bob|NULL")

	checkTypingAhead(p)

	p.click("#delete")
	p.mentions(previewed, prefix+"post:7|removed")
	p.click("#commit")
	p.shows(".empty h2", "The table is empty")
	same(p.T, sqlrun.Must(p.T, db, "SELECT COUNT(*) FROM post"), "0")
}

// checkTypingAhead types while a review, and then a save, is on its way.
func checkTypingAhead(p *tab) {
	const clickAndType = `(e => (document.getElementById(%q).click(), e.value = %q, e.dispatchEvent(new Event('input'))))(
		document.getElementById('field-1'))`
	p.click("#edit")
	p.fill("#field-1", "C")
	p.eval(clickAndType, "review", "Cy")
	p.shows("#commit", "")
	p.click("#review")
	p.shows("#commit", "Save")
	p.eval(clickAndType, "commit", "Cyd")
	p.shows(".rows td", "1|Cy|NULL")
	p.holds("document.getElementById('field-1')?.value === 'Cyd'")
	p.click("#cancel")
}

// checkTimeZone holds a table's download to the rows that are shown, though sessions start in another zone.
func checkTimeZone(t *testing.T, browser context.Context) { //nolint:revive // A test's T comes first.
	db := tabletest.Connect(t, servertest.Redis(t)+"?time_zone=Asia/Shanghai", servertest.Namespace(t))
	sqlrun.Must(t, db, `CREATE TABLE sale (id INT PRIMARY KEY, paid TIMESTAMP NULL);
		INSERT INTO sale VALUES (1, '2026-01-01 07:00:00'), (2, '2026-01-01 09:00:00')`)
	p := visit(t, browser, newSite(db, false, generous).handler, withToken)
	p.shows("h1", "Diagram")
	p.open("#/rows?table=sale&where=" + url.QueryEscape("paid >= '2026-01-01'"))
	p.shows(".rows td", "2|2026-01-01 01:00:00")
	p.mentions(".rows th", "timestamp in UTC")
	p.eval(catchFile)
	p.click(".download-csv")
	p.await("id,paid\n2,2026-01-01 01:00:00\n", equal, "saved")
}

// catchFile keeps the next download in the page, where the test can read it.
const catchFile = `(window.saved = '', HTMLAnchorElement.prototype.click = function () { window.savedAs = this.download },
	URL.createObjectURL = blob => (blob.arrayBuffer().then(data => { saved = String.fromCharCode(...new Uint8Array(data)) }), ''))`

func checkDownloads(p *tab, db *core.DB) {
	sqlrun.Must(p.T, db, "INSERT INTO member VALUES (5, '=1+1', 1), (6, 'b', 2), (7, 'c', 0)")
	p.open("#/rows?table=member&size=1&where=" + url.QueryEscape("karma > 0 -- only"))
	p.shows(ids, "5")
	p.eval(catchFile)
	p.click(".download-csv")
	p.await("member.csv id,name,karma\n5,'=1+1,1\n6,b,2\n", equal, "window.savedAs + ' ' + saved")

	p.open("#/sql")
	runSQL(p, "UPDATE member SET karma = karma + 1; SET @id = 7; SELECT karma FROM member WHERE id = @id")
	p.click(".download-csv")
	p.await("karma\n1\n", equal, "saved")
	runSQL(p, "SELECT name, karma FROM member WHERE id < 7")
	p.shows(".result td", "=1+1|2|b|3")
	p.click(".download-xlsx")
	p.await("result.xlsx PK", equal, "savedAs + ' ' + saved.slice(0, 2)")
	book := must(excelize.OpenReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(p.eval("btoa(saved)")))))
	defer book.Close()
	same(p.T, must(book.GetRows(book.GetSheetName(0))), "[[name karma] [=1+1 2] [b 3]]")
	same(p.T, must(book.GetCellFormula(book.GetSheetName(0), "A2")), "")
	same(p.T, sqlrun.Must(p.T, db, "SELECT karma FROM member WHERE id = 7"), "1")
	p.do(chromedp.Reload())
}

func checkChanges(p *tab, db *core.DB) {
	const cells = "tbody td:not(:first-child)"
	p.open("#/changes?table=member")
	p.shows(".empty h2", "Watching")
	sqlrun.Must(p.T, db, "INSERT INTO member VALUES (9, '<b>', NULL); UPDATE member SET karma = 1 WHERE id = 9; DELETE FROM member WHERE id = 9")
	p.shows(cells, "delete|9|<b>|1|update|9|<b>|NULL1|insert|9|<b>|NULL")
	p.shows("del, ins", "NULL|1")
	sqlrun.Must(p.T, db, "ALTER TABLE member ADD note TEXT; INSERT INTO member VALUES (10, 'x', 0, 'late')")
	p.mentions(cells, "insert|10|x|0|late|delete|9|<b>|1||")
	sqlrun.Must(p.T, db, "SET foreign_key_checks = 0; TRUNCATE member")
	p.mentions(".notice", "Some changes are missing here")
}

func checkLocks(p *tab, db *core.DB) {
	release := hold(p.T, db, "SELECT GET_LOCK('report', 0)", "LOCK TABLES post READ")
	held := must(must(lock.New((*relkey.DB)(db), "stock", lock.Options{})).Acquire(p.Context(), "sku:1"))
	p.open("#/locks")
	p.mentions("tbody", "heldGET_LOCKreportexclusive")
	p.mentions("tbody", "heldpostthe tableshared")
	p.shows(".leases td", "lock|stock|sku:1|1|")
	must(0, held.Release(p.Context()))
	release()
	p.shows(".empty h2", "No lock is held")
}

func checkJobActions(p *tab, db *core.DB) {
	ctx := p.Context()
	q := must(queue.New[string]((*relkey.DB)(db), "mail", queue.Options{}))
	for range 2 {
		must(q.Push(ctx, "x"))
		must(0, q.Fail(ctx, must(q.TryTake(ctx)), queue.ErrNoRetry))
	}
	p.open("#/queues?list=dead")
	p.shows(".figure strong", "0|0|0|2")
	p.eval("window.confirm = () => true")
	p.click(".revive")
	p.shows(".figure strong", "1|0|0|1")
	p.click(".discard")
	p.shows(".figure strong", "1|0|0|0")

	p.click("#pause")
	p.mentions(".notice", "The queue is paused")
	_, err := q.TryTake(ctx)
	same(p.T, errors.Is(err, relkey.ErrNotFound), "true")
	p.click("#resume")
	p.shows("#pause", "Pause the queue")
	must(q.TryTake(ctx))

	must(q.PushWith(ctx, "low", queue.PushOptions{Priority: 2, Unique: "p"}))
	must(q.PushWith(ctx, "high", queue.PushOptions{Priority: 9}))
	p.open("#/queues?list=due")
	p.shows("td:is(:nth-child(1), :nth-child(3), :nth-child(5))", "ready|priority 9|high|ready|priority 2|low")
	p.shows(".figure strong", "2|0|1|0")

	timers := must(timer.New[string]((*relkey.DB)(db), "unpaid", timer.Options{MaxAttempts: 1, OnError: func(error) {}}))
	must(0, timers.At(ctx, "a\tb", newYear, "x"))
	must(0, timers.At(ctx, "c", newYear, "x"))
	working, stop := context.WithTimeout(ctx, time.Minute)
	stopped := make(chan error)
	go func() {
		stopped <- timers.Work(working, 1, func(context.Context, timer.Task[string]) error { return timer.ErrNoRetry })
	}()
	servertest.Eventually(p.T, "dead letters", func() bool { return must(timers.Stats(ctx)).Dead == 2 })
	stop()
	must(0, <-stopped)
	p.open("#/timers")
	p.shows(".figure strong", "0|0|0|2")
	p.click(".revive")
	p.shows(".figure strong", "1|0|0|1")
	p.click(".discard")
	p.shows(".figure strong", "1|0|0|0")

	must(0, timers.Cron(ctx, "report", "30 9 1,15 * *", must(time.LoadLocation("Europe/Oslo")), "x"))
	p.open("#/timers?list=due")
	p.mentions("td:nth-child(3)", " · cron 30 9 1,15 * * in Europe/Oslo")
}

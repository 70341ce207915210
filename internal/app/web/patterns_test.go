package web

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/activity"
	"github.com/relkey/relkey/pattern/leaderboard"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/timer"
)

var newYear = time.Date(2021, time.January, 1, 12, 30, 0, 0, time.UTC)

// usePatterns fills one of each, through the packages that own the keys.
func usePatterns(t *testing.T, state *core.DB) {
	ctx, db := t.Context(), (*relkey.DB)(state)
	q := must(queue.New[string](db, "mail:*", queue.Options{Lease: time.Hour, Backoff: time.Hour}))
	must(q.PushMany(ctx, []string{"held", "retried", "buried", "<b>new</b>"}))
	must(q.TryTake(ctx))
	timers := must(timer.New[string](db, "unpaid", timer.Options{Shards: 20}))
	if err := errors.Join(
		q.Fail(ctx, must(q.TryTake(ctx)), errors.New("try later")), q.Fail(ctx, must(q.TryTake(ctx)), queue.ErrNoRetry),
		timers.At(ctx, "late", newYear, "a"), timers.After(ctx, "soon", time.Hour, "b"), timers.Every(ctx, "daily", 24*time.Hour, "c"),
	); err != nil {
		t.Fatal(err)
	}
	board := must(leaderboard.New(db, "sales", leaderboard.Options{Period: pattern.Week, Ties: leaderboard.Dense})).At(newYear)
	for member, score := range map[string]float64{"a": 1<<53 - 1, "b": 2.5, "c": 2.5, "d": -1} {
		must(board.Set(ctx, member, score))
	}
	logins := must(activity.New(db, "logins", activity.Options{}))
	must(logins.At(newYear).Mark(ctx, 0))
	for _, id := range []int64{1, 9, 2_000_000} {
		must(logins.At(newYear.AddDate(0, 0, 2)).Mark(ctx, id))
	}
	must(must(activity.NewFlags(db, "coupons", activity.FlagOptions{})).Claim(ctx, "NEW:1", 7))
}

// addFollower leaves what a follower that streams with the given lag does.
func addFollower(t *testing.T, db *core.DB, lag time.Duration) {
	def := schema.Definition{Name: "copied", Columns: []schema.Column{{Name: "n", Type: value.Type{Base: value.TypeInt}}}, Options: schema.Options{Follow: "shop"}}
	if err := db.Catalog().Create(t.Context(), def, catalog.Options{Follower: true}); err != nil {
		t.Fatal(err)
	}
	tabletest.Do(t, db, "HSET", db.Space().Follower("shop"), "until", strconv.FormatInt(time.Now().Add(time.Hour).UnixMilli(), 10),
		"state", "streaming", "position", "mariadb:0-1-7", "lag", strconv.FormatInt(lag.Milliseconds(), 10))
}

func checkPatterns(t *testing.T, s site) {
	found := ask[patternList](t, s, "patterns", patternsRequest{Kinds: patternKinds})
	same(t, found.Patterns, "[{activity logins []} {flags coupons []} {leaderboard sales [2020-W53]} {queue mail:* []} {timer unpaid []}]")

	describe := func(kind, name string) string {
		r := ask[jobsReport](t, s, "jobs", jobsRequest{Kind: kind, Name: name})
		return fmt.Sprintln(r.Ready, r.Waiting, r.Taken, r.Dead) + each(r.Jobs, func(j job) string {
			return fmt.Sprint(j.State, "(", cellsText([]*cell{j.Payload, j.Failure}), ",", j.Attempts, j.Interval, j.At > r.Now, ")")
		})
	}
	same(t, describe("queue", "mail:*"), "1 1 1 1\ntaken(held,NULL,1 0 true) waiting(retried,try later,1 0 true) "+
		"ready(<b>new</b>,NULL,0 0 false) dead(buried,do not retry,1 0 false)")
	same(t, describe("timer", "unpaid"), "1 2 0 0\nready(a,NULL,0 0 false) waiting(b,NULL,0 0 true) waiting(c,NULL,0 86400000 true)")
	same(t, describe("timer", "unused"), "0 0 0 0\n")

	board := ask[boardPage](t, s, "leaderboard", boardRequest{Name: "sales", Period: "2020-W53"})
	same(t, each(board.Entries, func(e boardEntry) string { return fmt.Sprint(e.Rank, e.Member.Text, e.Score) }), "1a9007199254740991 2c2.5 2b2.5 3d-1")

	count := func(kind, name string) string {
		return each(ask[activityReport](t, s, "activity", activityRequest{Kind: kind, Name: name}).Bitmaps, func(b *bitmap) string {
			return fmt.Sprint(b.Label, "=", b.Count, len(b.Keys), "/", strings.TrimRight(b.Start, "0"))
		})
	}
	same(t, count("activity", "logins"), "2021-01-01=1 1/8 2021-01-02=0 0/ 2021-01-03=3 2/404")
	same(t, count("flags", "coupons"), "NEW:1=1 1/01")
}

func TestPatternsAreFoundAndRead(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		db := tabletest.Open(t, url)
		usePatterns(t, db)
		checkPatterns(t, newSite(db, false, generous))
	})
}

func TestLookingAtPatternsWritesNothing(t *testing.T) {
	server := servertest.StartRedis(t)
	db := tabletest.Connect(t, "redis://"+server.Addr, "")
	usePatterns(t, db)
	usePatterns(t, tabletest.Connect(t, "redis://"+server.Addr, "other"))
	server.Do(t, "ACL", "SETUSER", "viewer", "on", ">pw", "~*", "+@all", "-@write")
	checkPatterns(t, newSite(tabletest.Connect(t, "redis://viewer:pw@"+server.Addr, ""), true, generous))
}

func TestABoardOfEveryPeriodIsOpened(t *testing.T) {
	s := newSite(tabletest.Open(t, "mem:"), false, generous)
	for period := pattern.AllTime; period <= pattern.Year; period++ {
		opts := leaderboard.Options{Period: period, Ties: leaderboard.Earliest, Location: time.FixedZone("", 5*3600+1800)}
		opts.LowestFirst = true
		must(must(leaderboard.New((*relkey.DB)(s.db), "laps", opts)).At(newYear).Set(t.Context(), "ann", 1))
	}
	periods := ask[patternList](t, s, "patterns", patternsRequest{Kinds: []string{"leaderboard"}}).Patterns[0].Periods
	same(t, len(periods), "7")
	for _, period := range periods {
		page := ask[boardPage](t, s, "leaderboard", boardRequest{Name: "laps", Period: period, Member: "ann"})
		same(t, page.Ties+page.Order+page.Entries[0].Member.Text, "earliestlowestann")
	}
	refuses(t, s, "leaderboard", boardRequest{Name: "laps", Period: "2021-W53"}, "not a period")
	refuses(t, s, "leaderboard", boardRequest{Name: "laps", Member: "bob"}, "no score")
}

func TestASearchThatRunsOutOfTimeSaysSo(t *testing.T) {
	s := newSite(tabletest.Open(t, "mem:"), false, limits{long: time.Minute})
	same(t, ask[patternList](t, s, "patterns", patternsRequest{Kinds: patternKinds}).Complete, "false")
	same(t, ask[patternList](t, s, "patterns", patternsRequest{Kinds: patternKinds, Thorough: true}).Complete, "true")
}

func TestFollowersTellTheirLag(t *testing.T) {
	s := newSite(tabletest.Connect(t, "mem:", ""), false, generous)
	addFollower(t, s.db, 1500*time.Millisecond)
	f := ask[[]follower](t, s, "followers", struct{}{})[0]
	same(t, []any{f.Name, f.Tables, f.Running, f.State, f.LagMillis, f.Position}, "[shop [copied] true streaming 1500 mariadb:0-1-7]")
}

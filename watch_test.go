package relkey_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

type gauge struct {
	ID int64 `relkey:"id,pk"`
	N  int64
}

// watched returns the next n changes as text, and their positions.
func watched[T any](t *testing.T, table *relkey.Table[T], from string, n int) (changes, positions []string) {
	t.Helper()
	patient, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	show := func(row *T) string {
		if row == nil {
			return "-"
		}
		return fmt.Sprint(*row)
	}
	for c, err := range table.Watch(patient, from) {
		ok(t, err)
		changes, positions = append(changes, show(c.Old)+show(c.New)), append(positions, c.Position)
		if len(changes) == n {
			break
		}
	}
	return changes, positions
}

// sees checks the changes after a position, also from each one's position, and returns the last.
func sees[T any](t *testing.T, table *relkey.Table[T], from string, want ...string) string {
	t.Helper()
	changes, positions := watched(t, table, from, len(want))
	equal(t, changes, want)
	for i, position := range positions[:len(want)-1] {
		rest, _ := watched(t, table, position, len(want)-i-1)
		equal(t, rest, want[i+1:])
	}
	equal(t, positions[len(want)-1], must(table.Position(ctx)))
	return positions[len(want)-1]
}

func firstError[T any](ctx context.Context, table *relkey.Table[T], from string) error {
	for _, err := range table.Watch(ctx, from) {
		return err
	}
	return nil
}

func TestWatchSeesEveryWriter(t *testing.T) {
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		sqlrun.Must(t, (*core.DB)(db), `CREATE TABLE parent (id BIGINT PRIMARY KEY); INSERT parent VALUES (7), (8);
			CREATE TABLE gauge (id BIGINT PRIMARY KEY, n BIGINT, FOREIGN KEY (n) REFERENCES parent (id) ON DELETE CASCADE)
			COMMENT 'relkey: ttl=rows retention=1h'`)
		gauges := must(relkey.Bind[gauge](ctx, db, "gauge"))
		start := must(gauges.Position(ctx))
		ok(t, gauges.InsertMany(ctx, []gauge{{1, 7}, {2, 7}, {3, 8}}))
		fails(t, gauges.InsertMany(ctx, []gauge{{4, 7}, {1, 7}}), relkey.ErrDuplicate)
		sqlrun.Must(t, (*core.DB)(db), "UPDATE gauge SET n = 8 WHERE id = 1; UPDATE gauge SET id = 5 WHERE id = 2; DELETE FROM parent WHERE id = 7")
		must(gauges.Patch(ctx, 3, relkey.ExpireIn(time.Millisecond)))
		// The last of these waits for the sweep.
		sees(t, gauges, start, "-{1 7}", "-{2 7}", "-{3 8}", "{1 7}{1 8}", "{2 7}-", "-{5 7}", "{5 7}-", "{3 8}-")
	})
}

func TestWatchKeepsTheOrderOfCommits(t *testing.T) {
	const writers, each = 4, 25
	for name, url := range map[string]string{"redis": servertest.Redis(t), "cluster": servertest.Cluster(t)} {
		t.Run(name, func(t *testing.T) {
			gauges := define[gauge](t, open(t, url), "gauge", relkey.WithPartitions(3), relkey.WithRetention(time.Hour, 0))
			start := must(gauges.Position(ctx))
			var want []string
			for id := range int64(writers) {
				ok(t, gauges.Insert(ctx, &gauge{ID: id}))
				want = append(want, fmt.Sprintf("-{%d 0}", id))
			}
			start = sees(t, gauges, start, want...)

			last := map[int64]int64{}
			race(t, writers+1, func(i int) (err error) {
				for n := 0; i < writers && n < each && err == nil; n++ {
					_, err = gauges.Patch(ctx, n%writers, relkey.Add("n", 1))
				}
				if i < writers {
					return err
				}
				seen := 0
				for c, err := range gauges.Watch(ctx, start) {
					if err != nil || c.Old.N != last[c.New.ID] || c.New.N != c.Old.N+1 {
						return fmt.Errorf("got %v to %v after %v: %w", c.Old, c.New, last, err)
					}
					last[c.New.ID] = c.New.N
					if seen++; seen == writers*each {
						break
					}
				}
				return nil
			})
		})
	}
}

func TestWatchPassesOverALargeWriteThatIsUndone(t *testing.T) {
	gauges := define[gauge](t, open(t, servertest.Redis(t)), "gauge", relkey.WithRetention(time.Hour, 0))
	rows := make([]gauge, 1100)
	for i := range rows {
		rows[i].ID = int64(i)
	}
	start := must(gauges.Position(ctx))
	fails(t, gauges.InsertMany(ctx, append(slices.Clip(rows), gauge{})), relkey.ErrDuplicate)
	if must(gauges.Position(ctx)) == start {
		t.Fatal("the write has made no steps")
	}
	ok(t, gauges.Insert(ctx, &gauge{-1, 1}))
	start = sees(t, gauges, start, "-{-1 1}")

	ok(t, gauges.InsertMany(ctx, rows))
	_, positions := watched(t, gauges, start, len(rows))
	sees(t, gauges, positions[1097], "-{1098 0}", "-{1099 0}")
}

func TestWatchGoesOnAcrossSchemaChanges(t *testing.T) {
	type wider struct {
		ID    int64
		Count string
		Note  string
	}
	for _, layout := range []string{"hash", "json", "columns"} {
		db := open(t, servertest.Redis(t))
		sqlrun.Must(t, (*core.DB)(db), "CREATE TABLE gauge (id BIGINT PRIMARY KEY, note INT, n INT) COMMENT 'relkey: retention=1h layout="+layout+"'")
		start := must(must(relkey.Bind[gauge](ctx, db, "gauge")).Position(ctx))
		sqlrun.Must(t, (*core.DB)(db), `INSERT gauge VALUES (1, 9, 1); ALTER TABLE gauge DROP note; INSERT gauge VALUES (2, 2);
			ALTER TABLE gauge ADD note VARCHAR(9) NOT NULL DEFAULT 'old' FIRST; ALTER TABLE gauge ALTER note SET DEFAULT 'new';
			ALTER TABLE gauge CHANGE n count DECIMAL(20,2), ADD KEY (count); RENAME TABLE gauge TO total;
			ALTER TABLE total COMMENT 'relkey: retention=1h ttl=rows layout=`+layout+`'; INSERT total (id, count) VALUES (3, 3)`)
		sees(t, must(relkey.Bind[wider](ctx, db, "total")), start, "-{1 1.00 old}", "-{2 2.00 old}", "-{3 3.00 new}")
	}
}

func TestWatchSaysWhenItCannotGoOn(t *testing.T) {
	db := open(t, servertest.Redis(t))
	gauges := define[gauge](t, db, "gauge", relkey.WithRetention(time.Hour, 0))
	lost := func(from, why string) {
		t.Helper()
		fails(t, firstError(ctx, gauges, from), relkey.ErrPositionLost, "table gauge", why)
	}
	add := func(id int64) string {
		ok(t, gauges.InsertMany(ctx, []gauge{{ID: id}, {ID: -id}}))
		return must(gauges.Position(ctx))
	}
	start, first := must(gauges.Position(ctx)), add(1)
	clock := redis(t, db, "HGET", "@##clock", "gauge")[0]
	second := add(2)
	_, within := watched(t, gauges, first, 1)

	// The log is as after a failover that has lost the second write.
	redis(t, db, "ZREMRANGEBYRANK", "@gauge:##log", "-1", "-1")
	redis(t, db, "HSET", "@##clock", "gauge", clock)
	for id := range int64(2) {
		lost(second, "back in time")
		lost(within[0], "back in time")
		add(3 + id)
	}
	redis(t, db, "ZREMRANGEBYRANK", "@gauge:##log", "0", "0")
	lost(start, "too old")
	sees(t, gauges, first, "-{3 0}", "-{-3 0}", "-{4 0}", "-{-4 0}")

	for _, statement := range []string{
		"ALTER TABLE gauge MODIFY n INT NOT NULL", "TRUNCATE gauge", "TRUNCATE gauge",
		"DROP TABLE gauge; CREATE TABLE gauge (id BIGINT PRIMARY KEY, n BIGINT NOT NULL)",
	} {
		before := must(gauges.Position(ctx))
		sqlrun.Must(t, (*core.DB)(db), statement)
		lost(before, "replaced")
	}
	for _, wrong := range []string{"x", ".", start + "-1", start + ".", strings.Repeat("9", 99)} {
		fails(t, firstError(ctx, gauges, wrong), relkey.ErrInvalid, "not a position")
	}
	ok(t, db.Transact(ctx, func(ctx context.Context) error {
		fails(t, firstError(ctx, gauges, ""), relkey.ErrInvalid, "transaction")
		return nil
	}))
	brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	fails(t, firstError(brief, gauges, ""), context.DeadlineExceeded)
}

func TestRetentionBoundsTheLog(t *testing.T) {
	db := open(t, servertest.Redis(t))
	gauges := define[gauge](t, db, "gauge")
	longer := relkey.WithRetention(time.Hour, 32<<20)
	fails(t, errOf(relkey.Define[gauge](ctx, db, "gauge", longer)), relkey.ErrSchema, "WithRetention")
	define[gauge](t, db, "gauge", longer, relkey.WithMigration())
	define[gauge](t, db, "gauge", relkey.WithRetention(time.Minute, 0), relkey.WithMigration())

	// entriesAfterWrite starts from a log whose one entry has an age, and counts as 20 MiB.
	entriesAfterWrite := func(id int64, age time.Duration) string {
		at := fmt.Sprint(time.Now().Add(-age).UnixMicro())
		redis(t, db, "UNLINK", "@gauge:##log")
		redis(t, db, "ZADD", "@gauge:##log", at, at+" 0 0 0 ")
		redis(t, db, "HSET", "@##clock", "gauge", fmt.Sprint(at, " 0 ", 20<<20, " 1"))
		ok(t, gauges.Insert(ctx, &gauge{ID: id}))
		return redis(t, db, "ZCARD", "@gauge:##log")[0]
	}
	equal(t, entriesAfterWrite(1, 50*time.Minute), "2")
	equal(t, entriesAfterWrite(2, 70*time.Minute), "1")
	sqlrun.Must(t, (*core.DB)(db), "ALTER TABLE gauge COMMENT 'relkey: retention=1h'")
	equal(t, entriesAfterWrite(3, time.Minute), "1")
}

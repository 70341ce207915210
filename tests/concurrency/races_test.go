package concurrency

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// race is work that many callers do at once, with no option and no retry.
type race struct {
	setup   []string
	callers int
	// moving keeps a writer in each process moving amounts between the items.
	moving bool
	call   func(ctx context.Context, c *client, caller int) error
	// check, if set, is a query whose answer must be want afterwards.
	check, want string
}

var (
	// itemCount is several pages of a scan. Tenant 1 has every other item.
	itemCount = sized(600, 3000)
	rounds    = sized(3, 10)
)

const jobCount = 40

// values returns the rows of an INSERT, for the ids from 1.
func values(count int, row func(id int) string) string {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = "(" + row(i+1) + ")"
	}
	return strings.Join(rows, ",")
}

var (
	items = []string{
		`CREATE TABLE item (id BIGINT PRIMARY KEY, tenant BIGINT NOT NULL, n BIGINT NOT NULL, note VARCHAR(9) NOT NULL,
			hits BIGINT NOT NULL, KEY (tenant, n))`,
		"INSERT INTO item VALUES " + values(itemCount, func(id int) string { return fmt.Sprintf("%d, %d, 0, 'x', 0", id, id%2) }),
	}
	family = []string{
		"CREATE TABLE parent (id BIGINT PRIMARY KEY, n BIGINT NOT NULL)",
		"CREATE TABLE child (id BIGINT AUTO_INCREMENT PRIMARY KEY, parent BIGINT NOT NULL, KEY (parent))",
		"INSERT INTO parent VALUES (1, 0)",
	}
	jobs = []string{
		"CREATE TABLE job (id INT PRIMARY KEY, runs INT NOT NULL DEFAULT 0, KEY (runs))",
		"INSERT INTO job (id) VALUES " + values(jobCount, strconv.Itoa),
	}
)

const readHits = "SELECT DISTINCT hits FROM item WHERE tenant = 1"

// reading is a race in which a query must always have one answer.
func reading(query, want string) race {
	call := func(ctx context.Context, c *client, _ int) error { return expect(ctx, c.sql, query, want) }
	return race{setup: items, callers: 2, moving: true, call: repeated(rounds, call)}
}

func repeated(times int, call func(context.Context, *client, int) error) func(context.Context, *client, int) error {
	return func(ctx context.Context, c *client, caller int) error {
		for range times {
			if err := call(ctx, c, caller); err != nil {
				return err
			}
		}
		return nil
	}
}

var races = map[string]race{
	"sum":       reading("SELECT SUM(n) FROM item", "0"),
	"self-join": reading("SELECT a.id FROM item a JOIN item b ON a.id = b.id WHERE a.n <> b.n", ""),
	"count":     reading("SELECT COUNT(note) FROM item WHERE tenant = 1", strconv.Itoa(itemCount/2)),
	"update": {
		setup: items, callers: 2, moving: true, call: repeated(rounds, updateTenant),
		check: readHits, want: strconv.Itoa(2 * rounds),
	},
	"parent lock": {setup: family, callers: 16, call: addChild, check: "SELECT COUNT(*) FROM child", want: "3"},
	"not exists":  {setup: family, callers: 16, call: insertMissing, check: "SELECT COUNT(*) FROM child", want: "10"},
	"hot row":     {setup: family, callers: 16, call: repeated(10, addOne), check: "SELECT n FROM parent", want: "160"},
	"job queue":   {setup: jobs, callers: 8, call: drainJobs, check: "SELECT DISTINCT runs FROM job", want: "1"},

	"Go All": {setup: items, callers: 2, moving: true, call: repeated(rounds, sumAll)},
	"Go Patch": {
		setup: items, callers: 2, moving: true, call: repeated(rounds, patchTenant),
		check: readHits, want: strconv.Itoa(2 * rounds),
	},
	"Go Delete":  {setup: items, callers: 2, moving: true, call: deleteTenant, check: "SELECT COUNT(*) FROM item", want: "0"},
	"Go Count":   {setup: family, callers: 16, call: countAndInsert, check: "SELECT COUNT(*) FROM child", want: "3"},
	"Go hot row": {setup: family, callers: 16, call: repeated(10, addInTransact), check: "SELECT n FROM parent", want: "160"},
}

func wholeTenant(changed int64, err error) error {
	if err == nil && changed != int64(itemCount/2) {
		err = fmt.Errorf("%d rows were changed, of %d", changed, itemCount/2)
	}
	return err
}

func updateTenant(ctx context.Context, c *client, _ int) error {
	result, err := c.sql.ExecContext(ctx, "UPDATE item SET hits = hits + 1 WHERE tenant = 1")
	if err != nil {
		return err
	}
	return wholeTenant(result.RowsAffected())
}

func inTransaction(ctx context.Context, c *client, fn func(*sql.Tx) error) error {
	tx, err := c.sql.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := fn(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func addChild(ctx context.Context, c *client, _ int) error {
	return inTransaction(ctx, c, func(tx *sql.Tx) error {
		if err := expect(ctx, tx, "SELECT id FROM parent WHERE id = 1 FOR UPDATE", "1"); err != nil {
			return err
		}
		few, err := answer(ctx, tx, "SELECT COUNT(*) < 3 FROM child WHERE parent = 1")
		if few == "1" {
			_, err = tx.ExecContext(ctx, "INSERT INTO child (parent) VALUES (1)")
		}
		return err
	})
}

func insertMissing(ctx context.Context, c *client, _ int) error {
	const insert = "INSERT INTO child (parent) SELECT ? FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM child WHERE parent = ?)"
	for parent := range 10 {
		if _, err := c.sql.ExecContext(ctx, insert, parent, parent); err != nil {
			return err
		}
	}
	return nil
}

func addOne(ctx context.Context, c *client, _ int) error {
	return inTransaction(ctx, c, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE parent SET n = n + 1 WHERE id = 1")
		return err
	})
}

func drainJobs(ctx context.Context, c *client, _ int) (err error) {
	for id := "none yet"; id != "" && err == nil; {
		err = inTransaction(ctx, c, func(tx *sql.Tx) (err error) {
			id, err = answer(ctx, tx, "SELECT id FROM job WHERE runs = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED")
			if id != "" {
				_, err = tx.ExecContext(ctx, "UPDATE job SET runs = runs + 1 WHERE id = ?", id)
			}
			return err
		})
	}
	return err
}

// move shifts an amount between two items, and so moves both far within their index.
func move(ctx context.Context, c *client, random *rand.Rand) error {
	const statement = "UPDATE item SET n = n + IF(id = ?, ?, ?) WHERE id IN (?, ?)"
	low, amount := 1+random.IntN(itemCount/2), random.IntN(2001)-1000
	_, err := c.sql.ExecContext(ctx, statement, low, amount, -amount, low, low+itemCount/2)
	return err
}

// run is one process's part: the callers whose number leaves that remainder.
func (r race) run(ctx context.Context, c *client, remainder, processes int) error {
	failures := make([]error, r.callers+1)
	var mover, callers sync.WaitGroup
	var done atomic.Bool
	mover.Go(func() {
		random := rand.New(rand.NewPCG(uint64(remainder), 0))
		for r.moving && !done.Load() && failures[r.callers] == nil {
			failures[r.callers] = move(ctx, c, random)
		}
	})
	for caller := remainder; caller < r.callers; caller += processes {
		callers.Go(func() { failures[caller] = r.call(ctx, c, caller) })
	}
	callers.Wait()
	done.Store(true)
	mover.Wait()
	return errors.Join(failures...)
}

func init() {
	roles["racer"] = func(ctx context.Context, c *client, args []string) error {
		remainder, _ := strconv.Atoi(args[1])
		processes, _ := strconv.Atoi(args[2])
		ready()
		return races[args[0]].run(ctx, c, remainder, processes)
	}
}

func checkRaces(t *testing.T, url string, run func(t *testing.T, c *client, name string)) {
	for name, r := range races {
		t.Run(name, func(t *testing.T) {
			c := open(t, url)
			execAll(t, c.sql, r.setup...)
			run(t, c, name)
			if r.check != "" {
				must(0, expect(t.Context(), c.sql, r.check, r.want))(t)
			}
		})
	}
}

func raceHere(t *testing.T, c *client, name string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(0, races[name].run(ctx, c, 0, 1))(t)
}

func TestRacesInOneProcess(t *testing.T) {
	t.Parallel()
	checkRaces(t, servertest.Redis(t), raceHere)
}

func TestRacesElsewhere(t *testing.T) {
	if !servertest.Long() {
		t.Skip("needs RELKEY_TEST_LONG=1")
	}
	t.Run("embedded", func(t *testing.T) { checkRaces(t, "mem:", raceHere) })
	t.Run("cluster", func(t *testing.T) { checkRaces(t, servertest.Cluster(t), raceHere) })
}

func TestRacesBetweenProcesses(t *testing.T) {
	t.Parallel()
	checkRaces(t, servertest.Redis(t), func(t *testing.T, c *client, name string) {
		racers := make([]*process, min(races[name].callers, sized(2, 4)))
		for i := range racers {
			racers[i] = c.spawn(t, "racer", name, strconv.Itoa(i), strconv.Itoa(len(racers)))
		}
		for _, p := range racers {
			p.awaitReady(t)
		}
		for _, p := range racers {
			must(0, p.input.Close())(t)
		}
		for _, p := range racers {
			must(0, p.Wait())(t)
		}
	})
}

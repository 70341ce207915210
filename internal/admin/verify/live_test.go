package verify_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// churn has writers fight over a few rows of the shop until stop is called, and counts their writes.
// Any error fails the test, but for the given kinds and those that a race causes.
func churn(t *testing.T, db *core.DB, expected ...error) (writes *atomic.Int64, stop func()) {
	expected = append(expected, fault.ErrDuplicate, fault.ErrConstraint, fault.ErrConflict)
	var writers sync.WaitGroup
	var done atomic.Bool
	writes = &atomic.Int64{}
	engine := frontend.NewEngine(db)
	for seed := range uint64(4) {
		writers.Go(func() {
			for r := rand.New(rand.NewPCG(seed, 1)); !done.Load(); writes.Add(1) {
				a, b := 1+r.IntN(8), 1+r.IntN(8)
				sql := pick(r,
					fmt.Sprintf("REPLACE INTO item VALUES (%d, 'Item #%d', %s)", a, b, itemValues(r)),
					fmt.Sprintf("UPDATE item SET name = 'Item #%d', price = price + 1 WHERE id = %d", b, a),
					fmt.Sprintf("DELETE FROM item WHERE id = %d", a),
					fmt.Sprintf("INSERT INTO item (name) VALUES ('Item #%d')", a),
					fmt.Sprintf("INSERT INTO label VALUES ('L%d', %d)", a, b),
					fmt.Sprintf("INSERT INTO note VALUES ('item #%d', '')", a),
					fmt.Sprintf("INSERT INTO visit VALUES (%d, %d)", a%3, b%3),
					fmt.Sprintf("DELETE FROM visit WHERE who = %d LIMIT 2", a%3),
					fmt.Sprintf("REPLACE INTO session VALUES ('t', %d, %d)", a, b))
				_, err := sqlrun.Try(context.Background(), engine, sql)
				if err != nil && !slices.ContainsFunc(expected, func(kind error) bool { return errors.Is(err, kind) }) {
					t.Errorf("%s: %v", sql, err)
				}
			}
		})
	}
	stop = func() { done.Store(true); writers.Wait() }
	t.Cleanup(stop)
	return writes, stop
}

func TestWritersCauseNoAlarm(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		for _, layout := range layoutsFor(t, url) {
			db := openShop(t, url, layout, rand.New(rand.NewPCG(1, 1)), 8)
			enough := int64(400)
			if url == "mem:" && !servertest.Long() {
				enough = 100
			}
			writes, stop := churn(t, db)
			for i := 0; i < 2 || writes.Load() < enough; i++ {
				if problems := check(t, db, i%2 == 1); len(problems) > 0 {
					t.Fatalf("%s: %v", layout, problems)
				}
			}
			stop()
			tabletest.Audit(t, db)
		}
	})
}

// A set's member stands for all copies of a pair, so it stays right when the copy that led to it has gone.
func TestCopiesOfAPairThatComeAndGoCauseNoAlarm(t *testing.T) {
	url := servertest.Redis(t)
	db := tabletest.Open(t, url)
	sqlrun.Must(t, db, "CREATE TABLE visit (who INT NOT NULL, item INT NOT NULL, KEY (who), KEY (item))")
	proxy := servertest.StartProxy(t, url)
	checker := tabletest.Connect(t, proxy.URL, db.Space().Namespace())
	engine, r := frontend.NewEngine(db), rand.New(rand.NewPCG(1, 1))
	var changing sync.Mutex
	// Before each request of the checker, each pair gets up to two copies.
	proxy.Watch(func() {
		changing.Lock()
		defer changing.Unlock()
		rows := "(0, 0)"
		for item := 1; item <= 30; item++ {
			rows += strings.Repeat(fmt.Sprintf(", (1, %d)", item), r.IntN(3))
		}
		if _, err := sqlrun.Try(t.Context(), engine, "DELETE FROM visit; INSERT visit VALUES "+rows); err != nil {
			t.Error(err)
		}
	})
	defer proxy.Watch(func() {})
	for range 10 {
		wantClean(t, checker)
	}
}

func TestRepairBesideWriters(t *testing.T) {
	db := openShop(t, servertest.Redis(t), "hash", rand.New(rand.NewPCG(1, 1)), 250)
	// A row cannot be written until the repair has listed it again.
	_, stop := churn(t, db, fault.ErrDamaged)
	for range 2 {
		send(t, db, "DEL item:#by:cheap; DEL item:#sold; DEL item:colour:red:id; ZADD item:#sold 5 1 5 2 5 3; DEL item:##rows")
		if len(check(t, db, true, "item")) < 400 {
			t.Fatal("the damage was not found")
		}
	}
	stop()
	tabletest.Audit(t, db)
}

func TestChangeOfDefinitionMidway(t *testing.T) {
	url := servertest.Redis(t)
	db := openShop(t, url, "hash", rand.New(rand.NewPCG(1, 1)), 150)
	other, altered := tabletest.Connect(t, url, db.Space().Namespace()), make(chan error, 1)
	go func() {
		_, err := sqlrun.Try(t.Context(), frontend.NewEngine(other), `
			ALTER TABLE item ADD KEY heavy (weight, price); ALTER TABLE item DROP KEY colour;
			ALTER TABLE item COMMENT='relkey: layout=json'; TRUNCATE visit; DROP TABLE note`)
		altered <- err
	}()
	for len(altered) == 0 {
		wantClean(t, db)
	}
	if err := <-altered; err != nil {
		t.Fatal(err)
	}
}

func TestAUniqueKeyThatIsPointedElsewhereMidway(t *testing.T) {
	db := tabletest.Connect(t, servertest.Redis(t), servertest.Namespace(t))
	sqlrun.Must(t, db, `CREATE TABLE a (id INT PRIMARY KEY, name CHAR(1) UNIQUE); INSERT a VALUES (1, 'x'), (2, 'y');
		CREATE TABLE b (id INT PRIMARY KEY, n INT); INSERT b VALUES (1, 1)`)
	// This problem is reported after the rows of a have been checked, and before its keys are.
	send(t, db, "HSET b:1 n many")
	var problems []verify.Problem
	report := func(p verify.Problem) error {
		if problems = append(problems, p); len(problems) == 1 {
			send(t, db, "SET a:name:x:id 2")
		}
		return nil
	}
	if _, err := verify.Tables(t.Context(), db.Catalog(), []string{"a", "b"}, verify.Options{Report: report}); err != nil {
		t.Fatal(err)
	}
	if len(problems) != 2 || problems[1].Kind != verify.Wrong {
		t.Errorf("got %v", problems)
	}
}

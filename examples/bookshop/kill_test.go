package main

import (
	"bufio"
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

const (
	// childVariable has the URL and the namespace of a process that is to be killed.
	childVariable = "BOOKSHOP_TEST_CHILD"
	// The child sells the books from firstBook on, to one buyer.
	firstBook, titles, copies = 100, 16, 1_000_000
	buyer                     = 1
)

func TestMain(m *testing.M) {
	url, namespace, isChild := strings.Cut(os.Getenv(childVariable), " ")
	if !isChild {
		servertest.Main(m)
		return
	}
	go func() {
		// The input ends with the parent, however that dies.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	fmt.Fprintln(os.Stderr, sellUntilKilled(url, namespace))
	os.Exit(1)
}

func connect(ctx context.Context, url, namespace string) (*shop, error) {
	db, err := relkey.Open(ctx, url, relkey.WithNamespace(namespace))
	if err != nil {
		return nil, err
	}
	return openShop(ctx, db, config{payWithin: time.Hour})
}

// sellUntilKilled does all that the service does, except that it leaves the mail in its queue.
func sellUntilKilled(url, namespace string) error {
	group, ctx := errgroup.WithContext(context.Background())
	s, err := connect(ctx, url, namespace)
	if err != nil {
		return err
	}
	group.Go(func() error { return s.deadlines.Work(ctx, 1, s.expireOrder) })
	group.Go(func() error { return s.keepRanking(ctx) })
	for seed := range uint64(6) {
		group.Go(func() (err error) {
			for random := rand.New(rand.NewPCG(seed, 0)); err == nil; {
				err = s.sellOne(ctx, random)
			}
			return err
		})
	}
	return group.Wait()
}

// sellOne places an order that is then taken back, left unpaid or paid. It prints the id of one that is placed.
func (s *shop) sellOne(ctx context.Context, random *rand.Rand) error {
	errChangedMind := errors.New("the buyer has changed their mind")
	o := order{ID: crand.Text(), UserID: buyer, Status: unpaid, Lines: []line{{firstBook + random.Int64N(titles), 2}}}
	fate := random.IntN(4)
	err := s.db.Transact(ctx, func(ctx context.Context) error {
		if err := s.place(ctx, &o); err != nil || fate > 0 {
			return err
		}
		return errChangedMind
	})
	if errors.Is(err, errChangedMind) {
		return nil
	} else if err != nil {
		return err
	}
	fmt.Println(o.ID)
	if fate > 1 {
		_, err = s.settle(ctx, o.ID, buyer)
	}
	return err
}

// killAfter starts a child, and kills it once it has placed n orders. It returns the orders that it has reported.
func killAfter(t *testing.T, n int, url, namespace string) (placed []string) {
	program, err := os.Executable()
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	child := exec.CommandContext(ctx, program)
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+url+" "+namespace), os.Stderr
	_, err = child.StdinPipe()
	check(t, err)
	output, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		placed = append(placed, lines.Text())
		if len(placed) == n {
			check(t, child.Process.Kill())
		}
	}
	if err := child.Wait(); len(placed) < n {
		t.Fatalf("the shop has ended by itself: %v", err)
	}
	return placed
}

func TestKillsLoseNoJobAndInventNone(t *testing.T) {
	kills := 3
	if servertest.Long() {
		kills = 100
	}
	for name, url := range map[string]string{"redis": servertest.Redis(t), "cluster": servertest.Cluster(t)} {
		t.Run(name, func(t *testing.T) {
			ctx, namespace, random := t.Context(), servertest.Namespace(t), rand.New(rand.NewPCG(1, 2))
			s, err := connect(ctx, url, namespace)
			check(t, err)
			defer s.db.Close()
			check(t, s.users.Insert(ctx, &user{ID: buyer, Name: "ann"}))
			for id := range int64(titles) {
				check(t, s.books.Insert(ctx, &book{ID: firstBook + id, Stock: copies}))
			}
			var reported []string
			stranded := 0
			for range kills {
				reported = append(reported, killAfter(t, 1+random.IntN(25), url, namespace)...)
				stranded += s.countBatches(t)
			}
			t.Logf("%d kills after %d orders have left %d commits undelivered", kills, len(reported), stranded)
			if servertest.Long() && stranded == 0 {
				t.Error("no kill has come between a commit and its delivery")
			}
			s.audit(t, reported)
		})
	}
}

func (s *shop) countBatches(t *testing.T) (n int) {
	db := (*core.DB)(s.db)
	for _, err := range outbox.Batches(t.Context(), db.Conn(), db.Space().Outbox()) {
		check(t, err)
		n++
	}
	return n
}

// takeMail counts each order's jobs. Its first take also delivers what the last child has left.
func (s *shop) takeMail(t *testing.T) map[string]int {
	jobs := map[string]int{}
	for {
		job, err := s.mail.TryTake(t.Context())
		if errors.Is(err, relkey.ErrNotFound) {
			return jobs
		}
		check(t, err)
		jobs[job.Value]++
	}
}

// audit compares the jobs, the deadlines, the stock and the best sellers with the orders.
func (s *shop) audit(t *testing.T, reported []string) {
	ctx, jobs := t.Context(), s.takeMail(t)
	orders, err := s.orders.Query().All(ctx)
	check(t, err)
	wantJobs, ordered, sold := map[string]int{}, map[int64]int64{}, map[int64]int64{}
	var open int64
	for _, o := range orders {
		wantJobs[o.ID] = 1
		ordered[o.Lines[0].Book] += o.Lines[0].Quantity
		if o.Status == paid {
			sold[o.Lines[0].Book] += o.Lines[0].Quantity
			continue
		}
		open++
		_, err := s.deadlines.Get(ctx, o.ID)
		check(t, err)
	}
	if !maps.Equal(jobs, wantJobs) {
		t.Errorf("%d orders have jobs for %d: %v", len(wantJobs), len(jobs), jobs)
	}
	for _, id := range reported {
		if wantJobs[id] == 0 {
			t.Errorf("order %s was placed, and is gone", id)
		}
	}
	if stats, err := s.deadlines.Stats(ctx); err != nil || stats.Waiting != open {
		t.Errorf("%d unpaid orders have the deadlines %+v: %v", open, stats, err)
	}
	s.auditBooks(t, ordered, sold)
}

func (s *shop) auditBooks(t *testing.T, ordered, sold map[int64]int64) {
	ctx, stop := context.WithCancel(t.Context())
	var ranking errgroup.Group
	ranking.Go(func() error { return s.keepRanking(ctx) })
	defer func() { check(t, ranking.Wait()) }()
	defer stop()
	for id, n := range ordered {
		b, err := s.books.Get(ctx, id)
		if err != nil || b.Stock != copies-n || b.Sold != sold[id] {
			t.Errorf("%d copies of %+v are ordered, and %d paid: %v", n, b, sold[id], err)
		}
		servertest.Eventually(t, "the best sellers have caught up", func() bool {
			entry, _ := s.sales.Get(ctx, subject(id))
			return int64(entry.Score) == sold[id]
		})
	}
}

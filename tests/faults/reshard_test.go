package faults

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func keysLike(t *testing.T, s *servertest.Server, glob string) []string {
	t.Helper()
	return strings.Fields(s.Do(t, "KEYS", glob))
}

// ownerOf returns the place in c.Primaries of the node that has a key.
func ownerOf(t *testing.T, c *servertest.ReplicatedCluster, key string) int {
	t.Helper()
	return slices.IndexFunc(c.Primaries, func(s *servertest.Server) bool { return len(keysLike(t, s, key)) > 0 })
}

// migration moves a slot as redis-cli --cluster reshard does.
type migration struct {
	t        *testing.T
	from, to *servertest.Server
	slot     string
}

func (m migration) begin() {
	m.to.Do(m.t, "CLUSTER", "SETSLOT", m.slot, "IMPORTING", m.from.Do(m.t, "CLUSTER", "MYID"))
	m.from.Do(m.t, "CLUSTER", "SETSLOT", m.slot, "MIGRATING", m.to.Do(m.t, "CLUSTER", "MYID"))
}

// left returns the keys that have not moved. The workload's hold no space.
func (m migration) left() []string {
	return strings.Fields(m.from.Do(m.t, "CLUSTER", "GETKEYSINSLOT", m.slot, "1000000"))
}

func (m migration) move(keys []string) {
	if len(keys) > 0 {
		m.from.Do(m.t, append([]string{"MIGRATE", "127.0.0.1", m.to.Port(), "", "0", "60000", "KEYS"}, keys...)...)
	}
}

// moveHalf begins, and returns once callers have met the moving slot. The key that scripts
// declare is first in order, and so goes with the first half unless that is taken from the back.
func (m migration) moveHalf(fromTheBack bool) {
	turnedAway := func() int { return refusals(m.t, m.from, "TRYAGAIN") + refusals(m.t, m.from, "ASK") }
	m.begin()
	keys := m.left()
	if slices.Sort(keys); fromTheBack {
		slices.Reverse(keys)
	}
	m.move(keys[:len(keys)/2])
	goal := turnedAway() + workers
	servertest.Eventually(m.t, "writes to meet the moving slot", func() bool { return turnedAway() >= goal })
}

// finish moves the rest, and returns once every primary knows.
func (m migration) finish(c *servertest.ReplicatedCluster) {
	m.move(m.left())
	for _, s := range []*servertest.Server{m.to, m.from} {
		s.Do(m.t, "CLUSTER", "SETSLOT", m.slot, "NODE", m.to.Do(m.t, "CLUSTER", "MYID"))
	}
	for _, s := range c.Primaries {
		servertest.Eventually(m.t, "the nodes to agree", func() bool { return m.knownTo(s) })
	}
}

// knownTo reports whether a node has heard of the slot's new owner. A slot that
// comes home joins the ranges beside it.
func (m migration) knownTo(s *servertest.Server) bool {
	slot := must(strconv.Atoi(m.slot))(m.t)
	ranges := regexp.MustCompile(`(\d+) (\d+) \[127.0.0.1 `+m.to.Port()+" ").FindAllStringSubmatch(s.Do(m.t, "CLUSTER", "SLOTS"), -1)
	return slices.ContainsFunc(ranges, func(r []string) bool {
		return must(strconv.Atoi(r[1]))(m.t) <= slot && slot <= must(strconv.Atoi(r[2]))(m.t)
	})
}

// migrationOf takes the slot of a key to the next primary.
func migrationOf(t *testing.T, c *servertest.ReplicatedCluster, glob string) migration {
	t.Helper()
	from := ownerOf(t, c, glob)
	m := migration{t: t, from: c.Primaries[from], to: c.Primaries[(from+1)%len(c.Primaries)]}
	m.slot = m.from.Do(t, "CLUSTER", "KEYSLOT", keysLike(t, m.from, glob)[0])
	return m
}

// testResharding moves the slots of some families. That of the plain one has the catalog.
func testResharding(t *testing.T, c *servertest.ReplicatedCluster, url string, moved ...family) {
	r := start(t, url)
	// After as many moves as there are primaries, a slot is home again.
	for i := range min(repeats, len(c.Primaries)) * len(moved) {
		f := moved[i%len(moved)]
		m := migrationOf(t, c, "{"+r.namespace+"[:}]*"+f.name+"_account:1")
		m.moveHalf(i%2 == 1)
		for id := 1; id <= accounts; id++ {
			var got int
			if err := r.sql.QueryRowContext(t.Context(), f.spell("SELECT id + 0 * paid FROM @account WHERE id = ?"), id).Scan(&got); got != id {
				t.Errorf("half-way, account %d of %s reads as %d: %v", id, f.name, got, err)
			}
		}
		m.finish(c)
		r.recovers()
	}
	r.finish()
	r.only("moving between Cluster nodes")
}

// A target that has forgotten a move, as after its failover, sends callers back to the source.
func testAbandonedMove(t *testing.T, c *servertest.ReplicatedCluster) {
	namespace := servertest.Namespace(t)
	_, users := openUsers(t, c.URL, namespace, relkey.WithCache(1<<20))
	must(0, users.Insert(t.Context(), &user{1, "ada", 0}))(t)
	m := migrationOf(t, c, "{"+namespace+"}:user:1")
	m.from.Do(t, "CLUSTER", "SETSLOT", m.slot, "MIGRATING", m.to.Do(t, "CLUSTER", "MYID"))
	// Only a key that is absent is redirected.
	get := func(ctx context.Context) error { _, err := users.Get(ctx, 2); return err }
	cached := func(ctx context.Context) error { _, err := users.Cached().Get(ctx, 2); return err }

	// More than all the attempts of one call can meet.
	const redirects = 300
	before := refusals(t, m.from, "ASK")
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := get(brief); !errors.Is(err, context.DeadlineExceeded) && !strings.Contains(fmt.Sprint(err), "moving") {
		t.Errorf("a read with a deadline gave %v", err)
	}
	if n := refusals(t, m.from, "ASK") - before; n > redirects {
		t.Fatalf("one read was redirected %d times", n)
	}
	if long {
		if err := get(t.Context()); !strings.Contains(fmt.Sprint(err), "moving between Cluster nodes") {
			t.Errorf("a read without a deadline gave %v", err)
		}
	}

	outcomes := make(chan error, 2)
	for _, read := range []func(context.Context) error{get, cached} {
		goal := refusals(t, m.from, "ASK") + 12
		go func() { outcomes <- read(t.Context()) }()
		servertest.Eventually(t, "reads to be redirected", func() bool {
			return refusals(t, m.from, "ASK") >= goal || len(outcomes) > 0
		})
	}
	m.from.Do(t, "CLUSTER", "SETSLOT", m.slot, "STABLE")
	for range cap(outcomes) {
		if err := <-outcomes; !errors.Is(err, relkey.ErrNotFound) {
			t.Errorf("a read that waited gave %v", err)
		}
	}
}

package faulttest

import (
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/servertest"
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

func (m migration) end() {
	m.move(m.left())
	for _, s := range []*servertest.Server{m.to, m.from} {
		s.Do(m.t, "CLUSTER", "SETSLOT", m.slot, "NODE", m.to.Do(m.t, "CLUSTER", "MYID"))
	}
}

// testResharding moves the slots of the catalog, the group and a partition.
func testResharding(t *testing.T, c *servertest.ReplicatedCluster, url string) {
	r := start(t, url)
	for i := range repeats * len(families) {
		f := families[i%len(families)]
		row := "{" + r.namespace + "[:}]*" + f.name + "_account:1"
		from := ownerOf(t, c, row)
		m := migration{t: t, from: c.Primaries[from], to: c.Primaries[(from+1)%len(c.Primaries)]}
		m.slot = m.from.Do(t, "CLUSTER", "KEYSLOT", keysLike(t, m.from, row)[0])
		turnedAway := func() int { return refusals(t, m.from, "TRYAGAIN") + refusals(t, m.from, "ASK") }
		m.begin()
		// The key that scripts declare is first in order, and so goes with every other first half.
		keys := m.left()
		if slices.Sort(keys); i%2 == 1 {
			slices.Reverse(keys)
		}
		m.move(keys[:len(keys)/2])

		goal := turnedAway() + workers
		eventually(t, "writes to meet the moving slot", func() bool { return turnedAway() >= goal })
		for id := 1; id <= accounts; id++ {
			var got int
			if err := r.sql.QueryRowContext(t.Context(), f.spell("SELECT id + 0 * paid FROM @account WHERE id = ?"), id).Scan(&got); got != id {
				t.Errorf("half-way, account %d of %s reads as %d: %v", id, f.name, got, err)
			}
		}
		m.end()
		for _, s := range c.Primaries {
			s.Await(t, m.slot+" "+m.slot+" [127.0.0.1 "+m.to.Port(), "CLUSTER", "SLOTS")
		}
		r.recovers()
	}
	r.finish()
	r.only("moving between Cluster nodes")
}

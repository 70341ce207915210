package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// stepping is a context that counts the calls made under it, and runs a hook before each.
// A connection looks for a trace just before it sends, also under context.WithoutCancel.
type stepping struct {
	context.Context
	mu    sync.Mutex
	calls int
	hook  func(call int)
}

func (s *stepping) Value(key any) any {
	if fmt.Sprintf("%T", key) == "conn.traceKey" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls++
		s.hook(s.calls)
	}
	return s.Context.Value(key)
}

// amnesia makes a server lose writes: those between a call of mark and one of lose.
type amnesia struct{ mark, lose func() }

// site is where a job runs: it gives the fault for the server that holds a namespace's table.
type site struct {
	url, placement string
	fault          func(t *testing.T, db *core.DB) amnesia
}

// lastCalls follow a job's last look at its work. What is lost then is lost after the job.
const lastCalls = 2

// rehearsal is how a job goes with no fault.
type rehearsal struct {
	before, after string
	calls         int
}

func (s site) rehearse(t *testing.T, job longJob) rehearsal {
	db := tabletest.Connect(t, s.url, servertest.Namespace(t))
	job.prepare(t, db, s.placement)
	before := tableState(t, db)
	counting := &stepping{Context: t.Context(), hook: func(int) {}}
	must(0, job.run(counting, t, db, s.placement))(t)
	return rehearsal{before, tableState(t, db), counting.calls}
}

// survive has the server lose the writes from one of a job's calls up to a later one. The
// job must then either finish, or fail with the table whole and succeed when run again.
func (s site) survive(t *testing.T, job longJob, want rehearsal, from, to int) {
	db := tabletest.Connect(t, s.url, servertest.Namespace(t))
	job.prepare(t, db, s.placement)
	fault, marked, lost := s.fault(t, db), false, false
	err := job.run(&stepping{Context: t.Context(), hook: func(call int) {
		switch call {
		case from:
			fault.mark()
			marked = true
		case to:
			fault.lose()
			lost = true
		}
	}}, t, db, s.placement)
	if marked && !lost {
		// The job took fewer calls this time, and the server must be put in order for the next.
		fault.lose()
		return
	}

	// After an error that does not say so, a job has not taken effect.
	unknown := err != nil && !errors.Is(err, relkey.ErrConflict)
	got := tableState(t, db)
	done := got == want.after && (err == nil || unknown)
	if !done && (err == nil || got != want.before) {
		t.Fatalf("calls %d to %d of %d were lost, and the job gave %v, with\n%s\nbefore: %s\nafter: %s",
			from, to, want.calls, err, got, want.before, want.after)
	}
	if err == nil {
		tabletest.Audit(t, db)
		return
	}
	if !done || job.name == "drop" {
		must(0, job.run(t.Context(), t, db, s.placement))(t)
	}
	if got := tableState(t, db); got != want.after {
		t.Fatalf("calls %d to %d were lost, and when run again the job left\n%s\nwant %s", from, to, got, want.after)
	}
}

// atRandomSteps tries each job with some spans of lost calls.
func (s site) atRandomSteps(t *testing.T, jobs []longJob, tries int) {
	for seed, job := range jobs {
		t.Run(job.name, func(t *testing.T) {
			want, random := s.rehearse(t, job), rand.New(rand.NewPCG(uint64(seed), uint64(tries)))
			last := want.calls - lastCalls
			for try := range tries {
				// The losses end in each part of the job in turn, and most are short.
				to := 2 + (try*(last-1)+random.IntN(last-1))/tries
				from := max(1, to-1-random.IntN(1+random.IntN(to)))
				s.survive(t, job, want, from, to)
			}
		})
	}
}

// reconnect lets a client find its server again, so that a job's next write is not just cut off.
func reconnect(t *testing.T, db *core.DB) {
	servertest.Eventually(t, "the client to reconnect", func() bool {
		role, err := db.Conn().Read(t.Context(), db.Conn().B().Role().Build().SetSlot(""))
		return err == nil && strings.Contains(role.String(), "master")
	})
}

func TestJobsThroughARestartFromASnapshot(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t)
	site{url: server.URL, fault: func(t *testing.T, db *core.DB) amnesia {
		server.Do(t, "EVAL", dropOthers, "0", db.Space().Prefix())
		return amnesia{
			mark: func() { server.Do(t, "SAVE") },
			lose: func() { server.Restart(); reconnect(t, db) },
		}
	}}.atRandomSteps(t, longJobs, 4*repeats)
}

// dropOthers keeps snapshots small: it removes the keys outside a namespace.
const dropOthers = `for _, key in ipairs(redis.call('KEYS', '*')) do
	if key:sub(1, #ARGV[1]) ~= ARGV[1] then redis.call('DEL', key) end
end return 1`

// cutOff stops a replica from following its primary, once it has caught up.
func cutOff(t *testing.T, primary, replica *servertest.Server) {
	offset := statistic(t, primary, "replication", "master_repl_offset:")
	servertest.Eventually(t, "the replica to catch up", func() bool {
		return statistic(t, replica, "replication", "slave_repl_offset:") >= offset
	})
	replica.Do(t, "CONFIG", "SET", "masterauth", "wrong")
	replica.Do(t, "CLIENT", "KILL", "TYPE", "master")
}

// lossySwitch promotes a replica that has been cut off.
func lossySwitch(t *testing.T, w *servertest.Watched) amnesia {
	return amnesia{
		mark: func() { cutOff(t, w.Primary, w.Replica) },
		lose: func() {
			w.Sentinel.Await(t, "OK", "SENTINEL", "FAILOVER", servertest.MasterSet)
			w.Replica.Await(t, "role:master", "INFO", "replication")
			w.Replica.Do(t, "CONFIG", "SET", "masterauth", "")
			w.Primary.Follow(t, w.Replica)
			w.AwaitSwitch(t)
		},
	}
}

func TestJobsThroughASentinelFailover(t *testing.T) {
	t.Parallel()
	w := servertest.StartSentinel(t)
	site{url: w.URL, fault: func(t *testing.T, db *core.DB) amnesia {
		w.Primary.Do(t, "EVAL", dropOthers, "0", db.Space().Prefix())
		fault := lossySwitch(t, w)
		return amnesia{mark: fault.mark, lose: func() { fault.lose(); reconnect(t, db) }}
	}}.atRandomSteps(t, longJobs, repeats)
}

// groupOnCluster places a table on another node than the catalog, which then fails over alone.
func groupOnCluster(t *testing.T, c *servertest.ReplicatedCluster, db *core.DB) (placement string, fault amnesia) {
	nodeOf := func(key string) int {
		tabletest.Do(t, db, "SET", key, "")
		defer tabletest.Do(t, db, "DEL", key)
		return ownerOf(t, c, key)
	}
	home := nodeOf(db.Space().Never())
	node, group := home, ""
	for node == home {
		group += "g"
		node = nodeOf("{" + db.Space().Namespace() + ":" + group + "}:probe")
	}
	return " COMMENT='relkey: group=" + group + "'", amnesia{
		mark: func() { cutOff(t, c.Primaries[node], c.Replicas[node]) },
		lose: func() {
			c.Replicas[node].Do(t, "CLUSTER", "FAILOVER", "TAKEOVER")
			c.Replicas[node].Do(t, "CONFIG", "SET", "masterauth", "")
			c.AwaitTakeover(t, node)
		},
	}
}

// A node that has lost a copy's last rows must not remove the old ones, although the catalog has switched.
func testNodeLosesACopy(t *testing.T, c *servertest.ReplicatedCluster) {
	for _, when := range []string{`"frozen"`, `"source"`} {
		db := tabletest.Connect(t, c.URL, servertest.Namespace(t))
		placement, fault := groupOnCluster(t, c, db)
		withOrders(t, db, placement)
		want := sqlrun.Must(t, db, "SELECT * FROM o")

		const callsBeforeMark, callsLost = 8, 4
		copying, lost := 0, false
		ctx := &stepping{Context: t.Context(), hook: func(int) {
			entry := tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:o")[0]
			if strings.Contains(entry, `"frozen"`) {
				if copying++; copying == callsBeforeMark {
					fault.mark()
				}
			}
			if !lost && copying >= callsBeforeMark+callsLost && strings.Contains(entry, when) {
				lost = true
				fault.lose()
			}
		}}
		must(0, statement("ALTER TABLE o MODIFY note VARCHAR(90)")(ctx, t, db, ""))(t)
		if got := sqlrun.Must(t, db, "SELECT * FROM o"); !lost || got != want {
			t.Fatalf("the fault came: %v; %d bytes of rows are left of %d", lost, len(got), len(want))
		}
		if state := tableState(t, db); !strings.Contains(state, "(90)") {
			t.Errorf("the change was not made: %s", state)
		}
	}
}

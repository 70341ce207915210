package servertest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// MasterSet is the name under which a test's Sentinel knows its primary.
const MasterSet = "main"

// promptReplication makes a primary serve a new replica at once, and show it as alive.
var promptReplication = []string{"--repl-diskless-sync-delay", "0", "--repl-ping-replica-period", "1"}

// StartPair starts a primary and its replica. They stop when the test ends.
func StartPair(t testing.TB) (primary, replica *Server) {
	t.Helper()
	primary, replica = StartRedis(t, promptReplication...), StartRedis(t, promptReplication...)
	replica.Follow(t, primary)
	return primary, replica
}

// Follow makes the server a replica, and waits until it confirms the primary's writes.
func (s *Server) Follow(t testing.TB, primary *Server) {
	t.Helper()
	s.Do(t, "REPLICAOF", "127.0.0.1", primary.Port())
	s.Await(t, "master_link_status:up", "INFO", "replication")
	primary.Await(t, "port="+s.Port()+",state=online", "INFO", "replication")
}

// Watched is a primary, its replica and their Sentinel, which belong to one test.
type Watched struct {
	// URL names the Sentinel and the master set.
	URL                        string
	Sentinel, Primary, Replica *Server
}

// StartSentinel starts a Watched. It stops when the test ends.
func StartSentinel(t testing.TB) *Watched {
	t.Helper()
	w := &Watched{}
	w.Primary, w.Replica = StartPair(t)
	var err error
	w.Sentinel, err = startRedis(func(s *Server) ([]string, error) {
		s.sentinel = true
		path := filepath.Join(s.process.dir, "sentinel.conf")
		text := fmt.Sprintf("sentinel monitor %[1]s 127.0.0.1 %s 1\nsentinel down-after-milliseconds %[1]s %[3]s\nsentinel failover-timeout %[1]s 10000\n",
			MasterSet, w.Primary.Port(), longNodeTimeout)
		return []string{path, "--sentinel"}, os.WriteFile(path, []byte(text), 0o600)
	})
	check(t, err)
	w.Sentinel.belongTo(t)
	w.URL = w.Sentinel.URL + "?master_set=" + MasterSet
	// A Sentinel that is kept from running would otherwise stand back for 30 s.
	w.Sentinel.Do(t, "SENTINEL", "DEBUG", "info-period", "200", "ping-period", "200", "publish-period", "200", "tilt-period", "100")
	w.awaitReplica(t)
	return w
}

func (w *Watched) awaitReplica(t testing.TB) {
	t.Helper()
	for _, text := range []string{"port:" + w.Replica.Port(), "master-link-status:ok", "flags:slave "} {
		w.Sentinel.Await(t, text, "SENTINEL", "REPLICAS", MasterSet)
	}
}

// FailOver kills the primary, waits until the Sentinel has promoted the replica, and
// starts it again as that one's replica.
func (w *Watched) FailOver(t testing.TB) {
	t.Helper()
	w.Primary.Kill()
	w.Sentinel.Do(t, "SENTINEL", "SET", MasterSet, "down-after-milliseconds", shortNodeTimeout)
	w.awaitSwitch(t)
	w.Sentinel.Do(t, "SENTINEL", "SET", MasterSet, "down-after-milliseconds", longNodeTimeout)
	w.Replica.Restart()
	w.awaitReplica(t)
}

// SwitchOver has the Sentinel swap the roles of the two servers, while both run.
func (w *Watched) SwitchOver(t testing.TB) {
	t.Helper()
	w.Sentinel.Await(t, "OK", "SENTINEL", "FAILOVER", MasterSet)
	w.AwaitSwitch(t)
}

// AwaitSwitch waits until a failover that has begun is over.
func (w *Watched) AwaitSwitch(t testing.TB) {
	t.Helper()
	w.awaitSwitch(t)
	w.awaitReplica(t)
}

func (w *Watched) awaitSwitch(t testing.TB) {
	t.Helper()
	w.Primary, w.Replica = w.Replica, w.Primary
	w.Sentinel.Await(t, " port:"+w.Primary.Port(), "SENTINEL", "MASTER", MasterSet)
}

package servertest

import (
	"slices"
	"strconv"
	"sync"
	"testing"
)

const (
	primaries, slots = 3, 16384
	// With the long node time-out a busy machine causes no failover. With the short
	// one, news spreads quickly.
	longNodeTimeout, shortNodeTimeout = "120000", "1000"
)

var sharedCluster = sync.OnceValues(func() ([]*Server, error) {
	return startCluster(primaries, func(s *Server) { share(s.process) })
})

// Cluster returns the URL of a Cluster of three primaries that the whole test
// binary shares.
func Cluster(t testing.TB) string {
	t.Helper()
	nodes, err := sharedCluster()
	check(t, err)
	return nodes[0].URL
}

// ReplicatedCluster is a Cluster that belongs to one test. Replicas[i] follows Primaries[i].
type ReplicatedCluster struct {
	URL                 string
	Primaries, Replicas []*Server
}

// StartCluster starts three primaries with a replica each. They stop when the test ends.
func StartCluster(t testing.TB) *ReplicatedCluster {
	t.Helper()
	nodes, err := startCluster(2*primaries, func(s *Server) { s.belongTo(t) })
	check(t, err)
	c := &ReplicatedCluster{URL: nodes[0].URL, Primaries: nodes[:primaries], Replicas: nodes[primaries:]}
	configure(t, nodes, "cluster-replica-no-failover", "yes", "cluster-node-timeout", shortNodeTimeout)
	for i, replica := range c.Replicas {
		replica.Await(t, "OK", "CLUSTER", "REPLICATE", c.Primaries[i].Do(t, "CLUSTER", "MYID"))
	}
	c.settle(t)
	return c
}

// settle waits until every node knows every replica, and then makes the nodes patient.
func (c *ReplicatedCluster) settle(t testing.TB) {
	t.Helper()
	nodes := slices.Concat(c.Primaries, c.Replicas)
	for _, replica := range c.Replicas {
		replica.Await(t, "master_link_status:up", "INFO", "replication")
		for _, node := range nodes {
			node.Await(t, " "+replica.Port()+" ", "CLUSTER", "SLOTS")
		}
	}
	for _, node := range nodes {
		node.Await(t, "cluster_slots_ok:"+strconv.Itoa(slots), "CLUSTER", "INFO")
		node.Do(t, "CONFIG", "SET", "cluster-node-timeout", longNodeTimeout, "cluster-replica-no-failover", "no")
	}
	for _, node := range nodes {
		node.Await(t, "cluster_state:ok", "CLUSTER", "INFO")
	}
}

// FailOver kills Primaries[i], waits until the others have elected its replica, and
// starts it again as that one's replica.
func (c *ReplicatedCluster) FailOver(t testing.TB, i int) {
	t.Helper()
	old, heir := c.Primaries[i], c.Replicas[i]
	others := slices.DeleteFunc(slices.Concat(c.Primaries, c.Replicas), func(s *Server) bool { return s == old || s == heir })
	old.Kill()
	configure(t, others, "cluster-replica-no-failover", "yes", "cluster-node-timeout", shortNodeTimeout)
	heir.Do(t, "CONFIG", "SET", "cluster-node-timeout", shortNodeTimeout)
	heir.Await(t, "role:master", "INFO", "replication")
	old.Restart()
	c.Primaries[i], c.Replicas[i] = heir, old
	c.settle(t)
}

// AwaitTakeover waits until Replicas[i], which was told to, has swapped roles with its primary.
func (c *ReplicatedCluster) AwaitTakeover(t testing.TB, i int) {
	t.Helper()
	c.Primaries[i], c.Replicas[i] = c.Replicas[i], c.Primaries[i]
	c.Replicas[i].Await(t, "role:slave", "INFO", "replication")
	c.settle(t)
}

func configure(t testing.TB, servers []*Server, settings ...string) {
	t.Helper()
	for _, s := range servers {
		s.Do(t, append([]string{"CONFIG", "SET"}, settings...)...)
	}
}

// startCluster gives the slots to the first three of n nodes.
func startCluster(n int, keep func(*Server)) ([]*Server, error) {
	var nodes []*Server
	for i := range n {
		s, err := startRedis(nodeArguments)
		if err != nil {
			return nil, err
		}
		keep(s)
		commands := [][]string{{"CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i + 1)}}
		if i < primaries {
			commands = append(commands, []string{"CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i * slots / primaries), strconv.Itoa((i+1)*slots/primaries - 1)})
		}
		for _, other := range nodes {
			commands = append(commands, []string{"CLUSTER", "MEET", "127.0.0.1", other.Port(), other.bus})
		}
		for _, command := range commands {
			if _, err := s.ask(command...); err != nil {
				return nil, err
			}
		}
		nodes = append(nodes, s)
	}
	for _, s := range nodes {
		if err := s.await("cluster_state:ok", "CLUSTER", "INFO"); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func nodeArguments(s *Server) ([]string, error) {
	// A node that has run before keeps its ports.
	if s.Addr == "" {
		port, err := freePort()
		if err != nil {
			return nil, err
		}
		s.bus = strconv.Itoa(port)
	}
	return append([]string{
		"--cluster-enabled", "yes", "--cluster-port", s.bus, "--cluster-node-timeout", longNodeTimeout,
		"--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no",
	}, promptReplication...), nil
}

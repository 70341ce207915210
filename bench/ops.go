package main

import (
	"slices"
	"strings"
	"testing"
)

// table is the data that an operation needs.
type table int

const (
	noTable table = iota
	userTable
	bookTable
	shopTable
)

// op is an operation, with the peers that it is compared with.
type op struct {
	name  string
	table table
	// targets has the least ratio wanted against each peer, or 0 for none.
	targets map[string]float64
}

type targets = map[string]float64

// The figures that come from loading the users, and not from turns of calls.
const (
	loadOp   = "load"
	memoryOp = "memory"
)

// ops are in the order of their turns: writes come after the reads of their table.
var ops = slices.Concat(keyOps, shopOps())

// keyOps use the Go API and the patterns.
var keyOps = []op{
	{"get", userTable, targets{"bare": 0.9, "handwritten": 1.3, "mariadb": 4}},
	{"unique", userTable, targets{"bare": 0.9, "handwritten": 2, "mariadb": 4}},
	{"top10", userTable, targets{"bare": 0.9, "handwritten": 1.7, "mariadb": 2}},
	{"cached", userTable, targets{"handwritten": 20, "mariadb": 60}},
	{"sqlget", userTable, targets{"bare": 0.7, "baredriver": 0}},
	{"login", userTable, targets{"bare": 0.9, "handwritten": 1.5, "mariadb": 3}},
	{"insert", userTable, targets{"bare": 0.9, "handwritten": 2, "mariadb": 2.2}},
	{"tags", bookTable, targets{"handwritten": 4, "mariadb": 2}},
	{"disjoint", bookTable, targets{"handwritten": 0, "mariadb": 0}},
	{"tagbits", bookTable, targets{"mariadb": 5}},
	{"lock", noTable, targets{"redsync": 1.3}},
	{"ratelimit", noTable, targets{"redis_rate": 1.3}},
	{"queue", noTable, targets{"asynq": 1.3}},
	{loadOp, userTable, targets{"bare": 0, "mariadb": 0}},
	{memoryOp, userTable, targets{"handwritten": 1.1}},
}

// shopReads and shopWrites are the SQL of an application that was written for MySQL.
var (
	shopReads = []op{
		shopOp("bykey", 3), shopOp("byunique", 2.5), shopOp("newest", 2.5), shopOp("join", 2), shopOp("range", 2),
		shopOp("sum", 2), shopOp("filter", 2), shopOp("like", 1.5), shopOp("group", 2),
	}
	shopWrites = []op{
		shopWrite("add", 2), shopWrite("guarded", 3), shopWrite("purchase", 1.2), shopWrite("checkout", 1), shopWrite("hotcheckout", 1),
	}
)

// shopOp has the same peers for reads and writes, so that their rows stay alike.
func shopOp(name string, target float64) op {
	return op{name, shopTable, targets{"mariadb": target, noResident: 0}}
}

// shopWrite also has the bare commands, which no read is compared with.
func shopWrite(name string, target float64) op {
	o := shopOp(name, target)
	o.targets["bare"] = 0
	return o
}

func (o op) isAmidWrites() bool { return strings.HasSuffix(o.name, amidWrites) }

func shopOps() []op {
	var mixed []op
	for _, read := range shopReads {
		mixed = append(mixed, shopOp(read.name+amidWrites, 0))
	}
	return slices.Concat(shopReads, mixed, shopWrites)
}

// grown names the peer that is relkey with more rows. Against it the ratio is how
// much the time of a call grows, and the target is the most that is wanted.
const (
	grown        = "grown"
	growthTarget = 1.5
)

// rivals has the way to start each peer.
var rivals = []struct {
	name  string
	start func(testing.TB, workload) *peer
}{
	{"bare", startBare},
	{"baredriver", startBareDriver},
	{"handwritten", startHandwritten},
	{"mariadb", startSQL},
	{noResident, startWithoutResidentRows},
	{"redsync", startRedsync},
	{"redis_rate", startRedisRate},
	{"asynq", startAsynq},
}

func opNames(ops []op) (names []string) {
	for _, o := range ops {
		names = append(names, o.name)
	}
	return names
}

func peerNames() (names []string) {
	for _, r := range rivals {
		names = append(names, r.name)
	}
	return names
}

// compares reports whether the peer takes part in the operation.
func (o op) compares(peer string) bool {
	_, listed := o.targets[peer]
	grows := (o.table == userTable || o.table == bookTable) && o.name != loadOp
	return listed || peer == "relkey" || peer == grown && grows
}

// among returns the peers that take part in the operation.
func (o op) among(peers []*peer) []*peer {
	return slices.DeleteFunc(slices.Clone(peers), func(p *peer) bool { return !o.compares(p.name) })
}

func (o op) timed() bool { return o.name != loadOp && o.name != memoryOp }

// callers is the number of callers at which the operation's targets apply.
func (o op) callers() int {
	switch name := strings.TrimSuffix(o.name, amidWrites); {
	case name == "like" || name == "group":
		return 1
	case o.table == shopTable:
		return shopCallers
	}
	return targetCallers
}

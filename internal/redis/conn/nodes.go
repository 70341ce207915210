package conn

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

// Node is one server of a Conn, for the commands that no key routes.
type Node struct {
	conn   *Conn
	client rueidis.Client
	// Addr names the server in messages.
	Addr string
	// route, if set, is a key that chooses the server.
	route string
}

// PrimaryOf returns the server that holds a key, also after a failover.
func (c *Conn) PrimaryOf(key string) Node {
	return Node{conn: c, client: c.client, Addr: c.addr, route: key}
}

// Primaries returns the servers that hold the keys: one, except on Cluster.
func (c *Conn) Primaries(ctx context.Context) ([]Node, error) {
	if !c.Cluster() {
		return []Node{c.PrimaryOf("")}, nil
	}
	// The shard map has no replica, and no failed primary whose slots have been taken over.
	reply, err := c.Read(ctx, c.B().ClusterSlots().Build())
	if err != nil {
		return nil, err
	}
	ranges, _ := reply.ToArray()
	ids := map[string]bool{}
	for _, slots := range ranges {
		if fields, _ := slots.ToArray(); len(fields) > 2 {
			if primary, _ := fields[2].ToArray(); len(primary) > 2 {
				id, _ := primary[2].ToString()
				ids[id] = true
			}
		}
	}
	var nodes []Node
	clients := c.client.Nodes()
	for _, addr := range slices.Sorted(maps.Keys(clients)) {
		node := Node{conn: c, client: clients[addr], Addr: addr}
		replies, failure := node.Read(ctx, c.B().ClusterMyid().Build())
		if id, _ := replies[0].ToString(); ids[id] {
			delete(ids, id)
			nodes = append(nodes, node)
		} else if failure != nil {
			err = failure
		}
	}
	if len(ids) == 0 {
		return nodes, nil
	} else if err == nil {
		err = fault.New(fault.ErrConflict, "%s: the Cluster has a primary that this client does not know yet; try again", c.addr)
	}
	return nil, err
}

// Read is Conn.ReadMany on this server.
func (n Node) Read(ctx context.Context, cmds ...rueidis.Completed) ([]rueidis.RedisMessage, error) {
	for i := 0; n.route != "" && i < len(cmds); i++ {
		cmds[i] = cmds[i].SetSlot(n.route)
	}
	return n.conn.readFrom(ctx, n.client, cmds)
}

// Info returns the fields of some sections of INFO. With an error there are none.
func (n Node) Info(ctx context.Context, sections ...string) (map[string]string, error) {
	replies, err := n.Read(ctx, n.conn.B().Info().Section(sections...).Build())
	if err != nil {
		return map[string]string{}, err
	}
	info, _ := replies[0].ToString()
	return InfoFields(info), nil
}

// InfoFields parses a reply to INFO.
func InfoFields(info string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(info) {
		name, text, found := strings.Cut(strings.TrimSpace(line), ":")
		if found {
			fields[name] = text
		}
	}
	return fields
}

// Scan yields the pages of a SCAN for a glob, and for a Redis type unless that is empty.
// count is how many keys a page looks at. An error ends the sequence.
func (n Node) Scan(ctx context.Context, glob, redisType string, count int64) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for page := (rueidis.ScanEntry{}); ; {
			scan := n.conn.B().Scan().Cursor(page.Cursor).Match(glob).Count(count)
			var cmd rueidis.Completed
			if redisType != "" {
				cmd = scan.Type(redisType).Build()
			} else {
				cmd = scan.Build()
			}
			replies, err := n.Read(ctx, cmd)
			page, _ = replies[0].AsScanEntry()
			if !yield(page.Elements, err) || page.Cursor == 0 {
				return
			}
		}
	}
}

// WholeScan calls scan, which goes through a SCAN of the node, until one server process
// has answered all of it. After a restart or a failover a cursor stands for another
// place, and the rest of the SCAN would miss keys.
func (n Node) WholeScan(ctx context.Context, scan func() error) error {
	if n.conn.Embedded() {
		return scan()
	}
	if denied, err := n.denied(ctx, "INFO"); err != nil || len(denied) > 0 {
		return scan()
	}
	// A server that does not tell its run_id passes for the same one.
	before, _ := n.Info(ctx, "server")
	for {
		if err := scan(); err != nil {
			return err
		}
		after, _ := n.Info(ctx, "server")
		if after["run_id"] == before["run_id"] {
			return ctx.Err()
		}
		before = after
	}
}

package conn

import (
	"context"
	"maps"
	"slices"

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

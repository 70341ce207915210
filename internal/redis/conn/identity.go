package conn

import "context"

// WholeScan calls scan, which goes through a SCAN of the node, until one server process
// has answered all of it. After a restart or a failover a cursor stands for another
// place, and the rest of the SCAN would miss keys.
func (n Node) WholeScan(ctx context.Context, scan func() error) error {
	if n.conn.Embedded() || !n.allowsInfo(ctx) {
		return scan()
	}
	before := n.runID(ctx)
	for {
		if err := scan(); err != nil {
			return err
		}
		after := n.runID(ctx)
		if after == before {
			return ctx.Err()
		}
		before = after
	}
}

// allowsInfo asks first, since a denied command would be noted in the server's ACL log.
func (n Node) allowsInfo(ctx context.Context) bool {
	replies, err := n.Read(ctx, n.conn.B().EvalRo().Script(rightsSource).Numkeys(0).Arg("INFO").Build())
	if err != nil {
		return false
	}
	denied, _ := replies[0].AsStrSlice()
	return len(denied) == 0
}

// runID returns what tells a server process from any other, or "" if the server does not say.
func (n Node) runID(ctx context.Context) string {
	replies, err := n.Read(ctx, n.conn.B().Info().Section("server").Build())
	if err != nil {
		return ""
	}
	info, _ := replies[0].ToString()
	return InfoFields(info)["run_id"]
}

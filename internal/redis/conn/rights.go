package conn

import (
	"context"
	_ "embed" // For the script.
)

//go:embed rights.lua
var rightsSource string

var rightsScript = NewReadScript(rightsSource)

// Denied returns the names, in lower case, of the commands that this user may not run.
// Each command is given with enough arguments for the ACL to judge it, parted by
// spaces, and with K for the key. None of them is run.
func (c *Conn) Denied(ctx context.Context, key string, commands []string) ([]string, error) {
	if c.Embedded() {
		return nil, nil
	}
	reply, err := c.Run(ctx, rightsScript, []string{key}, commands)
	if err != nil {
		return nil, err
	}
	return reply.AsStrSlice()
}

// denied is Conn.Denied on one node, for commands without keys. Asking first keeps a
// command that would be refused out of the server's ACL log.
func (n Node) denied(ctx context.Context, commands ...string) ([]string, error) {
	replies, err := n.Read(ctx, n.conn.B().EvalRo().Script(rightsSource).Numkeys(0).Arg(commands...).Build())
	if err != nil {
		return nil, err
	}
	return replies[0].AsStrSlice()
}

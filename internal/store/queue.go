package store

import (
	"context"
	"slices"

	"github.com/redis/rueidis"
)

type queue struct{}

func (v *View) submit(ctx context.Context, s *script, b *batch) (rueidis.RedisMessage, error) {
	reply, err := v.conn.Run(ctx, s.Script, v.guards, slices.Concat(s.revisions, b.args))
	if err != nil {
		return reply, err
	}
	replies, err := reply.ToArray()
	if err != nil {
		return reply, err
	}
	return replies[0], nil
}

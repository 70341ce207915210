package read

import (
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// source is a Reader as its cursors see it.
type source Reader

func (s *source) Keys(t *schema.Table) *keys.Table { return s.rows.view.Keys(t) }

// Send takes one round trip for each batch of requests, whatever their tables and partitions.
func (s *source) Send(requests []index.Request) (replies []rueidis.RedisMessage, err error) {
	for batch := range slices.Chunk(requests, index.PipelineSize) {
		var tables []*schema.Table
		var checks []store.SizeCheck
		built := make([]rueidis.Completed, len(batch))
		for i, request := range batch {
			built[i] = request.Build(s.Conn.B())
			if i == 0 || request.Table != batch[i-1].Table {
				tables = append(tables, request.Table)
			}
			checks = s.appendCheck(checks, request.Table, request.Index)
		}
		got, err := s.read(tables, checks, built...)
		if err != nil || len(got) == len(requests) {
			return got, err
		}
		replies = append(replies, got...)
	}
	return replies, nil
}

func (s *source) Check(parts []*schema.Table, ix *schema.Index) error {
	var checks []store.SizeCheck
	for _, part := range parts {
		checks = s.appendCheck(checks, part, ix)
	}
	_, err := s.read(parts, checks)
	return err
}

func (s *source) read(tables []*schema.Table, checks []store.SizeCheck, cmds ...rueidis.Completed) ([]rueidis.RedisMessage, error) {
	if err := (*Reader)(s).beforeRead(); err != nil {
		return nil, err
	}
	return s.stored.ReadChecked(s.Ctx, tables, checks, cmds...)
}

func (s *source) CountAtOnce(requests []index.Request) ([]int, error) {
	commands := make([]store.Command, len(requests))
	for i, request := range requests {
		commands[i] = request.Words()
	}
	return s.stored.CountAtOnce(s.Ctx, requests[0].Table, commands)
}

func (s *source) History(part *schema.Table) *index.History { return s.stored.Past(part).History() }

func (s *source) Footprint(part *schema.Table) *index.Footprint {
	if s.rows.tx == nil {
		return nil
	}
	return s.rows.tx.Footprint(part)
}

// appendCheck adds the check that an index is whole, unless the statement has made it already.
func (s *source) appendCheck(checks []store.SizeCheck, t *schema.Table, ix *schema.Index) []store.SizeCheck {
	if ix == nil {
		return checks
	}
	check, ok := s.rows.view.Reader().SizeCheckFor(t, ix)
	if !ok || slices.Contains(s.checked, check) {
		return checks
	}
	s.checked = append(s.checked, check)
	return append(checks, check)
}

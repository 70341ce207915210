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

func (s *source) Keys(t *schema.Table) *keys.Table { return s.rows.stored.Keys(t) }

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
		got, err := s.rows.stored.ReadChecked(s.Ctx, tables, checks, built...)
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
	_, err := s.rows.stored.ReadChecked(s.Ctx, parts, checks)
	return err
}

// appendCheck adds the check that an index is whole, unless the statement has made it already.
func (s *source) appendCheck(checks []store.SizeCheck, t *schema.Table, ix *schema.Index) []store.SizeCheck {
	if ix == nil {
		return checks
	}
	check, ok := s.rows.stored.SizeCheckFor(t, ix)
	if !ok || slices.Contains(s.checked, check) {
		return checks
	}
	s.checked = append(s.checked, check)
	return append(checks, check)
}

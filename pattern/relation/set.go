package relation

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Set is the ids at the other end of one id's links, in one direction. Get one
// from Relation.From or Relation.To. It holds no data: each call reads afresh.
type Set struct {
	relation *Relation
	id       string
	inward   bool
}

// Link is a member of a Set.
type Link struct {
	ID string
	// Since is when the link was made, by the server's clock.
	Since time.Time
}

// Count returns the size of the set.
func (s Set) Count(ctx context.Context) (_ int64, err error) {
	ctx, call := s.owner().Begin(ctx, "Count")
	defer call.End(&err)
	h, err := s.handle()
	if err != nil {
		return 0, err
	}
	return h.Integer(s.relation.read(ctx, h.Conn.B().Zcard().Key(s.key()).Build()))
}

// Contains reports, for each of up to 1,000 ids, whether it is in the set.
func (s Set) Contains(ctx context.Context, ids ...string) (_ []bool, err error) {
	ctx, call := s.owner().Begin(ctx, "Contains")
	defer call.End(&err)
	h, err := s.handle(check.Batch("ids", len(ids)))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	reply, err := s.relation.read(ctx, h.Conn.B().Zmscore().Key(s.key()).Member(ids...).Build())
	if err != nil {
		return nil, err
	}
	scores, err := reply.ToArray()
	found := make([]bool, len(scores))
	for i := range scores {
		found[i] = !scores[i].IsNil()
	}
	return found, h.Wrap(err)
}

// Page returns up to limit links after the newest offset, newest first.
func (s Set) Page(ctx context.Context, offset, limit int) (_ []Link, err error) {
	ctx, call := s.owner().Begin(ctx, "Page")
	defer call.End(&err)
	h, err := s.handle(check.Page(offset, limit))
	if err != nil {
		return nil, err
	}
	return s.read(ctx, h.Conn.B().Zrevrange().Key(s.key()).Start(int64(offset)).Stop(int64(offset+limit-1)).Withscores().Build())
}

// All yields every link, newest first, reading in pages. A link that exists
// throughout is yielded exactly once. An error ends the sequence.
func (s Set) All(ctx context.Context) iter.Seq2[Link, error] {
	return base.WalkObserved(ctx, s.owner(), "All", func(ctx context.Context, yield func([]Link) bool) error {
		return s.pages(ctx, func(links []Link) (bool, error) { return yield(links), nil })
	})
}

// Clear deletes the set's links at both ends, atomically in pages of 1,000. To
// forget an id altogether, clear its From and its To.
func (s Set) Clear(ctx context.Context) (err error) {
	ctx, call := s.owner().Begin(ctx, "Clear")
	defer call.End(&err)
	return s.pages(ctx, func(links []Link) (bool, error) {
		_, err := s.remove(ctx, idsOf(links))
		return true, err
	})
}

// pages visits the set's non-empty pages until visit returns false or an error.
func (s Set) pages(ctx context.Context, visit func([]Link) (bool, error)) error {
	h, err := s.handle()
	if err != nil {
		return err
	}
	for before := "+inf"; ; {
		links, err := s.read(ctx, h.Conn.B().Zrevrangebyscore().Key(s.key()).Max(before).Min("-inf").
			Withscores().Limit(0, check.MaxBatch).Build())
		if err != nil || len(links) == 0 {
			return err
		}
		before = "(" + strconv.FormatInt(links[len(links)-1].Since.UnixMicro(), 10)
		if more, err := visit(links); err != nil || !more || len(links) < check.MaxBatch {
			return err
		}
	}
}

func (s Set) read(ctx context.Context, command rueidis.Completed) ([]Link, error) {
	reply, err := s.relation.read(ctx, command)
	if err != nil {
		return nil, err
	}
	scores, err := reply.AsZScores()
	links := make([]Link, len(scores))
	for i, score := range scores {
		links[i] = Link{ID: score.Member, Since: time.UnixMicro(int64(score.Score))}
	}
	return links, s.relation.h.Wrap(err)
}

func (s Set) remove(ctx context.Context, others []string) (int64, error) {
	keys := []string{s.key()}
	for _, other := range others {
		keys = append(keys, Set{relation: s.relation, id: other, inward: !s.inward}.key())
	}
	return s.relation.run(ctx, removeScript, keys, append([]string{s.id}, others...)...)
}

// handle returns the relation's handle, unless s or one of checks is wrong.
func (s Set) handle(checks ...error) (*base.Handle, error) {
	if s.relation == nil {
		return nil, fault.New(fault.ErrInvalid, "relation: a Set must come from From or To")
	}
	return s.relation.h, s.relation.h.Check(check.NotEmpty("id", s.id), cmp.Or(checks...))
}

// owner is nil for the zero Set.
func (s Set) owner() *base.Handle {
	if s.relation == nil {
		return nil
	}
	return s.relation.h
}

func (s Set) key() string {
	side := "from"
	if s.relation.kind == Friends {
		side = "with"
	} else if s.inward {
		side = "to"
	}
	return s.relation.h.Tag().Key(side, s.id)
}

func idsOf(links []Link) []string {
	ids := make([]string, len(links))
	for i, link := range links {
		ids[i] = link.ID
	}
	return ids
}

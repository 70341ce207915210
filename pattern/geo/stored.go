package geo

import (
	"context"
	"embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/geosearch"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// maxStored is the most hits in a stored result.
const maxStored = 10_000

//go:embed lua/*.lua
var lua embed.FS

var (
	storeScript  = base.Script(lua, "store")
	storedScript = base.ReadScript(lua, "stored")
)

// Store searches as Nearest does, for up to 10,000 hits, and keeps them for ttl
// under the name result, in place of any before. It returns how many there are.
// Pages of a stored result stay the same while members move.
func (x *Index) Store(ctx context.Context, result string, area Area, limit int, ttl time.Duration) (_ int, err error) {
	ctx, call := x.h.Begin(ctx, "Store")
	defer call.End(&err)
	if err := x.h.Check(check.NotEmpty("result", result), check.Positive("limit", limit), check.Positive("ttl", ttl)); err != nil {
		return 0, err
	}
	if limit > maxStored {
		return 0, x.h.Errorf(fault.ErrLimit, "limit: a stored result holds at most %d, got %d", maxStored, limit)
	}
	hits, err := x.nearest(ctx, area, limit)
	if err != nil {
		return 0, err
	}
	args := []string{base.Millis(ttl)}
	for _, hit := range hits {
		args = append(args, fmt.Sprintf("%d %v %s", hit.Point.inner().Score(), float64(hit.Distance), hit.Member))
	}
	if _, err := x.h.Run(ctx, storeScript, []string{x.h.Tag(result).Key()}, args...); err != nil {
		return 0, err
	}
	return len(hits), nil
}

// Stored returns up to limit hits of a stored result after offset. A result that
// was never stored, or has expired, is an ErrNotFound.
func (x *Index) Stored(ctx context.Context, result string, offset, limit int) (_ []Hit, err error) {
	ctx, call := x.h.Begin(ctx, "Stored")
	defer call.End(&err)
	if err := x.h.Check(check.NotEmpty("result", result), check.Page(offset, limit)); err != nil {
		return nil, err
	}
	reply, err := x.h.Run(ctx, storedScript, []string{x.h.Tag(result).Key()}, strconv.Itoa(offset+1), strconv.Itoa(offset+limit))
	if err != nil {
		return nil, err
	}
	if reply.IsNil() {
		return nil, x.h.Errorf(fault.ErrNotFound, "result %q is not stored, or has expired", result)
	}
	lines, err := reply.AsStrSlice()
	if err != nil {
		return nil, x.h.Wrap(err)
	}
	hits := make([]Hit, len(lines))
	for i, line := range lines {
		var score uint64
		parts := strings.SplitN(line, " ", 3)
		if _, err := fmt.Sscan(line, &score, &hits[i].Distance); err != nil || len(parts) < 3 {
			return nil, x.h.Errorf(fault.ErrDamaged, "result %q holds %q, which is no hit", result, line)
		}
		hits[i].Member, hits[i].Point = parts[2], pointOf(geosearch.At(score))
	}
	return hits, nil
}

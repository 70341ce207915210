// Package lottery draws winners from a pool of entrants, and records each draw.
//
// A draw has a name and happens once: repeating it, after a lost reply or from
// another process, returns the recorded winners. Every entrant in the pool has
// the same chance. The randomness comes from crypto/rand in the calling process,
// because Redis's own random choice is neither uniform nor unpredictable.
package lottery

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// ErrTooFew means that the pool is smaller than the number of winners asked for.
// Nothing was drawn or recorded.
var ErrTooFew = errors.New("too few entrants")

//go:embed lua/*.lua
var lua embed.FS

var (
	enterScript  = base.Script(lua, "enter")
	leaveScript  = base.Script(lua, "leave")
	drawScript   = base.Script(lua, "draw")
	resultScript = base.ReadScript(lua, "result")
)

// Options configures a Lottery.
type Options struct {
	// KeepWinners leaves winners in the pool, so that they can win later draws
	// too. By default they leave it and cannot enter again.
	KeepWinners bool
	// TTL removes the entrants and the records this long after the last new entry
	// or draw. Zero keeps them.
	TTL time.Duration
}

// Result is the record of a draw.
type Result struct {
	// Winners are distinct, in the order in which they were drawn.
	Winners []string
	// Entrants is the size of the pool that they were drawn from.
	Entrants int64
	// At is when the draw happened, by the server's clock.
	At time.Time
}

// Lottery is one pool of entrants and its draws.
type Lottery struct {
	h               *base.Handle
	opts            Options
	entrants, draws string
}

// New returns the lottery called name.
func New(db *relkey.DB, name string, opts Options) (*Lottery, error) {
	h, err := base.New(db, "lottery", name, check.NotNegative("TTL", opts.TTL))
	if err != nil {
		return nil, err
	}
	return &Lottery{h: h, opts: opts, entrants: h.Tag().Key("entrants"), draws: h.Tag().Key("draws")}, nil
}

// Enter adds an entrant to the pool, and reports false if they entered before.
func (l *Lottery) Enter(ctx context.Context, entrant string) (_ bool, err error) {
	ctx, call := l.h.Begin(ctx, "Enter")
	defer call.End(&err)
	if err := l.h.CheckStore(ctx, check.NotEmpty("entrant", entrant)); err != nil {
		return false, err
	}
	entered, err := l.h.RunInt(ctx, enterScript, l.keys(), base.Millis(l.opts.TTL), entrant)
	return entered == 1, err
}

// Leave takes an entrant out of the pool, and reports whether they were in it.
// They may enter again.
func (l *Lottery) Leave(ctx context.Context, entrant string) (_ bool, err error) {
	ctx, call := l.h.Begin(ctx, "Leave")
	defer call.End(&err)
	if err := l.h.Check(check.NotEmpty("entrant", entrant)); err != nil {
		return false, err
	}
	left, err := l.h.RunInt(ctx, leaveScript, []string{l.entrants}, entrant)
	return left == 1, err
}

// Entered reports whether an entrant is in the pool, or left it by winning.
func (l *Lottery) Entered(ctx context.Context, entrant string) (_ bool, err error) {
	ctx, call := l.h.Begin(ctx, "Entered")
	defer call.End(&err)
	if err := l.h.Check(check.NotEmpty("entrant", entrant)); err != nil {
		return false, err
	}
	scores, err := l.h.ReadStrings(ctx, l.h.Conn.B().Arbitrary("ZMSCORE").Keys(l.entrants).Args(entrant).ReadOnly())
	return err == nil && scores[0] != "", err
}

// Count returns the size of the pool.
func (l *Lottery) Count(ctx context.Context) (_ int64, err error) {
	ctx, call := l.h.Begin(ctx, "Count")
	defer call.End(&err)
	return l.h.ReadInt(ctx, l.h.Conn.B().Zcount().Key(l.entrants).Min("0").Max("0").Build())
}

// Page returns up to limit entrants of the pool after offset, in byte order.
func (l *Lottery) Page(ctx context.Context, offset, limit int) (_ []string, err error) {
	ctx, call := l.h.Begin(ctx, "Page")
	defer call.End(&err)
	if err := l.h.Check(check.Page(offset, limit)); err != nil {
		return nil, err
	}
	// By rank, because the offset of a range by score costs a step per member.
	reply, err := l.h.Read(ctx, l.h.Conn.B().Zrange().Key(l.entrants).
		Min(strconv.Itoa(offset)).Max(strconv.Itoa(offset+limit-1)).Withscores().Build())
	if err != nil {
		return nil, err
	}
	members, err := reply.AsZScores()
	var pool []string
	for _, m := range members {
		if m.Score == 0 {
			pool = append(pool, m.Member)
		}
	}
	return pool, l.h.Wrap(err)
}

// Draw picks n winners, at most 1,000, and records them under the name draw. If
// that draw has happened, it returns the record, or an ErrConflict if the record
// has another number of winners. So it is safe to repeat after any error.
func (l *Lottery) Draw(ctx context.Context, draw string, n int) (_ Result, err error) {
	ctx, call := l.h.Begin(ctx, "Draw")
	defer call.End(&err)
	if err := l.h.CheckStore(ctx, check.NotEmpty("draw", draw), check.Positive("n", n), check.Batch("n", n)); err != nil {
		return Result{}, err
	}
	args := []string{base.Millis(l.opts.TTL), draw, strconv.FormatBool(l.opts.KeepWinners)}
	reply, err := l.h.Run(ctx, drawScript, l.keys(), append(args, randomNumbers(n)...)...)
	if err != nil {
		return Result{}, err
	}
	if reply.IsInt64() {
		pool, _ := reply.AsInt64()
		return Result{}, l.h.Errorf(ErrTooFew, "draw %q needs %d entrants, the pool has %d", draw, n, pool)
	}
	result, err := l.parse(draw, reply)
	if err == nil && len(result.Winners) != n {
		return Result{}, l.h.Errorf(fault.ErrConflict, "draw %q has happened, with %d winners and not %d", draw, len(result.Winners), n)
	}
	return result, err
}

// Result returns the record of a draw, or an ErrNotFound if it has not happened.
func (l *Lottery) Result(ctx context.Context, draw string) (_ Result, err error) {
	ctx, call := l.h.Begin(ctx, "Result")
	defer call.End(&err)
	if err := l.h.Check(check.NotEmpty("draw", draw)); err != nil {
		return Result{}, err
	}
	reply, err := l.h.Run(ctx, resultScript, []string{l.draws}, draw)
	if err != nil {
		return Result{}, err
	}
	if reply.IsNil() {
		return Result{}, l.h.Errorf(fault.ErrNotFound, "draw %q has not happened", draw)
	}
	return l.parse(draw, reply)
}

// Clear deletes the entrants and the records.
func (l *Lottery) Clear(ctx context.Context) (err error) {
	ctx, call := l.h.Begin(ctx, "Clear")
	defer call.End(&err)
	return l.h.Unlink(ctx, l.keys()...)
}

func (l *Lottery) keys() []string { return []string{l.entrants, l.draws} }

// parse reads what recorded() in record.lua returns.
func (l *Lottery) parse(draw string, reply rueidis.RedisMessage) (Result, error) {
	texts, err := reply.AsStrSlice()
	if err != nil {
		return Result{}, l.h.Wrap(err)
	}
	var n int
	var entrants, at int64
	if _, err := fmt.Sscan(texts[0], &n, &entrants, &at); err != nil || n != len(texts)-1 {
		return Result{}, l.h.Errorf(fault.ErrDamaged, "the record of draw %q is not whole", draw)
	}
	return Result{Winners: texts[1:], Entrants: entrants, At: time.UnixMilli(at)}, nil
}

// randomNumbers returns n numbers of 53 bits, the most that a script holds
// exactly. Reducing one to a pool of a billion biases it by about 1 in 10^7.
func randomNumbers(n int) []string {
	numbers := make([]string, n)
	for i := range numbers {
		var b [8]byte
		_, _ = rand.Read(b[:]) // It never fails.
		numbers[i] = strconv.FormatUint(binary.BigEndian.Uint64(b[:])>>11, 10)
	}
	return numbers
}

// Package leaderboard ranks members by score, for all time or per period.
//
// Each call is atomic and takes one round trip, so the ranks in an answer agree
// with each other. Scores are float64. They stay within ±(2^53 − 1), where every
// whole number is exact: a call that would leave that range is refused.
package leaderboard

import (
	"context"
	"embed"
	"math"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
	"github.com/relkey/relkey/pattern/internal/period"
)

const maxScore = 1<<53 - 1

// What a script replies in place of entries.
const (
	otherTies  = -1
	outOfRange = -2
	pastKeep   = -3
)

//go:embed lua/*.lua
var lua embed.FS

var (
	writeScript  = base.Script(lua, "write")
	removeScript = base.Script(lua, "remove")
	clearScript  = base.Script(lua, "clear")
	readScript   = base.ReadScript(lua, "read")
)

// Ties says how equal scores are ranked.
type Ties int

// The tie policies, with the ranks that they give to 101, 100, 100 and 99.
const (
	// Shared gives 1, 2, 2, 4, as in sport.
	Shared Ties = iota
	// Dense gives 1, 2, 2, 3.
	Dense
	// Earliest gives 1, 2, 3, 4: whoever reached the score first is ahead.
	Earliest
)

// Options configures a Board. A board that has members refuses other Ties, another
// order and another Location with relkey.ErrSchema.
type Options struct {
	// Ties is Shared by default.
	Ties Ties
	// LowestFirst ranks the lowest score first, as for lap times.
	LowestFirst bool
	// Period starts a new board at each of its edges. The default is all time.
	// Each Period of a name has boards of its own.
	Period pattern.Period
	// Location is the time zone of the periods. The default is UTC.
	Location *time.Location
	// Keep removes a period's board this long after the period ends. Zero keeps it.
	Keep time.Duration
}

// Entry is a member's place on a board.
type Entry struct {
	Member string
	Score  float64
	// Rank starts at 1.
	Rank int64
}

// Board is one ranking. With a Period, it is that of the current period.
type Board struct {
	h        *base.Handle
	opts     Options
	calendar period.Calendar
	// at is the time that picks the period, or nil for the server's.
	at *time.Time
}

// New returns the board called name.
func New(db *relkey.DB, name string, opts Options) (*Board, error) {
	calendar, err := period.New(opts.Period, opts.Location)
	h, err := base.New(db, "leaderboard", name, err,
		check.That(Shared <= opts.Ties && opts.Ties <= Earliest, "Ties must be Shared, Dense or Earliest, got %d", opts.Ties),
		check.NotNegative("Keep", opts.Keep),
		check.That(opts.Keep == 0 || opts.Period != pattern.AllTime, "Keep needs a Period"))
	if err != nil {
		return nil, err
	}
	return &Board{h: h, opts: opts, calendar: calendar}, nil
}

// At returns the board of the period that holds t. If that is no longer kept, a
// write to it fails with ErrInvalid.
func (b *Board) At(t time.Time) *Board {
	view := *b
	view.at = &t
	return &view
}

// Set gives a member a score and returns its entry.
func (b *Board) Set(ctx context.Context, member string, score float64) (_ Entry, err error) {
	ctx, call := b.h.Begin(ctx, "Set")
	defer call.End(&err)
	return b.write(ctx, "set", member, "score", score)
}

// Add adds delta to a member's score, which starts at zero, and returns its entry.
func (b *Board) Add(ctx context.Context, member string, delta float64) (_ Entry, err error) {
	ctx, call := b.h.Begin(ctx, "Add")
	defer call.End(&err)
	return b.write(ctx, "add", member, "delta", delta)
}

// KeepBest is Set, unless the member has a score that is as good.
func (b *Board) KeepBest(ctx context.Context, member string, score float64) (_ Entry, err error) {
	ctx, call := b.h.Begin(ctx, "KeepBest")
	defer call.End(&err)
	return b.write(ctx, "best", member, "score", score)
}

// Remove takes a member off the board and reports whether it was on it.
func (b *Board) Remove(ctx context.Context, member string) (_ bool, err error) {
	ctx, call := b.h.Begin(ctx, "Remove")
	defer call.End(&err)
	if err := b.h.Check(check.NotEmpty("member", member)); err != nil {
		return false, err
	}
	removed, err := b.h.Integer(b.run(ctx, removeScript, member))
	return removed == 1, err
}

// Clear deletes the board: with a Period, that of one period.
func (b *Board) Clear(ctx context.Context) (err error) {
	ctx, call := b.h.Begin(ctx, "Clear")
	defer call.End(&err)
	_, err = b.run(ctx, clearScript)
	return err
}

func (b *Board) write(ctx context.Context, how, member, arg string, n float64) (Entry, error) {
	if err := b.h.Check(check.NotEmpty("member", member), check.Finite(arg, n)); err != nil {
		return Entry{}, err
	}
	if math.Abs(n) > maxScore {
		return Entry{}, b.h.Errorf(fault.ErrLimit, "%s %v is beyond ±%d, where whole numbers are exact", arg, n, int64(maxScore))
	}
	if err := b.h.CheckStore(ctx); err != nil {
		return Entry{}, err
	}
	entries, err := b.entries(b.run(ctx, writeScript, how, member, formatScore(n)))
	if err != nil {
		return Entry{}, err
	}
	return entries[0], nil
}

// run runs a script with the keys and the first arguments that board.lua names.
func (b *Board) run(ctx context.Context, script *conn.Script, args ...string) (rueidis.RedisMessage, error) {
	var span period.Span
	reply, err := b.h.RunAt(ctx, script, b.calendar, b.at, func(s period.Span) ([]string, []string) {
		span = s
		tag := b.h.Tag()
		if s.Label != "" {
			tag = b.h.Tag(s.Label)
		}
		ties := [...]string{"shared", "dense", "earliest"}[b.opts.Ties]
		options := base.StoredOptions{Key: tag.Key("options"), Text: b.describe(s)}
		first := []string{ties, strconv.FormatBool(b.opts.LowestFirst), base.KeepUntil(s, b.opts.Keep)}
		return options.AddTo([]string{tag.Key(), tag.Key("scores"), tag.Key("stamps")}, append(first, args...))
	})
	if err == nil && reply.IsInt64() {
		switch code, _ := reply.AsInt64(); code {
		case otherTies:
			err = b.h.Errorf(fault.ErrSchema, "the board was filled under other Ties; use those, or Clear it")
		case outOfRange:
			err = b.h.Errorf(fault.ErrLimit, "the score would pass ±%d, where whole numbers are exact", int64(maxScore))
		case pastKeep:
			err = b.h.PastKeep(span)
		}
	}
	return reply, err
}

// describe returns the options of one period's board as they are stored. The time
// zone is given by its offset at the start of the period.
func (b *Board) describe(span period.Span) string {
	text := "LowestFirst " + strconv.FormatBool(b.opts.LowestFirst)
	if span.Label == "" {
		return text
	}
	return text + ", Location UTC" + span.Start.Format("-07:00")
}

// entries reads what slice() in board.lua returns.
func (b *Board) entries(reply rueidis.RedisMessage, err error) ([]Entry, error) {
	texts, err := b.h.Strings(reply, err)
	entries := make([]Entry, len(texts)/3)
	for i := 0; err == nil && i < len(entries); i++ {
		e := &entries[i]
		e.Member = texts[3*i]
		if e.Score, err = strconv.ParseFloat(texts[3*i+1], 64); err == nil {
			e.Rank, err = strconv.ParseInt(texts[3*i+2], 10, 64)
		}
	}
	return entries, b.h.Wrap(err)
}

func formatScore(score float64) string {
	if score == 0 {
		return "0" // Also for -0, which is the same score.
	}
	return strconv.FormatFloat(score, 'f', -1, 64)
}

// Package outbox lets a commit have effects that its script cannot reach, such as a job in a queue.
//
// A transaction collects letters, which are lists of words that only their courier understands.
// The commit's script adds them, as one parcel, to the sorted set ##outbox of its hash slot. So a
// parcel is there if and only if its transaction has committed. Its score is its stamp: the
// server's time in microseconds, or one more than the stamp before.
//
// The committing process then delivers the parcel and removes it. If it dies first, any other
// may. So a letter can arrive twice, and its recipient tells that from the stamp.
package outbox

import (
	"context"
	"crypto/rand"
	"embed"
	"iter"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
)

// The most that one transaction posts.
const (
	maxLetters = 10_000
	maxBytes   = 32 << 20
)

// pageSize is the most parcels that one command reads.
const pageSize = 32

//go:embed lua/*.lua
var luaFiles embed.FS

// Library is the Lua with which a table's script adds a parcel.
//
//go:embed lua/add_parcel.lua
var Library string

var postScript = conn.NewScript(conn.MustLua(luaFiles, "lua/post"))

// Draft is the letters of a transaction that has not committed. An earlier copy of it is as it was then.
type Draft struct {
	lines []string
	size  int
}

// Empty reports whether it has no letter.
func (d Draft) Empty() bool { return len(d.lines) == 0 }

// With returns the draft with another letter.
func (d Draft) With(words []string) (Draft, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	line := strings.Join(quoted, "\t")
	if len(d.lines) == maxLetters || d.size+len(line) > maxBytes {
		return d, fault.New(fault.ErrLimit, "a transaction makes at most %d calls of queues and timers, with %d MiB in all",
			maxLetters, maxBytes>>20)
	}
	return Draft{append(d.lines, line), d.size + len(line)}, nil
}

// Seal returns the letters as a parcel for an outbox.
func (d Draft) Seal(outbox string) Parcel {
	return Parcel{Outbox: outbox, Text: rand.Text() + "\n" + strings.Join(d.lines, "\n")}
}

// Parcel is the letters of one transaction.
type Parcel struct {
	// Outbox is the key that has it.
	Outbox string
	// Text is a line with a random id, then one for each letter: its quoted words, parted by tabs.
	Text string
	// Stamp is 0 until the parcel has been read from its outbox.
	Stamp int64
}

// ID returns what tells the parcel from all others.
func (p Parcel) ID() string {
	id, _, _ := strings.Cut(p.Text, "\n")
	return id
}

// Letters returns the words of each letter, in the order in which they were written.
func (p Parcel) Letters() (letters [][]string, err error) {
	for _, line := range strings.Split(p.Text, "\n")[1:] {
		words := strings.Split(line, "\t")
		for i := 0; err == nil && i < len(words); i++ {
			words[i], err = strconv.Unquote(words[i])
		}
		if err != nil {
			return nil, fault.New(fault.ErrDamaged, "key %q has a member that is no parcel", p.Outbox)
		}
		letters = append(letters, words)
	}
	return letters, nil
}

// Post adds the parcel to its outbox, for a transaction that has no other script.
func (p Parcel) Post(ctx context.Context, c *conn.Conn) error {
	_, err := c.Run(ctx, postScript, []string{p.Outbox}, []string{p.Text})
	return err
}

// Stamped returns the parcel with its stamp, which is 0 if it is not in its outbox.
func (p Parcel) Stamped(ctx context.Context, c *conn.Conn) (Parcel, error) {
	reply, err := c.Read(ctx, c.B().Zscore().Key(p.Outbox).Member(p.Text).Build())
	if err != nil || reply.IsNil() {
		return p, err
	}
	stamp, err := reply.AsFloat64()
	p.Stamp = int64(stamp)
	return p, err
}

// Remove takes a parcel that has been delivered out of its outbox.
func (p Parcel) Remove(ctx context.Context, c *conn.Conn) error {
	_, err := c.Write(ctx, c.B().Zrem().Key(p.Outbox).Member(p.Text).Build())
	return err
}

// Parcels yields those in an outbox, oldest first. An error is the last item.
func Parcels(ctx context.Context, c *conn.Conn, outbox string) iter.Seq2[Parcel, error] {
	return func(yield func(Parcel, error) bool) {
		for after, more := int64(0), true; more; {
			page, err := readPage(ctx, c, outbox, after)
			if err != nil {
				yield(Parcel{}, err)
				return
			}
			for _, p := range page {
				if !yield(p, nil) {
					return
				}
				after = p.Stamp
			}
			more = len(page) == pageSize
		}
	}
}

func readPage(ctx context.Context, c *conn.Conn, outbox string, after int64) (page []Parcel, _ error) {
	later := c.B().Zrange().Key(outbox).Min("(" + strconv.FormatInt(after, 10)).Max("+inf").Byscore()
	reply, err := c.Read(ctx, later.Limit(0, pageSize).Withscores().Build())
	if err != nil {
		return nil, err
	}
	members, err := reply.AsZScores()
	for _, m := range members {
		page = append(page, Parcel{outbox, m.Member, int64(m.Score)})
	}
	return page, err
}

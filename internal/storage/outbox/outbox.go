// Package outbox lets a commit have effects that its script cannot reach, such as a job in a queue.
//
// A transaction collects messages, which are lists of words that only their relay understands.
// The commit's script adds them, as one batch, to the sorted set ##outbox of its hash slot. So a
// batch is there if and only if its transaction has committed. Its score is its stamp: the
// server's time in microseconds, or one more than the stamp before.
//
// The committing process then delivers the batch and removes it. If it dies first, any other
// may. So a message can arrive twice, and its recipient tells that from the stamp.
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
	maxMessages = 10_000
	maxBytes    = 32 << 20
)

// pageSize is the most batches that one command reads.
const pageSize = 32

//go:embed lua/*.lua
var luaFiles embed.FS

// Library is the Lua with which a table's script adds a batch.
//
//go:embed lua/add_batch.lua
var Library string

var postScript = conn.NewScript(conn.MustLua(luaFiles, "lua/post"))

// Draft is the messages of a transaction that has not committed. An earlier copy of it is as it was then.
type Draft struct {
	lines []string
	size  int
}

// Empty reports whether it has no message.
func (d Draft) Empty() bool { return len(d.lines) == 0 }

// With returns the draft with another message.
func (d Draft) With(words []string) (Draft, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	line := strings.Join(quoted, "\t")
	if len(d.lines) == maxMessages || d.size+len(line) > maxBytes {
		return d, fault.New(fault.ErrLimit, "a transaction makes at most %d calls of queues and timers, with %d MiB in all",
			maxMessages, maxBytes>>20)
	}
	return Draft{append(d.lines, line), d.size + len(line)}, nil
}

// Seal returns the messages as a batch for an outbox.
func (d Draft) Seal(outbox string) Batch {
	return Batch{Outbox: outbox, Text: rand.Text() + "\n" + strings.Join(d.lines, "\n")}
}

// Batch is the messages of one transaction.
type Batch struct {
	// Outbox is the key that has it.
	Outbox string
	// Text is a line with a random id, then one for each message: its quoted words, parted by tabs.
	Text string
	// Stamp is 0 until the batch has been read from its outbox.
	Stamp int64
}

// ID returns what tells the batch from all others.
func (b Batch) ID() string {
	id, _, _ := strings.Cut(b.Text, "\n")
	return id
}

// Messages returns the words of each message, in the order in which they were written.
func (b Batch) Messages() (messages [][]string, err error) {
	for _, line := range strings.Split(b.Text, "\n")[1:] {
		words := strings.Split(line, "\t")
		for i := 0; err == nil && i < len(words); i++ {
			words[i], err = strconv.Unquote(words[i])
		}
		if err != nil {
			return nil, fault.New(fault.ErrDamaged, "key %q has a member that is no batch", b.Outbox)
		}
		messages = append(messages, words)
	}
	return messages, nil
}

// Post adds the batch to its outbox, for a transaction that has no other script.
func (b Batch) Post(ctx context.Context, c *conn.Conn) error {
	_, err := c.Run(ctx, postScript, []string{b.Outbox}, []string{b.Text})
	return err
}

// Stamped returns the batch with its stamp, which is 0 if it is not in its outbox.
func (b Batch) Stamped(ctx context.Context, c *conn.Conn) (Batch, error) {
	reply, err := c.Read(ctx, c.B().Zscore().Key(b.Outbox).Member(b.Text).Build())
	if err != nil || reply.IsNil() {
		return b, err
	}
	stamp, err := reply.AsFloat64()
	b.Stamp = int64(stamp)
	return b, err
}

// Remove takes a batch that has been delivered out of its outbox.
func (b Batch) Remove(ctx context.Context, c *conn.Conn) error {
	_, err := c.Write(ctx, c.B().Zrem().Key(b.Outbox).Member(b.Text).Build())
	return err
}

// Batches yields those in an outbox, oldest first. An error is the last item.
func Batches(ctx context.Context, c *conn.Conn, outbox string) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		for after, more := int64(0), true; more; {
			page, err := readPage(ctx, c, outbox, after)
			if err != nil {
				yield(Batch{}, err)
				return
			}
			for _, b := range page {
				if !yield(b, nil) {
					return
				}
				after = b.Stamp
			}
			more = len(page) == pageSize
		}
	}
}

func readPage(ctx context.Context, c *conn.Conn, outbox string, after int64) (page []Batch, _ error) {
	later := c.B().Zrange().Key(outbox).Min("(" + strconv.FormatInt(after, 10)).Max("+inf").Byscore()
	reply, err := c.Read(ctx, later.Limit(0, pageSize).Withscores().Build())
	if err != nil {
		return nil, err
	}
	members, err := reply.AsZScores()
	for _, m := range members {
		page = append(page, Batch{outbox, m.Member, int64(m.Score)})
	}
	return page, err
}

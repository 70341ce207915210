package follow

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

//go:embed lua/*.lua
var luaFiles embed.FS

var holdScript = conn.NewScript(conn.MustLua(luaFiles, "lua/hold"))

// nowhere starts a position from which only a snapshot leads on.
const nowhere = "?"

// format is the version of the hash's fields, the memo and the sources' shapes included.
const format = "1"

// position is a place in the source, and how many changes of the transaction
// after it have been applied.
type position struct {
	at      string
	applied int
	// steps counts the writes made without getting further in the source. It only
	// makes each change the position, so that the next one notices if Redis has lost it.
	steps int
}

// midway reports whether the copy has a part of what comes after the place.
func (p position) midway() bool { return p.applied > 0 || p.steps > 0 }

func (p position) step() position {
	p.steps++
	return p
}

func (p position) String() string {
	text := p.at
	if p.applied > 0 {
		text += " +" + strconv.Itoa(p.applied)
	}
	if p.steps > 0 {
		text += " ~" + strconv.Itoa(p.steps)
	}
	return text
}

// parsePosition reports whether String gives the text back.
func parsePosition(text string) (p position, ok bool) {
	rest, steps, _ := strings.Cut(text, " ~")
	at, applied, _ := strings.Cut(rest, " +")
	p.at = at
	p.applied, _ = strconv.Atoi(applied)
	p.steps, _ = strconv.Atoi(steps)
	return p, p.String() == text
}

// memo is what a follower has copied.
type memo struct {
	feed.Point
	Source  string   `json:"source"`
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Tables have the source's definitions, without the indexes that only the copy has.
	Tables []feed.Table `json:"tables"`
}

// ledger is a follower's hash in Redis, as its holder knows it.
type ledger struct {
	db          *core.DB
	key, holder string
	lease       time.Duration

	id, stale string
	position  position
	memo      memo
}

func newLedger(db *core.DB, name string, lease time.Duration) *ledger {
	return &ledger{db: db, key: db.Space().Follower(name), holder: rand.Text(), lease: lease}
}

func (l *ledger) hold(ctx context.Context, lease time.Duration, id, expected string, fields ...string) error {
	args := append([]string{l.holder, strconv.FormatInt(lease.Milliseconds(), 10), id, expected, format}, fields...)
	reply, err := l.db.Conn().Run(ctx, holdScript, []string{l.key}, args)
	switch outcome, _ := reply.AsInt64(); {
	case err != nil || outcome > 0:
		return err
	case outcome < 0:
		return l.newerError()
	}
	return store.ErrOvertaken
}

func (l *ledger) newerError() error {
	return fault.New(fault.ErrUnsupported, "%q is in a newer format than %s; upgrade relkey", l.key, format)
}

// claim takes the lease and reads the hash, or fails with store.ErrOvertaken.
func (l *ledger) claim(ctx context.Context) error {
	// The id is not random, so that a follower finds its slot again after Redis has lost everything.
	sum := sha256.Sum256([]byte(l.db.Conn().Addr() + " " + l.key))
	if err := l.hold(ctx, l.lease, hex.EncodeToString(sum[:6]), ""); err != nil {
		return err
	}
	_, err := l.read(conn.FromPrimary(ctx))
	return err
}

// read takes in the hash, and returns its fields.
func (l *ledger) read(ctx context.Context) (map[string]string, error) {
	c := l.db.Conn()
	reply, err := c.Read(ctx, c.B().Hgetall().Key(l.key).Build())
	if err != nil {
		return nil, err
	}
	fields, _ := reply.AsStrMap()
	if is := fields["format"]; is != "" && is != format {
		return nil, l.newerError()
	}
	at, ok := parsePosition(fields["position"])
	l.id, l.stale, l.position, l.memo = fields["id"], fields["stale"], at, memo{}
	if text := fields["memo"]; !ok || text != "" && json.Unmarshal([]byte(text), &l.memo) != nil {
		return nil, fault.New(fault.ErrDamaged, "%q is not what relkey wrote; remove its fields position and memo to start with a new snapshot", l.key)
	}
	return fields, nil
}

// renew extends the lease and tells readers how the follower is doing. It may run beside the other methods.
func (l *ledger) renew(ctx context.Context, s *status) error {
	lag := strconv.FormatInt(time.Duration(s.lag.Load()).Milliseconds(), 10)
	return l.hold(ctx, l.lease, "", "", "state", phaseNames[s.phase.Load()], "lag", lag)
}

// fenced returns a context in which the catalog refuses changes once the follower is overtaken,
// or Redis has lost an earlier one.
func (l *ledger) fenced(ctx context.Context) context.Context {
	return catalog.Fenced(ctx, catalog.Fence{
		Key: l.key, Holder: l.holder,
		Positions: func() (from, to string) { return l.position.String(), l.position.step().String() },
		Advance:   func() { l.position = l.position.step() },
	})
}

// release lets a follower that stands by take over at once.
func (l *ledger) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = l.hold(ctx, 0, "", "") // The lease also runs out by itself.
}

// move sets the position with no change of rows.
func (l *ledger) move(ctx context.Context, to position, stale string, more ...string) error {
	err := l.hold(ctx, l.lease, "", l.position.String(), append(more, "position", to.String(), "stale", stale)...)
	if err == nil {
		l.position, l.stale = to, stale
	}
	return err
}

// forgetPosition forgets the position, so that whatever happens next, a snapshot is taken
// unless settle is reached.
func (l *ledger) forgetPosition(ctx context.Context, reason string) error {
	return l.move(ctx, position{at: nowhere + rand.Text()}, reason)
}

func (l *ledger) hasPosition() bool {
	return l.position.at != "" && !strings.HasPrefix(l.position.at, nowhere)
}

// settle records that the tables are the source's at m's position.
func (l *ledger) settle(ctx context.Context, m memo) error {
	text, err := json.Marshal(m)
	if err == nil {
		err = l.move(ctx, position{at: m.Position}, "", "memo", string(text))
	}
	if err == nil {
		l.memo = m
	}
	return err
}

// write applies operations together with a step to a position.
func (l *ledger) write(ctx context.Context, v *store.View, ops []store.Op, to position, stale string) error {
	if len(ops) == 0 {
		return l.move(ctx, to, stale)
	}
	err := v.Writer().Advance(ctx, l.mark(to, stale), ops)
	if err == nil {
		l.position, l.stale = to, stale
	}
	return err
}

func (l *ledger) mark(to position, stale string) store.Mark {
	// Only the stream knows exactly which rows the copy must have.
	return store.Mark{Key: l.key, Holder: l.holder, From: l.position.String(), To: to.String(), Stale: stale, Exact: l.hasPosition()}
}

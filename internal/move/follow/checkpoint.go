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
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

//go:embed lua/*.lua
var luaFiles embed.FS

var holdScript = conn.NewScript(conn.MustLua(luaFiles, "lua/hold"))

// snapshotNeeded starts a position from which only a snapshot leads on.
const snapshotNeeded = "?"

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

// manifest is what a follower has copied. It is stored in the hash's field "memo".
type manifest struct {
	feed.Point
	Source string `json:"source"`
	stage.Filter
	// Tables have the source's definitions, without the indexes that only the copy has.
	Tables []feed.Table `json:"tables"`
}

// checkpoint is a follower's hash in Redis, as its holder knows it.
type checkpoint struct {
	db          *core.DB
	key, holder string
	lease       time.Duration

	id, stale string
	position  position
	manifest  manifest
}

func newCheckpoint(db *core.DB, name string, lease time.Duration) *checkpoint {
	return &checkpoint{db: db, key: db.Space().Follower(name), holder: rand.Text(), lease: lease}
}

func (cp *checkpoint) hold(ctx context.Context, lease time.Duration, id, expected string, fields ...string) error {
	args := append([]string{cp.holder, strconv.FormatInt(lease.Milliseconds(), 10), id, expected, catalog.Format}, fields...)
	reply, err := cp.db.Conn().Run(ctx, holdScript, []string{cp.key}, args)
	switch outcome, _ := reply.AsInt64(); {
	case err != nil || outcome > 0:
		return err
	case outcome < 0:
		return cp.newerError()
	}
	return store.ErrOvertaken
}

func (cp *checkpoint) newerError() error {
	return fault.New(fault.ErrUnsupported, "%q is in a newer format than %s; upgrade relkey", cp.key, catalog.Format)
}

// claim takes the lease and reads the hash, or fails with store.ErrOvertaken.
func (cp *checkpoint) claim(ctx context.Context) error {
	// The id is not random, so that a follower finds its slot again after Redis has lost everything.
	sum := sha256.Sum256([]byte(cp.db.Conn().Addr() + " " + cp.key))
	if err := cp.hold(ctx, cp.lease, hex.EncodeToString(sum[:6]), ""); err != nil {
		return err
	}
	_, err := cp.read(conn.FromPrimary(ctx))
	return err
}

// read takes in the hash, and returns its fields.
func (cp *checkpoint) read(ctx context.Context) (map[string]string, error) {
	c := cp.db.Conn()
	reply, err := c.Read(ctx, c.B().Hgetall().Key(cp.key).Build())
	if err != nil {
		return nil, err
	}
	fields, _ := reply.AsStrMap()
	if is := fields["format"]; is != "" && is != catalog.Format && is != catalog.OldFormat {
		return nil, cp.newerError()
	}
	at, ok := parsePosition(fields["position"])
	cp.id, cp.stale, cp.position, cp.manifest = fields["id"], fields["stale"], at, manifest{}
	if text := fields["memo"]; !ok || text != "" && json.Unmarshal([]byte(text), &cp.manifest) != nil {
		return nil, fault.New(fault.ErrDamaged,
			"%q is not what relkey wrote; remove its fields position and memo to start with a new snapshot", cp.key)
	}
	return fields, nil
}

// renew extends the lease and tells readers how the follower is doing. It may run beside the other methods.
func (cp *checkpoint) renew(ctx context.Context, s *status) error {
	lag, reason := s.lag.read(time.Now())
	millis := strconv.FormatInt(lag.Milliseconds(), 10)
	return cp.hold(ctx, cp.lease, "", "", "state", phaseNames[s.phase.Load()], "lag", millis, "lag_reason", reason)
}

// fenced returns a context in which the catalog refuses changes once the follower is overtaken,
// or Redis has lost an earlier one.
func (cp *checkpoint) fenced(ctx context.Context) context.Context {
	return catalog.Fenced(ctx, catalog.Fence{
		Key: cp.key, Holder: cp.holder,
		Positions: func() (from, to string) { return cp.position.String(), cp.position.step().String() },
		Advance:   func() { cp.position = cp.position.step() },
	})
}

// release lets a follower that stands by take over at once.
func (cp *checkpoint) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = cp.hold(ctx, 0, "", "") // The lease also runs out by itself.
}

// move sets the position with no change of rows.
func (cp *checkpoint) move(ctx context.Context, to position, stale string, more ...string) error {
	err := cp.hold(ctx, cp.lease, "", cp.position.String(), append(more, "position", to.String(), "stale", stale)...)
	if err == nil {
		cp.position, cp.stale = to, stale
	}
	return err
}

// forgetPosition drops the position, so that whatever happens next, a snapshot is taken
// unless settle is reached.
func (cp *checkpoint) forgetPosition(ctx context.Context, reason string) error {
	return cp.move(ctx, position{at: snapshotNeeded + rand.Text()}, reason)
}

func (cp *checkpoint) hasPosition() bool {
	return cp.position.at != "" && !strings.HasPrefix(cp.position.at, snapshotNeeded)
}

// settle records that the tables are the source's at m's position.
func (cp *checkpoint) settle(ctx context.Context, m manifest) error {
	text, err := json.Marshal(m)
	if err == nil {
		err = cp.move(ctx, position{at: m.Position}, "", "memo", string(text))
	}
	if err == nil {
		cp.manifest = m
	}
	return err
}

// write applies operations together with a step to a position.
func (cp *checkpoint) write(ctx context.Context, v *store.View, ops []store.Op, to position, stale string) error {
	if len(ops) == 0 {
		return cp.move(ctx, to, stale)
	}
	err := v.Writer().Advance(ctx, cp.mark(to, stale), ops)
	if err == nil {
		cp.position, cp.stale = to, stale
	}
	return err
}

func (cp *checkpoint) mark(to position, stale string) store.Mark {
	// Only the stream knows exactly which rows the copy must have.
	return store.Mark{
		Key: cp.key, Holder: cp.holder, From: cp.position.String(), To: to.String(),
		Stale: stale, Exact: cp.hasPosition(),
	}
}

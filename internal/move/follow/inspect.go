package follow

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/core"
)

// Report is what Redis knows of a follower.
type Report struct {
	// Source names the database, without a password. It is empty until the first snapshot is in.
	Source string
	// Running says that a follower holds the lease, by this machine's clock.
	Running bool
	// State is "connecting", "snapshot" or "streaming" while it runs, and else "stopped".
	State string
	// Lag is how far the copy is behind, and Reason why, unless that is little. Both are known only while it runs.
	Lag    time.Duration
	Reason string
	// Position is empty if a snapshot is due or under way.
	Position string
	// Stale says why the tables match no moment of the source, or is empty.
	Stale string
}

// Inspect reads the state of the follower that a table's Options.Follow names. It
// writes nothing. State and Lag are at most a fifth of the lease old.
func Inspect(ctx context.Context, db *core.DB, name string) (Report, error) {
	l := newCheckpoint(db, name, 0)
	fields, err := l.read(ctx)
	if err != nil {
		return Report{}, err
	}
	r := Report{Source: l.manifest.Source, State: "stopped", Stale: l.stale}
	if l.hasPosition() {
		r.Position = l.position.at
	} else {
		r.Stale = cmp.Or(r.Stale, positionLost)
	}
	// A field that is missing counts as 0.
	until, _ := strconv.ParseInt(fields["until"], 10, 64)
	lag, _ := strconv.ParseInt(fields["lag"], 10, 64)
	r.Running = time.Now().UnixMilli() < until
	if r.Running {
		r.State, r.Lag, r.Reason = fields["state"], time.Duration(lag)*time.Millisecond, fields["lag_reason"]
	}
	return r, nil
}

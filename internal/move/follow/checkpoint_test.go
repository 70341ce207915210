package follow_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func (r *rig) setState(field, text string) {
	tabletest.Do(r.t, r.db, "HSET", r.db.Space().Follower(r.Name), field, text)
}

func TestAnOvertakenFollowerLeavesTheCatalogAlone(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{
		"drop": "DROP TABLE item", "alter": "ALTER TABLE item DROP old", "replace": "ALTER TABLE item MODIFY old TEXT", "create": "CREATE TABLE added (id INT)",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "mariadb", servertest.Redis(t))
			r.exec(createItem)
			r.follow().stop()
			r.exec(change)
			r.setState("position", "")
			version := func() string { return tabletest.Do(t, r.db, "HGET", r.db.Space().Prefix()+"##version", "##catalog")[0] }
			before := version()
			// With this lease no renewal tells the follower in time.
			f := r.follower(follow.Options{Lease: time.Hour})
			f.AfterRead(func() { r.setState("holder", "another") })
			if err := f.Term(t.Context()); !errors.Is(err, store.ErrOvertaken) || version() != before {
				t.Errorf("got %v, and the catalog went from version %s to %s", err, before, version())
			}
		})
	}
}

// onMessage calls a function for each line of the log.
type onMessage struct {
	slog.Handler
	do func(string)
}

func (h onMessage) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h onMessage) Handle(_ context.Context, record slog.Record) error {
	h.do(record.Message)
	return nil
}

func TestRedisLosesWritesOfASnapshot(t *testing.T) {
	t.Parallel()
	for _, done := range []string{"copied", "reconciled"} {
		t.Run(done, func(t *testing.T) {
			r := newRig(t, "mariadb", servertest.Redis(t))
			r.exec(createItem)
			if done == "reconciled" {
				r.follow().stop()
				r.exec("UPDATE item SET old = 0")
				r.setState("position", "")
			}
			// The first table's last write is taken back, with what it did to the position.
			var position string
			var lost bool
			f := must(follow.New(r.db, r.URL, follow.Options{Log: slog.New(onMessage{slog.NewTextHandler(nil, nil), func(message string) {
				switch {
				case message == "taking a snapshot":
					position = r.state("position")
				case message == "streaming":
					t.Error("the follower has not noticed")
					r.setState("holder", "another")
				case message != done || lost:
				case done == "copied":
					lost = true
					tabletest.Do(t, r.db, "ZPOPMAX", r.db.Space().Prefix()+"item:##rows")
				default:
					lost = true
					r.setState("position", position)
				}
			}})}))
			if err := f.Term(t.Context()); err == nil || r.state("stale") == "" {
				t.Errorf("got %v, with the copy marked %q", err, r.state("stale"))
			}
		})
	}
}

func TestInspect(t *testing.T) {
	each(t, []string{"mariadb"}, func(t *testing.T, r *rig) {
		inspect := func() follow.Report { return must(follow.Inspect(t.Context(), r.db, r.Name)) }
		f := r.follow()
		r.await("the report", func() bool { return inspect().State == "streaming" })
		f.stop()
		r.await("the lease to end", func() bool { return !inspect().Running })
		got := inspect()
		if want := (follow.Report{Source: got.Source, State: "stopped", Position: r.state("position")}); got != want || !strings.HasSuffix(got.Source, r.Name) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAHashThatCannotBeReadIsLeftAlone(t *testing.T) {
	each(t, []string{"postgres"}, func(t *testing.T, r *rig) {
		r.follow().stop()
		for _, c := range []struct {
			field, text string
			want        error
		}{{"format", "3", fault.ErrUnsupported}, {"memo", "{", fault.ErrDamaged}, {"position", "0/1 +x", fault.ErrDamaged}} {
			was := r.state(c.field)
			r.setState(c.field, c.text)
			if err := r.refusal(follow.Options{}); !errors.Is(err, c.want) || r.state(c.field) != c.text {
				t.Errorf("%s: got %v, and it is now %q", c.field, err, r.state(c.field))
			}
			r.setState(c.field, was)
		}
		r.follow()
		r.equal(1)
	})
}

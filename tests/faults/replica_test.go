package faults

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

type user struct {
	ID     int64  `relkey:"id,pk"`
	Name   string `relkey:"name,unique"`
	Logins int64  `relkey:"logins,score"`
}

func openUsers(t *testing.T, url, namespace string, options ...relkey.Option) (*client, *relkey.Table[user]) {
	t.Helper()
	c := open(t, url, namespace, options...)
	return c, must(relkey.Define[user](t.Context(), c.db, "user"))(t)
}

// hold keeps replicas from applying writes, while they go on answering reads.
func hold(t *testing.T, replicas []*servertest.Server) (release func()) {
	t.Helper()
	for _, s := range replicas {
		s.Do(t, "CLIENT", "PAUSE", "600000", "WRITE")
	}
	release = func() {
		for _, s := range replicas {
			s.Do(t, "CLIENT", "UNPAUSE")
		}
		replicas = nil
	}
	t.Cleanup(release)
	return release
}

func TestReplicasUnderSentinel(t *testing.T) {
	t.Parallel()
	w := servertest.StartSentinel(t)
	t.Run("lagging", func(t *testing.T) { testLaggingReplicas(t, w.URL, w.Replica) })
	t.Run("unconfirmed write", func(t *testing.T) { testUnconfirmedWrite(t, w.URL, w.Replica) })
	t.Run("access rights", func(t *testing.T) { testDocumentedRights(t, w.URL, w.Primary, w.Replica) })
	t.Run("lost", func(t *testing.T) {
		// The first Sentinel is lost too.
		url, namespace := "redis://127.0.0.1:"+deadEnd(t), servertest.Namespace(t)
		options := []relkey.Option{relkey.WithSentinel(servertest.MasterSet, w.Sentinel.Addr), relkey.WithReadReplicas()}
		_, before := openUsers(t, url, namespace, options...)
		w.Replica.Kill()
		_, after := openUsers(t, url, namespace, options...)
		must(0, before.Insert(t.Context(), &user{1, "ada", 0}))(t)
		must(before.Get(t.Context(), 1))(t)
		must(after.Get(t.Context(), 1))(t)

		w.Replica.Restart()
		w.Replica.Follow(t, w.Primary)
		for _, users := range []*relkey.Table[user]{before, after} {
			goal := statistic(t, w.Replica, "commandstats", "cmdstat_hmget:calls=") + 1
			servertest.Eventually(t, "reads to return to the replica", func() bool {
				must(users.Get(t.Context(), 1))(t)
				return statistic(t, w.Replica, "commandstats", "cmdstat_hmget:calls=") >= goal
			})
		}
	})
}

// logins reads ada's logins in every way that may go to a replica.
func logins(ctx context.Context, t *testing.T, c *client, users *relkey.Table[user]) (got [5]int64) {
	t.Helper()
	got[0] = must(users.Get(ctx, 1))(t).Logins
	got[1] = must(users.By("name").Get(ctx, "ada"))(t).Logins
	got[2] = must(users.GetMany(ctx, 1))(t)[0].Logins
	got[3] = must(users.OrderByDesc("logins").First(ctx))(t).Logins
	must(0, c.sql.QueryRowContext(ctx, "SELECT logins FROM user WHERE name = 'ada'").Scan(&got[4]))(t)
	return got
}

func testLaggingReplicas(t *testing.T, url string, replicas ...*servertest.Server) {
	ctx, namespace := t.Context(), servertest.Namespace(t)
	_, confirmed := openUsers(t, url, namespace, relkey.WithWaitReplicas(1), relkey.WithWaitTimeout(patience))
	must(0, confirmed.Insert(ctx, &user{1, "ada", 1}))(t)
	c, users := openUsers(t, url, namespace, relkey.WithReadReplicas())
	want := func(ctx context.Context, what string, n int64) {
		t.Helper()
		if got := logins(ctx, t, c, users); got != [5]int64{n, n, n, n, n} {
			t.Errorf("%s: got %v, want %d", what, got, n)
		}
	}
	hold(t, replicas)
	must(users.Patch(ctx, 1, relkey.Add("logins", 1)))(t)
	want(ctx, "the replica", 1)
	want(relkey.FromPrimary(ctx), "the primary", 2)

	// Each of these reads before it writes, and would conflict for ever on an old row.
	must(c.sql.ExecContext(ctx, "UPDATE user SET logins = logins * 2 WHERE logins >= 2"))(t)
	must(users.Patch(ctx, 1, relkey.If(relkey.Ge("logins", 4)), relkey.Add("logins", 1)))(t)
	must(0, c.db.Transact(ctx, func(ctx context.Context) error {
		ada := must(users.Get(ctx, 1))(t)
		ada.Logins += must(users.OrderByDesc("logins").First(ctx))(t).Logins
		return users.Update(ctx, &ada)
	}))(t)
	want(relkey.FromPrimary(ctx), "after writes that read", 10)

	must(c.sql.ExecContext(ctx, "ALTER TABLE user ADD COLUMN city VARCHAR(20), ADD KEY (city)"))(t)
	want(ctx, "a replica with an old definition", 10)
}

func testUnconfirmedWrite(t *testing.T, url string, replicas ...*servertest.Server) {
	ctx, namespace := t.Context(), servertest.Namespace(t)
	_, patient := openUsers(t, url, namespace, relkey.WithWaitReplicas(1), relkey.WithWaitTimeout(patience), relkey.WithCache(1<<20))
	_, hasty := openUsers(t, url, namespace, relkey.WithWaitReplicas(1), relkey.WithWaitTimeout(time.Millisecond))
	must(0, patient.Insert(ctx, &user{1, "ada", 0}))(t)
	must(patient.Cached().Get(ctx, 1))(t)
	must(patient.Patch(ctx, 1, relkey.Add("logins", 1)))(t)
	if ada := must(patient.Cached().Get(ctx, 1))(t); ada.Logins != 1 {
		t.Errorf("the cache has %v after a confirmed write", ada)
	}

	release := hold(t, replicas)
	_, err := hasty.Patch(ctx, 1, relkey.Add("logins", 1))
	if !errors.Is(err, relkey.ErrOutcomeUnknown) || !strings.Contains(err.Error(), "0 of 1 replicas") {
		t.Errorf("an unconfirmed write gave %v", err)
	}
	done := make(chan error, 1)
	go func() {
		_, err := patient.Patch(ctx, 1, relkey.Add("logins", 1))
		done <- err
	}()
	servertest.Eventually(t, "a read to pass the waiting write", func() bool {
		return must(patient.Get(ctx, 1))(t).Logins == 3
	})
	if len(done) > 0 {
		t.Fatalf("the write did not wait: %v", <-done)
	}
	release()
	must(0, <-done)(t)
}

package follow_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// spawn runs a follower as a process of its own.
func (r *rig) spawn(redis string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "FOLLOW_SOURCE="+r.URL, "FOLLOW_REDIS="+redis, "FOLLOW_NAMESPACE="+r.db.Space().Namespace(), "TZ=America/New_York")
	cmd.Stderr = &r.log
	if err := cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { kill(cmd) })
	return cmd
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// TestCrashes kills the follower, Redis and the source under a random workload: the
// follower 3 times, or 20 with RELKEY_TEST_LONG=1.
func TestCrashes(t *testing.T) {
	kills := 3
	if servertest.Long() {
		kills = 20
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { crash(t, kind, kills) })
	}
}

func crash(t *testing.T, kind string, kills int) {
	redis := servertest.StartRedis(t, "--appendonly", "yes", "--appendfsync", "no")
	r := newRig(t, kind, redis.URL)
	w := newWorkload(r)
	w.fill()
	ctx, stop := context.WithCancel(t.Context())
	var committed atomic.Int64
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if w.transact(context.WithoutCancel(ctx)) {
				committed.Add(1)
			}
		}
	})
	progress := func() {
		from, since := r.state("position"), committed.Load()
		r.await("the follower to move", func() bool {
			at := r.state("position")
			return at != from && at != "" && r.state("stale") == "" && committed.Load() > since+20
		})
	}
	follower := r.spawn(redis.URL)
	for i := range kills {
		progress()
		time.Sleep(time.Duration(i*37%100) * time.Millisecond)
		kill(follower)
		follower = r.spawn(redis.URL)
		switch i {
		case kills / 3:
			progress()
			redis.Restart()
		case 2 * kills / 3:
			progress()
			source(t, kind).Restart(t)
		}
	}
	progress()
	stop()
	writer.Wait()
	r.equal(1)
	if err := follower.Process.Signal(syscall.SIGTERM); err != nil || follower.Wait() != nil || !strings.Contains(r.log.String(), "stopped") {
		t.Errorf("the follower did not stop cleanly: %v, %v", err, follower.ProcessState)
	}
	r.audit()
	t.Logf("%d kills, %d transactions, %d snapshot", kills, committed.Load(), r.snapshots())
}

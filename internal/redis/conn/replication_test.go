package conn_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestEveryKindOfWriteWaitsForReplicas(t *testing.T) {
	primary, replica := servertest.StartPair(t)
	for url, confirmed := range map[string]bool{"?wait_replicas=1&wait_timeout=2m": true, "?wait_replicas=2&wait_timeout=1us": false} {
		primary.Do(t, "SET", "n", "0")
		ctx, c := t.Context(), open(t, primary.URL+url, conn.Options{})
		incr := func() rueidis.Completed { return c.B().Incr().Key("n").Build() }
		_, plain := c.Write(ctx, incr())
		_, scripted := c.Run(ctx, increment, []string{"n"}, nil)
		_, transacted := c.Transact(ctx, conn.Transaction{
			Watch: "w", Allows: func([]rueidis.RedisMessage) bool { return true }, Writes: []rueidis.Completed{incr()},
		})
		for i, err := range []error{plain, scripted, transacted} {
			if confirmed && err != nil || !confirmed && !errors.Is(err, fault.ErrOutcomeUnknown) {
				t.Errorf("%s, write %d: %v", url, i, err)
			}
		}
		if got := get(t, c, "n"); got != "3" || confirmed && replica.Do(t, "GET", "n") != "3" {
			t.Errorf("%s: the primary has %s, and the replica %s", url, got, replica.Do(t, "GET", "n"))
		}
		if _, err := c.Write(ctx, c.B().Lpush().Key("n").Element("x").Build()); conn.Code(err) != "WRONGTYPE" {
			t.Errorf("%s: a refusal gave %v", url, err)
		}
	}
	_, err := conn.Open(t.Context(), replica.URL, conn.Options{WaitReplicas: 1})
	wantError(t, err, "WAIT needs a primary")
}

func TestWaitingForTheDisk(t *testing.T) {
	_, err := conn.Open(t.Context(), servertest.Redis(t)+"?wait_aof", conn.Options{})
	if wantError(t, err, "appendonly yes"); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("without the file: %v", err)
	}
	s := servertest.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	if strings.HasPrefix(open(t, s.URL, conn.Options{}).Version(), "7.0.") {
		t.Skip("the server has no WAITAOF")
	}
	do(t, open(t, s.URL, conn.Options{WaitAOF: true, WaitTimeout: 2 * time.Minute}), "SET", "k", "1")
	s.Do(t, "CONFIG", "SET", "appendfsync", "no")
	c := open(t, s.URL+"?wait_aof=true&wait_timeout=20ms", conn.Options{})
	_, err = c.Write(t.Context(), c.B().Incr().Key("k").Build())
	if wantError(t, err, "not on disk"); !errors.Is(err, fault.ErrOutcomeUnknown) || get(t, c, "k") != "2" {
		t.Errorf("got %v, and k is %s", err, get(t, c, "k"))
	}
}

func TestSentinelLogin(t *testing.T) {
	w := servertest.StartSentinel(t)
	for url, want := range map[string]string{
		w.Sentinel.URL:                        "is a Sentinel; add ?master_set=NAME",
		w.Sentinel.URL + "?master_set=nobody": "No such master",
		w.Primary.URL + "?master_set=main":    "is no Sentinel",
	} {
		_, err := conn.Open(t.Context(), url, conn.Options{})
		wantError(t, err, want)
	}
	w.Sentinel.Do(t, "ACL", "SETUSER", "watcher", "on", ">"+password, "+@all", "&*")
	w.Sentinel.Do(t, "ACL", "SETUSER", "default", "off")
	_, err := conn.Open(t.Context(), w.URL+"&sentinel_user=watcher&sentinel_password=x"+password, conn.Options{})
	wantError(t, err, "wrong user name or password")
	do(t, open(t, w.URL+"&db=2&sentinel_user=watcher&sentinel_password="+password, conn.Options{}), "SET", "k", "v")
	if got := get(t, open(t, w.Primary.URL+"/2", conn.Options{}), "k"); got != "v" {
		t.Errorf("the primary has %q", got)
	}
}

func TestALostPrimaryIsNotBlamedOnItsSentinel(t *testing.T) {
	w := servertest.StartSentinel(t)
	w.Primary.Kill()
	_, err := conn.Open(t.Context(), w.URL, conn.Options{})
	wantError(t, err, w.Primary.Addr+": cannot connect")
}

func TestEmbeddedEnginePromisesNoReplicas(t *testing.T) {
	for _, o := range []conn.Options{{WaitReplicas: 1}, {WaitAOF: true}, {MasterSet: "main"}} {
		if _, err := conn.Open(t.Context(), "mem:", o); !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%+v: %v", o, err)
		}
	}
}

func TestADatabaseNumberOnClusterIsExplained(t *testing.T) {
	_, err := conn.Open(t.Context(), servertest.Cluster(t)+"/3", conn.Options{})
	wantError(t, err, "no database of that number")
}

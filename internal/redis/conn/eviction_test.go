package conn_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestEvictionScope(t *testing.T) {
	server := servertest.StartRedis(t)
	for _, c := range []struct {
		policy, limit string
		denied        []string
		want          conn.EvictionScope
	}{
		{"noeviction", "1gb", nil, conn.EvictsNothing},
		{"allkeys-lru", "0", nil, conn.EvictsNothing},
		{"volatile-ttl", "1gb", nil, conn.EvictsExpiring},
		{"allkeys-random", "1gb", nil, conn.EvictsAll},
		{"allkeys-lfu", "1gb", []string{"-info"}, conn.EvictsAll},
		{"allkeys-lfu", "1gb", []string{"-info", "-config"}, conn.EvictsNothing},
	} {
		server.Do(t, "CONFIG", "SET", "maxmemory-policy", c.policy, "maxmemory", c.limit)
		server.Do(t, append([]string{"ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all"}, c.denied...)...)
		got := open(t, "redis://app:pw@"+server.Addr, conn.Options{}).Eviction(t.Context())
		if got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	log := server.Do(t, "ACL", "LOG")
	if strings.Contains(log, "object:info") || strings.Contains(log, "object:config") {
		t.Errorf("a denied command was tried: %s", log)
	}
}

func TestAChangedEvictionPolicyIsNoticedOnAnyPrimary(t *testing.T) {
	cluster := servertest.StartCluster(t)
	c := open(t, cluster.URL, conn.Options{})
	ctx, trace := conn.WithTrace(t.Context())
	cluster.Replicas[0].Do(t, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "1gb")
	err := c.RefuseEviction(ctx, conn.EvictsExpiring, "locks")
	if err != nil {
		t.Fatal(err)
	}
	primary := cluster.Primaries[2]
	primary.Do(t, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "1gb")
	servertest.Eventually(t, "the policy is noticed", func() bool {
		err = c.RefuseEviction(ctx, conn.EvictsAll, "tables")
		return err != nil
	})
	wantError(t, err, primary.Addr, "maxmemory-policy allkeys-lru", "tables", "noeviction")
	if !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("got %v, want ErrUnsupported", err)
	}
	primary.Do(t, "CONFIG", "SET", "maxmemory-policy", "volatile-lru")
	err = c.RefuseEviction(ctx, conn.EvictsAll, "tables")
	if err != nil || trace.RoundTrips() != 0 {
		t.Errorf("after the correction: %v, with %d round trips traced", err, trace.RoundTrips())
	}
}

package follow_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestAFollowerRefusesAServerThatEvicts(t *testing.T) {
	t.Parallel()
	redis := servertest.StartRedis(t, "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru")
	err := newRig(t, "mariadb", redis.URL).refusal(follow.Options{})
	if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "maxmemory-policy") {
		t.Errorf("got %v", err)
	}
	keys := redis.Do(t, "KEYS", "*")
	if keys != "" {
		t.Errorf("it has left %s", keys)
	}
}

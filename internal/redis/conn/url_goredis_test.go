package conn

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
)

func TestURLsOfGoRedis(t *testing.T) {
	settings := func(url string) []any {
		var o Options
		c, err := clientOption(url, &o)
		if err != nil {
			t.Fatalf("%s: %v", url, err)
		}
		return []any{
			c.InitAddress, c.SelectDB, c.Username, c.Password, c.Dialer.Timeout, c.ConnWriteTimeout, c.DisableRetry,
			c.AlwaysRESP2, c.Sentinel.MasterSet, c.Sentinel.Username, c.Sentinel.Password, o.ReadReplicas,
		}
	}
	for theirs, ours := range map[string]string{
		"redis://u:p%2F@h/3?dial_timeout=3&read_timeout=6s&write_timeout=2": "redis://u:p%2F@h/3?dial_timeout=3s&write_timeout=6s",
		"redis://h?pool_size=9&max_retries=0&protocol=2&read_timeout=-1":    "redis://h",
		"redis://h?addr=i:1&addr=j:2&route_randomly=true&read_only=false":   "redis://h?addr=i:1&addr=j:2&read_replicas",
		"unix:///run/redis.sock?db=2&min_idle_conns=1":                      "unix:///run/redis.sock?db=2",

		"redis://s:t@h:26379/1?master_name=m&username=u&password=p": "redis://u:p@h:26379/1?master_set=m&sentinel_user=s&sentinel_password=t",
	} {
		if got, want := settings(theirs), settings(ours); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %v, want %v", theirs, got, want)
		}
	}
	for _, query := range []string{"read_timeout=SECRET", "read_only=SECRET", "replica_only=true", "pool_sise=SECRET"} {
		_, err := clientOption("redis://h?"+query, &Options{})
		if !errors.Is(err, fault.ErrInvalid) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

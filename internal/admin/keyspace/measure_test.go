package keyspace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestAKeyIsMeasuredWholeOrMarkedAsEstimated(t *testing.T) {
	db := tabletest.Connect(t, servertest.Redis(t), "")
	prefix := servertest.Namespace(t) + ":"
	// The first members are the smallest.
	uneven, many := []string{"ZADD", prefix + "uneven"}, []string{"SADD", prefix + "many"}
	for i := range 200 {
		uneven = append(uneven, fmt.Sprint(i), fmt.Sprint(i, strings.Repeat("x", 1000*(i/100))))
	}
	for i := range 10_001 {
		many = append(many, fmt.Sprint("m", i))
	}
	tabletest.Do(t, db, uneven...)
	tabletest.Do(t, db, many...)
	got := map[string]keyspace.Key{}
	for key, err := range keyspace.Measure(t.Context(), db.Conn(), keyspace.Filter{Pattern: prefix + "*"}, nil) {
		if err != nil {
			t.Fatal(err)
		}
		got[strings.TrimPrefix(key.Name, prefix)] = key
	}
	if got["uneven"].Bytes < 100_000 || got["uneven"].Estimated || !got["many"].Estimated {
		t.Errorf("got %+v", got)
	}
}

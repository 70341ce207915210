package conn_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// Callers ask for the same key, the same field, both or neither, and some for a key of the wrong type.
func TestBatchedReadsKeepTheirOwnRepliesAndErrors(t *testing.T) {
	ctx, c, space := t.Context(), open(t, servertest.Redis(t), conn.Options{}), servertest.Namespace(t)
	key := func(n int) string { return space + ":" + strconv.Itoa(n) }
	if _, err := c.WriteMany(ctx,
		c.B().Set().Key(key(0)).Value("checked").Build(),
		c.B().Hset().Key(key(1)).FieldValue().FieldValue("0", "1.0").FieldValue("1", "1.1").Build(),
		c.B().Hset().Key(key(2)).FieldValue().FieldValue("0", "2.0").FieldValue("1", "2.1").Build(),
	); err != nil {
		t.Fatal(err)
	}
	reader := c.Reader(key(0), func() rueidis.Completed { return c.B().Get().Key(key(0)).Build() },
		func(key string) rueidis.Completed { return c.B().Hget().Key(key).Field("0").Build() })
	read := func(ctx context.Context, n, field int, commands bool) (string, error) {
		if !commands {
			replies, _, err := reader.CheckedKey(ctx, key(n))
			if err != nil {
				return "", err
			}
			return replies[0].ToString()
		}
		replies, check, err := reader.Checked(ctx, []rueidis.Completed{c.B().Hget().Key(key(n)).Field(strconv.Itoa(field)).Build()}, []string{key(1 + field)}, nil)
		if last, _ := replies[1].ToString(); last != fmt.Sprintf("%d.0", 1+field) {
			return "", fmt.Errorf("the usual read gave %q", last)
		}
		if text, _ := check[0].ToString(); text != "checked" {
			return "", fmt.Errorf("the check gave %q", text)
		}
		text, _ := replies[0].ToString()
		return text, err
	}
	var callers sync.WaitGroup
	for caller := range 64 {
		callers.Go(func() {
			for i := caller; i < caller+24; i++ {
				traced, trace := conn.WithTrace(ctx)
				n, field := i%3, i%2
				got, err := read(traced, n, field, field == 1 || i%4 == 0)
				if n == 0 && !errors.Is(err, fault.ErrDamaged) || n > 0 && got != fmt.Sprintf("%d.%d", n, field) || trace.RoundTrips() != 1 {
					t.Errorf("field %d of key %d: got %q and %v in %d round trips", field, n, got, err, trace.RoundTrips())
				}
			}
		})
	}
	callers.Wait()
}

package follow_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/storage/watch"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestAWatcherSeesWhatTheFollowerWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t, "mariadb", servertest.Redis(t))
	r.exec("CREATE TABLE stock (id INT PRIMARY KEY, n INT, KEY (n))", "INSERT INTO stock VALUES (1, 1)")
	r.follow()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	from := must(watch.Position(ctx, r.db.Catalog(), "stock"))
	r.exec("INSERT INTO stock VALUES (2, 1)", "UPDATE stock SET n = 2 WHERE id = 1", "UPDATE stock SET n = 3 WHERE id = 1",
		"DELETE FROM stock WHERE id = 2")

	want := []string{"[] [2 1]", "[1 1] [1 2]", "[1 2] [1 3]", "[2 1] []"}
	var got []string
	for change, err := range watch.Changes(ctx, r.db.Catalog(), "stock", from) {
		got = append(got, fmt.Sprint(must(change, err).Old, change.New))
		if len(got) == len(want) {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

package exec_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// spread partitions tables that have been filled, if the client is one that does so.
func (c *client) spread(tables ...string) {
	if c.partitions > 0 {
		tabletest.Partition(c, c.db, c.partitions, tables...)
	}
}

func openPartitioned(t testing.TB, partitions int) *client {
	c := openLarge(t, servertest.Cluster(t))
	c.partitions = partitions
	return c
}

// fillOrders gives 60 customers 10 orders each, in a partitioned table and in its plain twin.
func fillOrders(c *client) {
	for _, table := range []string{"plain", "orders"} {
		c.run("CREATE TABLE " + table + ` (customer INT, id INT, total INT, state VARCHAR(9), day INT, place POINT NOT NULL,
			PRIMARY KEY (customer, id), KEY (total) COMMENT 'relkey: kind=score', KEY (state) USING HASH, KEY (day), SPATIAL KEY (place))`)
		c.fill(table, 600, func(i int) string {
			return fmt.Sprintf("%d, %d, %d, 's%d', %d, POINT(%v, %v)", i%60, i, i*37%211, i%7, i*13%97, float64(i*i%601)/50, float64(i)/90)
		})
	}
	c.spread("orders")
}

func TestPartitionedReadsCostWhatTheyNeed(t *testing.T) {
	const partitions = 6
	c := openPartitioned(t, partitions)
	fillOrders(c)
	const near = "ST_Distance_Sphere(place, POINT(5, 3))"
	// sizes is the number of commands that check one partition's ordered index against its rows.
	const sizes, allSizes = 2, 2 * partitions
	// clock is the readings of one partition's clock, around its index entries and behind its rows.
	const clock, clocks = 4, 4 * partitions
	for _, each := range []struct {
		sql, reads string
		// trips and commands are the most that it may take, with the checks of the definition.
		trips, commands int
	}{
		{"SELECT * FROM $ WHERE customer = 7 AND id = 67", "in partition ", 1, 2},
		{"SELECT * FROM $ WHERE customer = 7 ORDER BY id LIMIT 4, 3", "in partition ", 2, 6 + sizes + clock},
		{"SELECT * FROM $ WHERE customer = 7 AND day = 91", "in partition ", 2, 13},
		{"SELECT * FROM $ WHERE customer IN (1, 4) ORDER BY customer DESC, id DESC", "in partitions ", 3, 26 + 2*(sizes+clock)},
		{"SELECT * FROM $ WHERE customer = 0.5", "in no partition", 0, 0},
		{"SELECT * FROM $ ORDER BY customer, id LIMIT 10", "in all 6 partitions", 3, 3*partitions + 10 + allSizes + clocks},
		{"SELECT * FROM $ ORDER BY day DESC, customer DESC, id DESC LIMIT 20, 5", "in all 6 partitions", 3, 3*partitions + 25 + clocks},
		{"SELECT * FROM $ ORDER BY day, customer, id LIMIT 590, 20", "in all 6 partitions", 4, 5*partitions + 10 + clocks},
		{"SELECT * FROM $ WHERE total >= 0 ORDER BY total DESC, customer, id LIMIT 10", "in all 6 partitions", 3, 3*partitions + 10 + clocks},
		{"SELECT COUNT(*) FROM $", "in all 6 partitions", 1, 4*partitions + allSizes},
		{"SELECT COUNT(*) FROM $ WHERE state = 's3'", "in all 6 partitions", 1, 4 * partitions},
		{"SELECT COUNT(*) FROM $ WHERE customer = 9", "in partition ", 1, 4 + sizes},
		{"SELECT MAX(day) FROM $", "in all 6 partitions", 1, 4*partitions + allSizes},
		{"SELECT o.id FROM plain p JOIN $ o USING (customer) WHERE p.day = 5 ORDER BY 1", "that each row's values name", 3, 20 + sizes + clocks},
		{"SELECT id FROM $ ORDER BY " + near + " LIMIT 5", "in all 6 partitions", 4 * partitions, 6*partitions + allSizes + clocks},
		{"SELECT id FROM $ WHERE " + near + " <= 200000 ORDER BY id", "in all 6 partitions", 4 * partitions, 200},
	} {
		sql := strings.ReplaceAll(each.sql, "$", "orders")
		if got, want := c.run(sql), c.run(strings.ReplaceAll(each.sql, "$", "plain")); !slices.Equal(got, want) {
			t.Errorf("%s\ngot  %q\nwant %q", sql, got, want)
		}
		trace := c.traced(func(ctx context.Context) error {
			_, err := c.try(ctx, sql)
			return err
		})
		if plan := c.explain(sql); !strings.Contains(plan, each.reads) || trace.RoundTrips() > each.trips || trace.Commands() > each.commands {
			t.Errorf("%s took %d round trips and %d commands, by\n%s", sql, trace.RoundTrips(), trace.Commands(), plan)
		}
	}
	for id := int64(1); id <= 40; id++ {
		key, desc := schema.Row{value.Int(id), value.Int(id)}, id%2 == 0
		want, _ := exec.Rank(t.Context(), c.env(), "plain", "total", key, desc)
		if got, err := exec.Rank(t.Context(), c.env(), "orders", "total", key, desc); err != nil || got != want {
			t.Fatalf("order %d has rank %d, %v; want %d", id, got, err, want)
		}
	}
}

// rowsByPrimary counts a table's rows on each of the three primaries.
func rowsByPrimary(c *client, table string) (shares [3]int) {
	v, err := c.db.Catalog().Refresh(c.Context())
	if err != nil {
		c.Fatal(err)
	}
	t, _ := v.Table(table)
	for _, part := range v.Parts(t) {
		key, b := v.Keys(part).Index(t.Primary, nil), v.Conn().B()
		replies, err := v.Conn().ReadMany(c.Context(), b.Zcard().Key(key).Build())
		slot, unknown := v.Conn().Read(c.Context(), b.ClusterKeyslot().Key(key).Build())
		if err != nil || unknown != nil {
			c.Fatal(err, unknown)
		}
		rows, _ := replies[0].AsInt64()
		at, _ := slot.AsInt64()
		shares[at*3/16384] += int(rows)
	}
	return shares
}

func TestRowsOnThreePrimariesAreListedOnce(t *testing.T) {
	c := open(t, servertest.Cluster(t))
	c.run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT) PARTITION BY KEY () PARTITIONS 6")
	var want []string
	for id := 1; id <= 25; id++ {
		c.run("INSERT INTO t (n) VALUES (0)")
		want = append(want, fmt.Sprint(id))
	}
	if shares := rowsByPrimary(c, "t"); slices.Contains(shares[:], 0) {
		t.Errorf("the primaries hold %v rows", shares)
	}
	offsets := slices.Concat(c.run("SELECT id FROM t ORDER BY id LIMIT 10"), c.run("SELECT id FROM t ORDER BY id LIMIT 10, 10"), c.run("SELECT id FROM t ORDER BY id LIMIT 20, 10"))
	for _, got := range [][]string{c.run("SELECT id FROM t"), offsets, pages(c, "t", "id", nil, 4, 99)} {
		if !slices.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	}
}

func TestRowsSpreadEvenly(t *testing.T) {
	rows := 1500
	if servertest.Long() {
		rows = 100_000
	}
	c := openPartitioned(t, 48)
	c.run("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	c.fill("t", rows, func(id int) string { return fmt.Sprint(id, ", ", id%10) })
	c.spread()
	shares := rowsByPrimary(c, "t")
	if t.Logf("the primaries hold %v rows", shares); slices.Min(shares[:]) < rows/3*8/10 || slices.Max(shares[:]) > rows/3*12/10 {
		t.Error("that is more than 20% from even")
	}
	if got, want := c.run("SELECT COUNT(*), SUM(n) FROM t")[0], fmt.Sprint(rows, " | ", rows/10*45); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

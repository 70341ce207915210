package exec_test

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

const bitmap = "COMMENT 'relkey: kind=bitmap'"

// scatteredIDs lie at the ends of a type and of chunks, and in more chunks than a first page lists.
func scatteredIDs(unsigned bool) (ids []string) {
	starts := []string{"-9223372036854775808", "-20003", "-4", "9996", "9007199254740989", "9223372036854775800"}
	if unsigned {
		starts = []string{"0", "9996", "9223372036854775804", "18446744073709551608"}
	}
	for _, start := range starts {
		n, _ := new(big.Int).SetString(start, 10)
		for range 8 {
			ids = append(ids, n.String())
			n.Add(n, big.NewInt(1))
		}
	}
	for i := range 60 {
		ids = append(ids, fmt.Sprint(30_000+i*i*7001))
	}
	return ids
}

var bitmapShapes = sqltest.Grammar{
	"query": {
		"SELECT id FROM $ WHERE @where ORDER BY id@way @limit", "SELECT id FROM $ WHERE @where AND id @op @id ORDER BY id@way @limit",
		"SELECT id FROM $ WHERE @where AND id > @id AND id <= @id ORDER BY id@way", "SELECT COUNT(*) FROM $ WHERE @where",
		"SELECT SUM(id) FROM $ WHERE @where", "SELECT id, (SELECT COUNT(*) FROM $ WHERE a = x.b) FROM $ x WHERE c = 1 ORDER BY id LIMIT 5",
		"SELECT x.id, y.id FROM $ x JOIN $ y ON y.a = x.b WHERE x.id = @id ORDER BY 2",
		"SELECT id FROM $ WHERE id < @id AND id @not IN (SELECT id FROM $ WHERE @test) ORDER BY id",
	},
	"where": {"@test", "@test AND @test", "@test OR @test", "@test AND NOT (@test)", "@test AND (@test OR NOT (@test))", "(@test AND @test) OR @test"},
	"test":  {"a = @n", "a = @n", "b = @n", "b IN (@n, @n)", "a IS NULL", "b <> @n", "c = @n"},
	"n":     {"0", "0", "1", "2", "7", "NULL"}, "op": {"<", "<=", ">", ">="}, "way": {"", " DESC"}, "not": {"", "NOT"},
	"id":    {"-10000", "-1", "0", "9999", "10000", "9999.5", "5000000", "9223372036854775807", "18446744073709551615", "1e30"},
	"limit": {"", "LIMIT 3", "LIMIT 12, 9"},
}

func fillScattered(c *client, unsigned bool) {
	kind, ids := map[bool]string{true: "UNSIGNED"}[unsigned], scatteredIDs(unsigned)
	for name, keys := range map[string]string{"plain": "", "bits": ", KEY (a) " + bitmap + ", KEY (b) " + bitmap + ", KEY (c) USING HASH"} {
		r := rand.New(rand.NewPCG(3, 4))
		c.run(fmt.Sprintf("CREATE TABLE %s (id BIGINT %s PRIMARY KEY, a INT, b INT NOT NULL, c INT%s)", name, kind, keys))
		c.fill(name, len(ids), func(i int) string {
			return fmt.Sprintf("%s, NULLIF(%d, 3), %d, %d", ids[i-1], r.IntN(4), r.IntN(5)/2, r.IntN(9))
		})
	}
	c.spread("bits")
}

func TestBitmapsTakeEveryID(t *testing.T) {
	for _, unsigned := range []bool{false, true} {
		t.Run(fmt.Sprint("unsigned=", unsigned), func(t *testing.T) {
			t.Parallel()
			shapes := sqltest.Setting(t, "RELKEY_TEST_SHAPES", 300)
			sized(t, shapes/2, shapes/10, func(c *client, queries int) {
				fillScattered(c, unsigned)
				r := rand.New(rand.NewPCG(uint64(sqltest.Setting(t, "RELKEY_TEST_SEED", 1)), uint64(queries)))
				for range min(queries, shapes/2) {
					sql := bitmapShapes.Expand(r, "@query", 9)
					want, indexed := c.run(strings.ReplaceAll(sql, "$", "plain")), strings.ReplaceAll(sql, "$", "bits")
					if got := c.run(indexed); !slices.Equal(got, want) {
						c.Fatalf("%s\n%s\ngot  %q\nwant %q", indexed, c.explain(indexed), got, want)
					}
				}
			})
		})
	}
}

func TestCursorsPageThroughBitmaps(t *testing.T) {
	c := open(t, servertest.Redis(t))
	fillScattered(c, false)
	for _, order := range []string{"id", "id DESC"} {
		where := &expr.Binary{Op: expr.Eq, Left: column("b"), Right: &expr.Literal{Value: value.Int(0)}}
		want := c.run("SELECT id FROM plain WHERE b = 0 ORDER BY " + order)
		next := exec.Prepare(pageQuery("bits", order, where, true))
		for i := range want {
			id, _ := value.Type{Base: value.TypeBigInt}.Parse(want[i])
			got, err := c.query(t.Context(), next, c.env(), value.Int(3), id)
			if rest := want[i+1 : min(i+4, len(want))]; err != nil || !slices.Equal(got, rest) {
				t.Fatalf("by %s after %v: got %q, %v, want %q", order, id, got, err, rest)
			}
		}
	}
}

// Negative ids are spelled otherwise in an ordered index than in a set.
func TestWalksPassZeroAndRepeatedPairs(t *testing.T) {
	const has = "id IN (SELECT book FROM tag WHERE tag = %d)"
	servertest.Each(t, func(t *testing.T, url string) {
		c := openLarge(t, url)
		c.run("CREATE TABLE book (id INT PRIMARY KEY)")
		c.run("CREATE TABLE tag (tag INT NOT NULL, book INT NOT NULL, KEY (tag), KEY (book))")
		c.fill("book", 300, func(i int) string { return fmt.Sprint(i - 270) })
		c.run("INSERT INTO tag SELECT 1, id FROM book UNION ALL SELECT 1, id FROM book WHERE id % 6 = 0 UNION ALL SELECT 2, id FROM book WHERE id % 3 <> 1")
		for not, test := range map[string]string{"": "id % 3 <> 1", "NOT": "id % 3 = 1"} {
			for _, tail := range []string{"ORDER BY id LIMIT 5", "ORDER BY id DESC LIMIT 2", "ORDER BY id DESC LIMIT 25", "AND id >= 0 ORDER BY id LIMIT 40"} {
				sql := fmt.Sprintf("SELECT id FROM book WHERE "+has+" AND "+not+" "+has+" "+tail, 1, 2)
				if got, want := c.run(sql), c.run("SELECT id FROM book WHERE "+test+" "+tail); !slices.Equal(got, want) {
					t.Errorf("%s\ngot  %q\nwant %q", sql, got, want)
				}
			}
		}
	})
}

// Two tags share every tenth book of the first; the third shares none with it.
func TestTagsTakeFewRoundTrips(t *testing.T) {
	const books, has = 4000, "id IN (SELECT book FROM tag WHERE tag = %d)"
	for keys, want := range map[string][2]int{"PRIMARY KEY (tag, book)": {3, 3}, "PRIMARY KEY (book, tag), KEY (tag) " + bitmap: {2, 1}} {
		c := openLarge(t, servertest.Redis(t))
		c.run("CREATE TABLE book (id INT PRIMARY KEY, n INT)")
		c.run("CREATE TABLE tag (tag INT NOT NULL, book INT NOT NULL, " + keys + ")")
		c.fill("book", books, func(id int) string { return fmt.Sprint(id, ", 0") })
		c.fill("tag", books, func(id int) string { return fmt.Sprint(1+id%2*2, ", ", id) })
		c.fill("tag", books/2, func(i int) string { return fmt.Sprint("2, ", 2*i-min(i%10, 1)) })
		for i, other := range []int{2, 3} {
			p, err := c.session.Prepare(script.Text(fmt.Sprintf("SELECT * FROM book WHERE "+has+" AND "+has+" ORDER BY id LIMIT 20", 1, other)))
			if err != nil {
				t.Fatal(err)
			}
			run := func(ctx context.Context) error {
				res, err := c.session.Exec(ctx, p)
				if err == nil {
					_, err = drain(res)
				}
				return err
			}
			c.traced(run)
			if trips := c.traced(run).RoundTrips(); trips != want[i] {
				t.Errorf("with %s, tags 1 and %d take %d round trips, want %d", keys, other, trips, want[i])
			}
		}
	}
}

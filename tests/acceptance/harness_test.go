package acceptance_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const examples = "../../examples"

// database is a whole server with no namespace, so its keys are the documented ones.
type database struct {
	*testing.T
	conn   *conn.Conn
	engine *frontend.Engine
}

// withExample runs test on each server, after the named example has run there.
func withExample(t *testing.T, file string, test func(d database)) {
	run := func(t *testing.T, url string) {
		db, err := core.Open(t.Context(), url, core.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		d := database{t, db.Conn(), frontend.NewEngine(db)}
		d.load(file)
		test(d)
	}
	t.Run("redis", func(t *testing.T) { run(t, servertest.StartRedis(t).URL) })
	t.Run("embedded", func(t *testing.T) { run(t, "mem:") })
}

func TestExamplesCanRunTwice(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(examples, "*.sql"))
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		file := filepath.Base(path)
		t.Run(file, func(t *testing.T) { withExample(t, file, func(d database) { d.load(file) }) })
	}
}

func (d database) load(file string) {
	d.Helper()
	text, err := os.ReadFile(filepath.Join(examples, file))
	if err != nil {
		d.Fatal(err)
	}
	d.sql("%s", text)
}

func (d database) try(ctx context.Context, sql string) ([]string, error) {
	return sqlrun.Try(ctx, d.engine, sql)
}

func (d database) sql(format string, args ...any) []string {
	d.Helper()
	sql := fmt.Sprintf(format, args...)
	rows, err := d.try(d.Context(), sql)
	if err != nil {
		d.Fatalf("%.200s: %v", sql, err)
	}
	return rows
}

// insert adds the rows from..to, each spelled by row.
func (d database) insert(into string, from, to int, row func(i int) string) {
	d.Helper()
	var rows []string
	for i := from; i <= to; i++ {
		rows = append(rows, "("+row(i)+")")
	}
	d.sql("INSERT INTO %s VALUES %s", into, strings.Join(rows, ","))
}

// wantRows takes the rows joined by spaces.
func (d database) wantRows(sql, want string) {
	d.Helper()
	if got := strings.Join(d.sql("%s", sql), " "); got != want {
		d.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func (d database) wantError(sql string, kind error) {
	d.Helper()
	if _, err := d.try(d.Context(), sql); !errors.Is(err, kind) {
		d.Errorf("%s: got %v, want %v", sql, err, kind)
	}
}

func (d database) wantPlan(sql, part string) {
	d.Helper()
	if plan := strings.Join(d.sql("EXPLAIN %s", sql), "\n"); !strings.Contains(plan, part) {
		d.Errorf("%s: the plan lacks %s:\n%s", sql, part, plan)
	}
}

// cost runs sql twice, and counts the second time, when its scripts are loaded.
func (d database) cost(sql string) *conn.Trace {
	d.Helper()
	d.sql("%s", sql)
	ctx, trace := conn.WithTrace(d.Context())
	if _, err := d.try(ctx, sql); err != nil {
		d.Fatal(err)
	}
	return trace
}

// race runs n statements at once, and returns their errors.
func (d database) race(n int, sql func(i int) string) []error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { _, errs[i] = d.try(d.Context(), sql(i)) })
	}
	group.Wait()
	return errs
}

// redis sends a plain command. Replies that have no order are sorted.
func (d database) redis(words ...string) []string {
	d.Helper()
	reply, err := d.conn.Write(d.Context(), d.conn.B().Arbitrary(words...).Build())
	if err != nil {
		d.Fatalf("%v: %v", words, err)
	}
	texts := flatten(reply)
	if slices.Contains([]string{"KEYS", "SMEMBERS", "SINTER", "SUNION", "SDIFF", "HKEYS"}, words[0]) {
		slices.Sort(texts)
	}
	return texts
}

func flatten(reply rueidis.RedisMessage) (texts []string) {
	switch {
	case reply.IsNil():
		return []string{"(nil)"}
	case reply.IsArray():
		parts, _ := reply.ToArray()
		for _, part := range parts {
			texts = append(texts, flatten(part)...)
		}
		return texts
	default:
		scalar, _ := reply.ToAny()
		return []string{fmt.Sprint(scalar)}
	}
}

func (d database) wantReply(command, want string) {
	d.Helper()
	if got := strings.Join(d.redis(strings.Fields(command)...), " "); got != want {
		d.Errorf("%s: got %q, want %q", command, got, want)
	}
}

// wantSameKeys checks that change leaves no key more and none less.
func (d database) wantSameKeys(change func()) {
	d.Helper()
	before := d.redis("KEYS", "*")
	change()
	if after := d.redis("KEYS", "*"); !slices.Equal(before, after) {
		d.Errorf("the keys went from %.20v to %.20v", before, after)
	}
}

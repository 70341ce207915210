package main

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestEveryPeerAgreesAndHasARatio(t *testing.T) {
	c, err := parseFlags(strings.Fields("-json -rows 2000 -callers 2 -turns 1 -turn 1ms"), io.Discard)
	ok(t, err)
	var out bytes.Buffer
	ok(t, report(&out, c, run(t, c)))
	want := 0
	for _, o := range ops {
		for peer := range o.targets {
			want++
			line := `(?m)^\{"op":"` + regexp.QuoteMeta(o.name) + `","peer":"` + peer + `","ratio":\d+\.\d\d(,"callers":2)?\}$`
			if !regexp.MustCompile(line).Match(out.Bytes()) {
				t.Errorf("no ratio of %s against %s in:\n%s", o.name, peer, &out)
			}
		}
	}
	if got := strings.Count(out.String(), "\n"); got != want {
		t.Errorf("%d lines, want %d", got, want)
	}
}

func TestTheTableMarksAMissedTarget(t *testing.T) {
	at := func(name string, calls ...int64) *result {
		r := &result{peer: &peer{name: name}}
		for _, n := range calls {
			r.turns = append(r.turns, turn{calls: n, took: time.Second})
		}
		return r
	}
	var out bytes.Buffer
	ok(t, report(&out, config{markdown: true}, []contest{
		{ops[0], targetCallers, []*result{at("relkey", 800, 80, 8000), at("bare", 1000, 100, 1000), at(grown, 640, 64, 6400)}},
		{ops[0], 1, []*result{at("relkey", 10), at("bare", 20), at(grown, 10)}},
	}))
	want := "| `get` | 800 | bare | 1,000 | **0.80** | ≥ 0.9 | 0.50 |\n| | | grown | 640 | 1.25 | ≤ 1.5 | 1.00 |\n"
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("got\n%swant it to end with\n%s", &out, want)
	}
}

func TestAWrongAnswerEndsTheRun(t *testing.T) {
	finding := func(name, row string) *peer {
		p := newPeer(name)
		p.add("get", func(_ int64, out *answer) error {
			note(out, row)
			return nil
		})
		return p
	}
	err := checkAnswers(ops[:1], []*peer{finding("relkey", "ada"), finding("bare", "bob")})
	if want := "checking get by bare: it found bob where relkey found ada"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, args := range []string{"-ops nothing", "-peers x", "-callers 0", "-rows 5", "-grow 10", "-turns -1", "-json -markdown", "get"} {
		if _, err := parseFlags(strings.Fields(args), io.Discard); err == nil {
			t.Errorf("%s was accepted", args)
		}
	}
}

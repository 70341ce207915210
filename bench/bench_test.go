package main

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/servertest"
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
			line := `(?m)^\{"op":"` + o.name + `","peer":"` + peer + `","ratio":\d+\.\d\d(,"callers":2)?\}$`
			if !regexp.MustCompile(line).Match(out.Bytes()) {
				t.Errorf("no ratio of %s against %s in:\n%s", o.name, peer, &out)
			}
		}
	}
	if got := strings.Count(out.String(), "\n"); got != want {
		t.Errorf("%d lines, want %d", got, want)
	}
}

func TestAWrongAnswerEndsTheRun(t *testing.T) {
	finding := func(name, row string) *peer {
		p := &peer{name: name, ways: map[string][]way{}}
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

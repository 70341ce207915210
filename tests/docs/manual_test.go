//go:build unix

package docs

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/relkey/relkey/internal/app/cli"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

var update = flag.Bool("update", false, "rewrite the output in console blocks")

// root is the module's directory.
var root, _ = filepath.Abs("../..")

func TestMain(m *testing.M) {
	testscript.Main(servertest.Stopping{M: m}, map[string]func(){"relkey": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

func TestExamples(t *testing.T) {
	pages := readManual(t)
	program := buildProgram(t, pages)
	for _, p := range pages {
		if len(p.blocks) > 0 {
			t.Run(p.name, func(t *testing.T) {
				t.Parallel()
				runPage(t, p, program)
			})
		}
	}
}

func runPage(t *testing.T, p *page, program string) {
	s := newShell(t)
	for name, text := range p.files {
		s.save(name, text)
	}
	transcripts := map[int]string{}
	for i, b := range p.blocks {
		s.place = p.name + ":" + strconv.Itoa(b.line)
		switch name, saved := strings.CutPrefix(b.attribute, "file="); {
		case saved:
			s.save(name, b.text)
		case b.attribute == "syntax":
			s.checkFlags(b.text)
		case b.attribute != "":
			t.Fatalf("%s: %q is no attribute", s.place, b.attribute)
		case b.language == "sh":
			s.mustRun(b.text, "")
		case b.language == "sql":
			s.mustRun("relkey sql", b.text)
		case b.language == "mariadb", b.language == "postgres":
			s.startSource(b.language, b.text)
		case b.language == "console":
			if got := s.transcript(b.text); !sameOutput(got, b.text) {
				transcripts[b.line] = got
			}
		case b.isStatements() && !slices.ContainsFunc(p.blocks[i+1:], block.isStatements):
			s.mustRun(program+" "+p.name, "")
		}
	}
	if *update && len(transcripts) > 0 {
		if err := p.rewrite(transcripts); err != nil {
			t.Fatal(err)
		}
		return
	}
	for line, got := range transcripts {
		t.Errorf("%s:%d: the commands print this instead:\n%s", p.name, line, got)
	}
}

// varying matches what differs from run to run: times, and sizes in memory.
var varying = regexp.MustCompile(`[\d.]+ ?(ms|s|[kMG]?B)\b`)

func sameOutput(a, b string) bool {
	return varying.ReplaceAllString(a, "") == varying.ReplaceAllString(b, "")
}

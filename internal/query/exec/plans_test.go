package exec_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

var update = flag.Bool("update", false, "rewrite the files in testdata with what the statements give")

// TestPlans runs the files in testdata. They hold statements, each ended by a
// semicolon, and below each, indented, what it gives. A statement that starts with
// "PLAN" shows its plan and then its result.
func TestPlans(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.sql")
	if len(files) == 0 {
		t.Fatal("no files in testdata")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, url string) {
				want, err := os.ReadFile(file)
				if err != nil {
					t.Fatal(err)
				}
				got := transcript(open(t, url), string(want))
				if *update && url != "mem:" {
					err = os.WriteFile(file, []byte(got), 0o600)
				} else if got != string(want) {
					t.Errorf("%s differs; go test -run TestPlans -update rewrites it\n%s", file, firstDifference(got, string(want)))
				}
				if err != nil {
					t.Fatal(err)
				}
			})
		})
	}
}

const resultIndent = "    "

var timing = regexp.MustCompile(`Time: [^,]*`)

func transcript(c *client, file string) string {
	var out, statement strings.Builder
	for line := range strings.Lines(file) {
		if strings.HasPrefix(line, resultIndent) {
			continue
		}
		if out.WriteString(line); strings.HasPrefix(line, "--") {
			continue
		}
		if statement.WriteString(line); strings.HasSuffix(line, ";\n") {
			for _, row := range outcome(c, strings.TrimSpace(statement.String())) {
				row = strings.ReplaceAll(row, c.db.Space().Prefix(), "")
				out.WriteString(resultIndent + timing.ReplaceAllString(row, "Time: ...") + "\n")
			}
			statement.Reset()
		}
	}
	return out.String()
}

func outcome(c *client, sql string) (rows []string) {
	sql, planned := strings.CutPrefix(sql, "PLAN ")
	if planned {
		rows = append(c.run("EXPLAIN "+sql), "----")
	}
	result, err := c.try(c.Context(), sql)
	if err != nil {
		return append(rows, "error: "+strings.TrimPrefix(err.Error(), "line 1: "))
	}
	if strings.HasPrefix(sql, "CREATE") || sql == "BEGIN;" || sql == "COMMIT;" || sql == "ROLLBACK;" {
		return nil
	}
	return append(rows, result...)
}

func firstDifference(got, want string) string {
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	at := 0
	for at < min(len(gotLines), len(wantLines))-1 && gotLines[at] == wantLines[at] {
		at++
	}
	return strings.Join(gotLines[max(at-8, 0):at], "\n") + "\n got: " + gotLines[at] + "\nwant: " + wantLines[at]
}
